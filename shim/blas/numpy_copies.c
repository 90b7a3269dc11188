#include "shim/blas/blas.h"

#include "shim/os/threads/threads.h"

enum { TAU }; /* orgqr's extra */

static _Thread_local struct {
    const void *caller; /* of the latest large call, or NULL if nothing is expected */
    bool is_query;
    struct view matrices[PROBLEM_OPERANDS];
    /* The rest of a loop whose work is done. */
    struct vector_copy next;
    int64_t left, column_bytes;
} own;

void numpy_copies_forget(void)
{
    own.caller = NULL;
    own.left = 0;
}

void numpy_copies_expect(const struct binding *binding, const struct problem *problem,
                         const void *caller)
{
    own.caller = caller;
    own.left = 0;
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

static __attribute__((noinline)) bool is_in_numpy(const void *address)
{
    struct object object;
    return loader_object_at(address, &object) && strstr(object.path, "/_umath_linalg.");
}

static bool is_next(const struct vector_copy *copy)
{
    const struct vector_copy *next = &own.next;
    return copy->from == next->from && copy->to == next->to && copy->count == next->count &&
           copy->from_step == next->from_step && copy->to_step == next->to_step &&
           copy->element == next->element && copy->caller == next->caller;
}

static void move_on(void)
{
    const bool copies_in = own.next.to_step == 1;
    own.next.from += copies_in ? own.next.element->bytes : own.column_bytes;
    own.next.to += copies_in ? own.column_bytes : own.next.element->bytes;
    own.left--;
}

/* The expected matrix of which this copies the first column, or NULL. */
static struct view *matrix_of(const struct vector_copy *copy)
{
    const bool copies_in = own.is_query;
    const int64_t step = copies_in ? copy->from_step : copy->to_step;
    if ((copies_in ? copy->to_step : copy->from_step) != 1 || copy->count < 2)
        return NULL;
    for (struct view *matrix = own.matrices; matrix < own.matrices + PROBLEM_OPERANDS; matrix++)
        if (matrix->base == (copies_in ? copy->to : copy->from) && matrix->columns > 1 &&
            matrix->element_bytes == copy->element->bytes && copy->count <= matrix->rows &&
            (copies_in ? step >= matrix->columns : step == matrix->columns))
            return matrix;
    return NULL;
}

/* The array's rows are the columns of a view. False if the last of them is not all there. */
static bool view_array(const struct vector_copy *copy, int64_t columns, struct view *array)
{
    *array = (struct view){own.is_query ? copy->from : copy->to,
                           columns,
                           copy->count,
                           max_i64(copy->from_step, copy->to_step),
                           copy->element->bytes,
                           false};
    return bytes_are_readable(&(struct readable_pages){0},
                              (uintptr_t)view_at(*array, 0, copy->count - 1),
                              view_column_bytes(*array));
}

bool numpy_copies_serve(const struct vector_copy *copy)
{
    if (own.left > 0 && is_next(copy)) {
        move_on();
        return true;
    }
    own.left = 0;
    struct view *expected = own.caller ? matrix_of(copy) : NULL;
    if (!expected)
        return false;
    const struct view matrix = view_rows(*expected, (struct span){0, copy->count});
    *expected = (struct view){0};
    const struct reentry_guard guard = reentry_guard_begin();
    struct view array;
    const bool is_sure = !guard.nested && is_in_numpy(own.caller) && is_in_numpy(copy->caller) &&
                         view_array(copy, matrix.columns, &array);
    reentry_guard_end(guard);
    if (!is_sure || !transpose_in_blocks(copy->element, own.is_query ? matrix : array,
                                         own.is_query ? array : matrix))
        return false;
    own.next = *copy;
    own.left = matrix.columns;
    own.column_bytes = matrix.leading * matrix.element_bytes;
    move_on();
    return true;
}
