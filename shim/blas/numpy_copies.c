#include "shim/blas/blas.h"

enum { TAU }; /* orgqr's extra */

/* The addresses of numpy.linalg's code. */
static _Atomic uintptr_t linalg_start, linalg_end;

static _Thread_local struct {
    bool is_expecting, is_query;
    struct view matrices[PROBLEM_OPERANDS]; /* of the latest large call */
    /* The loop that is under way: its first copy, its matrix, and the column that is next. */
    struct vector_copy first;
    struct view matrix;
    int64_t column;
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
    own.matrix = (struct view){0};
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
    const struct vector_copy *first = &own.first;
    const int64_t in_array = own.column * own.matrix.element_bytes;
    const int64_t in_matrix = in_array * own.matrix.leading;
    return own.column < own.matrix.columns &&
           copy->from == first->from + (own.is_query ? in_array : in_matrix) &&
           copy->to == first->to + (own.is_query ? in_matrix : in_array) &&
           copy->count == first->count && copy->from_step == first->from_step &&
           copy->to_step == first->to_step && copy->element == first->element &&
           copy->caller == first->caller;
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

/* The matrix's first `columns`. The array's rows are the columns of a view. */
static bool transpose(int64_t columns)
{
    const struct vector_copy *first = &own.first;
    const struct view matrix = view_columns(own.matrix, (struct span){0, columns});
    const struct view array = {.base = own.is_query ? first->from : first->to,
                               .rows = columns,
                               .columns = matrix.rows,
                               .leading = max_i64(first->from_step, first->to_step),
                               .element_bytes = matrix.element_bytes};
    return own.is_query ? transpose_in_blocks(first->element, matrix, array)
                        : transpose_in_blocks(first->element, array, matrix);
}

/*
 * Only the second copy shows that the array is in C's order. It takes the first column again with
 * the others, because an array without gaps moves by direct I/O.
 */
bool numpy_copies_serve(const struct vector_copy *copy)
{
    if (!own.is_expecting || !is_in_linalg(copy->caller))
        return false;
    if (!is_next(copy)) {
        own.first = *copy;
        own.matrix = take_matrix_of(copy);
        own.column = 1;
        return own.matrix.columns > 0 && transpose(1);
    }
    const bool is_done = own.column > 1 || transpose(own.matrix.columns);
    own.column = is_done ? own.column + 1 : own.matrix.columns;
    return is_done;
}
