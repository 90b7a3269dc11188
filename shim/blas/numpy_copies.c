#include "shim/blas/blas.h"

enum { TAU }; /* orgqr's extra */

/* The addresses of numpy.linalg's code. */
static _Atomic uintptr_t linalg_start, linalg_end;

static _Thread_local struct {
    bool is_expecting, is_query;
    struct view matrices[PROBLEM_OPERANDS]; /* of the latest large call */
    /* The loop that is under way: its next copy, and the matrix's columns from that one on. */
    struct vector_copy next;
    struct view rest;
    bool is_rest_done;
} own;

static void note_code(const void *start, uint64_t bytes, void *is_linalg)
{
    const uintptr_t end = (uintptr_t)start + bytes;
    if (*(bool *)is_linalg) {
        linalg_start = (uintptr_t)start;
        linalg_end = end;
    } else if ((uintptr_t)start < linalg_end && end > linalg_start) { /* it was unloaded */
        linalg_end = 0;
    }
}

void numpy_copies_note(const struct image *arrived)
{
    bool is_linalg = strstr(arrived->path, "/_umath_linalg.") != NULL;
    if (is_linalg || linalg_end != 0)
        image_each_code_segment(arrived, note_code, &is_linalg);
}

static bool is_in_linalg(const void *address)
{
    return (uintptr_t)address >= linalg_start && (uintptr_t)address < linalg_end;
}

void numpy_copies_forget(void)
{
    own.is_expecting = false;
}

void numpy_copies_expect(const struct binding *binding, const struct problem *problem,
                         const void *caller)
{
    own.is_expecting = is_in_linalg(caller);
    own.rest = (struct view){0};
    own.is_query = problem_is_query(problem);
    memcpy(own.matrices, problem->operands, sizeof own.matrices);
    const char *name = binding->routine->name;
    if (own.is_query && (strcmp(name, "orgqr") == 0 || strcmp(name, "ungqr") == 0)) {
        /* Only the reflectors are copied in, and also to an unused place after TAU. */
        own.matrices[0].columns = problem->k;
        own.matrices[1] = view_packed(own.matrices[0], (char *)problem->extras[TAU] +
                                                           problem->k * problem->a.element_bytes);
    }
}

static bool is_next(const struct vector_copy *copy)
{
    const struct vector_copy *next = &own.next;
    return own.rest.columns > 0 && copy->from == next->from && copy->to == next->to &&
           copy->count == next->count && copy->from_step == next->from_step &&
           copy->to_step == next->to_step && copy->element == next->element &&
           copy->caller == next->caller;
}

static void move_on(void)
{
    own.rest = view_columns(own.rest, span_between(1, own.rest.columns));
    own.next.from = own.is_query ? own.next.from + own.rest.element_bytes : own.rest.base;
    own.next.to = own.is_query ? own.rest.base : own.next.to + own.rest.element_bytes;
}

/* The expected matrix of which this copies the first column. It is empty if there is none. */
static struct view take_matrix_of(const struct vector_copy *copy)
{
    const int64_t matrix_step = own.is_query ? copy->to_step : copy->from_step;
    const int64_t array_step = own.is_query ? copy->from_step : copy->to_step;
    for (struct view *view = own.matrices; view < own.matrices + PROBLEM_OPERANDS; view++) {
        if (view->base != (own.is_query ? copy->to : copy->from) || matrix_step != 1 ||
            view->element_bytes != copy->element->bytes || copy->count < 2 ||
            copy->count > view->rows || array_step < view->columns)
            continue;
        const struct view matrix = view_rows(*view, (struct span){0, copy->count});
        *view = (struct view){0};
        return matrix;
    }
    return (struct view){0};
}

/* `columns` of the matrix, from the copy's on. The array's rows are the columns of a view. */
static bool transpose(const struct vector_copy *copy, int64_t columns)
{
    const struct view matrix = view_columns(own.rest, (struct span){0, columns});
    const struct view array = {.base = own.is_query ? copy->from : copy->to,
                               .rows = columns,
                               .columns = matrix.rows,
                               .leading = max_i64(copy->from_step, copy->to_step),
                               .element_bytes = matrix.element_bytes};
    return own.is_query ? transpose_in_blocks(copy->element, matrix, array)
                        : transpose_in_blocks(copy->element, array, matrix);
}

bool numpy_copies_serve(const struct vector_copy *copy)
{
    if (!own.is_expecting || !is_in_linalg(copy->caller))
        return false;
    const bool is_first = !is_next(copy);
    if (is_first) {
        own.next = *copy;
        own.rest = take_matrix_of(copy);
        own.is_rest_done = false;
    }
    if (own.rest.columns == 0)
        return false;
    const bool is_done = own.is_rest_done || transpose(copy, is_first ? 1 : own.rest.columns);
    own.is_rest_done = is_done && !is_first;
    if (is_done || is_first)
        move_on();
    else
        own.rest.columns = 0;
    return is_done;
}
