/*
 * The intercepted routines. A file has one, or a few that share a loop. Each reads its arguments
 * and states its blocked loop in views, and keeps no state. They are reached through the table in
 * shim/blas/abi/routines.h, so only gemm's short way in is declared here.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_ROUTINES_H
#define SPILLWAY_BLAS_ROUTINES_ROUTINES_H

#include "shim/blas/abi/abi.h"

/* ---- gemm.c ---- */
/* gemm's exported symbols read its arguments inline, since tiny products come by the million. */

static inline void read_gemm(struct reader *reader, struct problem *problem)
{
    const char transpose_a = read_transpose(reader);
    const char transpose_b = read_transpose(reader);
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t k = problem->k = read_size(reader);
    /* In row-major order this is the transposed product, B*A. */
    const bool swapped = reader->row_major;
    problem->alpha = read_scalar(reader, false);
    *(swapped ? &problem->b : &problem->a) = read_operand(reader, transpose_a, m, k);
    *(swapped ? &problem->a : &problem->b) = read_operand(reader, transpose_b, k, n);
    problem->beta = read_scalar(reader, false);
    problem->c = read_matrix(reader, m, n);
    problem->transpose_a = (char)(swapped ? transpose_b : transpose_a);
    problem->transpose_b = (char)(swapped ? transpose_a : transpose_b);
    problem->writes_c = true;
    problem->flops = mul_u64(2, volume(m, n, k));
}

/* What dispatch() does first, but compiled for one dialect. False if nothing was done. */
static inline bool forward_small_gemm(const struct symbol *symbol, struct dialect dialect,
                                      const struct arguments *arguments, const void *frame)
{
    const struct binding *binding = ready_binding(symbol);
    if (UNLIKELY(!binding || binding->dialect.wide_integers != dialect.wide_integers))
        return false;
    struct problem problem = {0};
    struct reader reader = reader_of(dialect, arguments);
    read_gemm(&reader, &problem);
    const uint64_t m = (uint64_t)problem.m;
    const uint64_t n = (uint64_t)problem.n;
    const uint64_t k = (uint64_t)problem.k;
    /* With sizes this short, the sums below need no checks for overflow. */
    if (UNLIKELY(reader.bad || (m | n | k) > UINT16_MAX))
        return false;
    const struct call_shape shape = {.m = m,
                                     .n = n,
                                     .k = k,
                                     .flops = m * n * k * (dialect.element->is_complex ? 8 : 2),
                                     .operand_bytes =
                                         (m * n + (m + n) * k) * dialect.element->bytes};
    return !UNLIKELY(shape.operand_bytes >= small_call_bytes) &&
           forward_small(binding, arguments, shape, frame);
}

#endif
