#include "shim/blas/loops/loops.h"

#include <math.h>

/* How many reflectors act at once, and on how many vectors of C. */
struct sizes {
    int64_t group, chunk;
};

/* A wider group multiplies faster, but its T costs as much as applying it to a quarter of it. */
enum { WIDEST_GROUP = 96, NARROWEST_GROUP = 16, WIDEST_CHUNK = 1024 };
/* With no workspace to be had, these fit on the stack. */
enum { STACK_GROUP = 4, STACK_CHUNK = 16, SQUARES = 3 };

/* Three squares and then W, side by side. */
static struct view work_shape(struct sizes sizes, uint32_t element_bytes)
{
    return (struct view){.rows = sizes.group,
                         .columns = SQUARES * sizes.group + sizes.chunk,
                         .leading = sizes.group,
                         .element_bytes = element_bytes};
}

static uint64_t work_bytes(uint32_t element_bytes)
{
    return view_bytes(work_shape((struct sizes){WIDEST_GROUP, WIDEST_CHUNK}, element_bytes));
}

void reflectors_reserve(struct call *call)
{
    call->cost.fixed_bytes += work_bytes(call->element->bytes);
}

uint64_t reflectors_kept_bytes(struct view v)
{
    return v.is_staged ? add_u64(work_bytes(v.element_bytes), mul_u64(2, view_column_bytes(v))) : 0;
}

static const void *tau_at(struct reflectors q, int64_t column)
{
    return (const char *)q.tau + column * q.v.element_bytes;
}

struct reflectors reflectors_part(struct reflectors q, struct span columns)
{
    return (struct reflectors){view_part(q.v, span_between(columns.first, q.v.rows), columns),
                               tau_at(q, columns.first), q.form};
}

/* I - V*T*V', where V is `head` in the rows of its diagonal, and `tail` in the others. */
struct group {
    struct span head_rows, tail_rows;
    struct view head, tail, t;
    char uplo; /* of T */
    char *w;
};

static struct view square_of(struct view work, int64_t index, int64_t order)
{
    return view_part(work, (struct span){0, order}, (struct span){index * work.rows, order});
}

/* Gives `head` the entries that the form leaves out, and sets T := diag(tau). */
static void spell_out(struct call *call, struct reflectors q, const struct group *group)
{
    const struct element *element = call->element;
    entries_clear(call, group->head);
    entries_clear(call, group->t);
    entries_copy_triangle(call, (struct triangle){q.form == FORM_QL ? 'U' : 'L', 0}, group->head,
                          view_rows(q.v, group->head_rows));
    for (int64_t i = 0; i < q.v.columns; i++) {
        const bool is_linpack = q.form == FORM_LINPACK;
        memcpy(view_at(group->head, i, i), is_linpack ? tau_at(q, i) : &element->one,
               element->bytes);
        if (!is_linpack)
            memcpy(view_at(group->t, i, i), tau_at(q, i), element->bytes);
        else if (!element_is_zero(element, tau_at(q, i)))
            real_set(element, view_at(group->t, i, i), 0, 1 / real_get(element, q.tau, i));
    }
}

/* T = inverse(I + D*S)*D, where D is diag(tau), and S is V'*V on one side of the diagonal. */
static struct group group_of(struct call *call, struct reflectors q, struct view work)
{
    const struct element *element = call->element;
    const int64_t count = q.v.columns, rest = q.v.rows - count;
    const bool is_ql = q.form == FORM_QL;
    struct group group = {.head_rows = {is_ql ? rest : 0, count},
                          .tail_rows = {is_ql ? 0 : count, rest},
                          .head = square_of(work, 0, count),
                          .t = square_of(work, 1, count),
                          .uplo = is_ql ? 'L' : 'U',
                          .w = view_at(work, 0, SQUARES * work.rows)};
    group.tail = view_rows(q.v, group.tail_rows);
    spell_out(call, q, &group);
    if (count == 1)
        return group;
    const struct view s = square_of(work, 2, count);
    entries_clear(call, s);
    kernel_rank_update(call, &herk_kernel, group.uplo, &element->one,
                       (struct operand){group.head, 'C'}, &element->one, s);
    kernel_rank_update(call, &herk_kernel, group.uplo, &element->one,
                       (struct operand){group.tail, 'C'}, &element->one, s);
    kernel_multiply_triangular(call, (struct triangular){'L', group.uplo, 'N', 'N'}, group.t, s);
    kernel_solve(call, (struct triangular){'L', group.uplo, 'N', 'U'}, &element->one, s, group.t);
    return group;
}

/*
 * C := C - V*T*(V'*C), or C - (C*V)*T*V'. If V has several columns and meets a number that is not
 * finite, it returns false with C unchanged, since the zeroes in V and T would spread that as NaNs.
 */
static bool reflect_chunk(struct call *call, const struct group *group, struct reflection how,
                          struct view c)
{
    const struct element *element = call->element;
    const bool left = how.side == 'L';
    struct view w = {.base = group->w,
                     .rows = left ? group->t.rows : c.rows,
                     .columns = left ? c.columns : group->t.rows,
                     .element_bytes = element->bytes};
    w.leading = w.rows;
    const struct view vs[] = {group->head, group->tail};
    const struct view cs[] = {view_paired(how.side, c, group->head_rows),
                              view_paired(how.side, c, group->tail_rows)};
    const size_t parts = group->tail.rows > 0 ? 2 : 1;
    for (size_t i = 0; i < parts; i++)
        kernel_multiply(call, &element->one, left ? (struct operand){vs[i], 'C'} : as_stored(cs[i]),
                        as_stored(left ? cs[i] : vs[i]), i ? &element->one : &element->zero, w);
    kernel_multiply_triangular(
        call, (struct triangular){how.side, group->uplo, how.is_adjoint ? 'C' : 'N', 'N'}, group->t,
        w);
    if (group->t.rows > 1 && !isfinite(entries_largest(call, w)))
        return false;
    for (size_t i = 0; i < parts; i++)
        kernel_subtract(call, as_stored(left ? vs[i] : w),
                        left ? as_stored(w) : (struct operand){vs[i], 'C'}, cs[i]);
    return true;
}

static bool goes_backward(struct reflectors q, struct reflection how)
{
    return ((how.side == 'L') != how.is_adjoint) != (q.form == FORM_QL);
}

/* The rows that these columns act on. A QL form may have more rows than columns here. */
static struct span rows_of(struct reflectors q, struct span columns)
{
    return q.form == FORM_QL ? span_between(0, q.v.rows - q.v.columns + span_end(columns))
                             : span_between(columns.first, q.v.rows);
}

static struct reflectors some_of(struct reflectors q, struct span rows, struct span columns)
{
    return (struct reflectors){view_part(q.v, rows, columns), tau_at(q, columns.first), q.form};
}

/*
 * One reflector at a time, as LAPACK's larf applies it: not at all if tau is zero, and without the
 * zeroes at the end of v or the zero vectors at the end of C.
 */
static void reflect_singly(struct call *call, struct reflectors q, struct reflection how,
                           struct view c, char *w)
{
    const char across = how.side == 'L' ? 'R' : 'L';
    union scalar squares[SQUARES];
    const struct view work = {(char *)squares, 1, SQUARES, 1, c.element_bytes, false};
    for (int64_t done = 0; done < q.v.columns; done++) {
        const struct span one = {goes_backward(q, how) ? q.v.columns - 1 - done : done, 1};
        struct span rows = rows_of(q, one);
        if (element_is_zero(call->element, tau_at(q, one.first)))
            continue;
        while (q.form != FORM_QL && rows.count > 1 &&
               element_is_zero(call->element, view_at(q.v, span_end(rows) - 1, one.first)))
            rows.count--;
        const struct view part = view_paired(how.side, c, rows);
        int64_t vectors = across == 'R' ? c.columns : c.rows;
        while (vectors > 0 &&
               entries_largest(call, view_paired(across, part, (struct span){vectors - 1, 1})) == 0)
            vectors--;
        struct group group = group_of(call, some_of(q, rows, one), work);
        group.w = w;
        if (vectors > 0)
            reflect_chunk(call, &group, how, view_paired(across, part, (struct span){0, vectors}));
    }
}

struct application {
    struct reflectors q;
    struct reflection how;
    struct span paired; /* the rows or columns of C that Q acts on */
};

/* For an application whose `q` is resident. */
static void reflect_resident(struct call *call, struct view whole, void *application)
{
    const struct application *applied = application;
    const struct reflectors q = applied->q;
    const struct reflection how = applied->how;
    const struct view c = view_paired(how.side, whole, applied->paired);
    const bool left = how.side == 'L';
    const int64_t vectors = left ? c.columns : c.rows;
    union scalar on_stack[STACK_GROUP * (SQUARES * STACK_GROUP + STACK_CHUNK)];
    struct sizes sizes = {WIDEST_GROUP, WIDEST_CHUNK};
    struct view work = resident(call, work_shape(sizes, c.element_bytes), USE_SCRATCH);
    if (!work.base) {
        sizes = (struct sizes){STACK_GROUP, STACK_CHUNK};
        work = work_shape(sizes, c.element_bytes);
        work.base = (char *)on_stack;
    }
    const int64_t width = (int64_t)even_part(
        (uint64_t)q.v.columns, (uint64_t)min_i64(sizes.group, max_i64(NARROWEST_GROUP, vectors)));
    for (int64_t done = 0; done < q.v.columns; done += width) {
        struct span columns = {done, min_i64(width, q.v.columns - done)};
        if (goes_backward(q, how))
            columns = span_mirrored(columns, q.v.columns);
        const struct span rows = rows_of(q, columns);
        const struct reflectors some = some_of(q, rows, columns);
        const struct group group = group_of(call, some, work);
        for (int64_t first = 0; first < vectors; first += sizes.chunk) {
            const struct span chunk = {first, min_i64(sizes.chunk, vectors - first)};
            const struct view part = left ? view_part(c, rows, chunk) : view_part(c, chunk, rows);
            if (!reflect_chunk(call, &group, how, part))
                reflect_singly(call, some, how, part, group.w);
        }
    }
}

void reflect_streamed(struct call *call, struct reflectors q, struct reflection how, struct view c)
{
    const struct panel_walk walk = {q.v, q.form == FORM_QL ? 'U' : 'L', goes_backward(q, how)};
    for (struct panel panel = {0}; !view_is_empty(c) && next_panel(call, &walk, &panel);)
        compute(call, reflect_resident, c,
                &(struct application){
                    {panel.view, tau_at(q, panel.columns.first), q.form}, how, panel.rows});
}

static void reflect_block(struct call *call, const void *context, struct view v, struct view block)
{
    struct application applied = *(const struct application *)context;
    applied.q.v = v;
    reflect_streamed(call, applied.q, applied.how,
                     view_paired(applied.how.side, block, applied.paired));
}

static void apply_by_blocks(struct call *call, struct application applied, struct view c)
{
    if (!view_is_empty(applied.q.v))
        solve_by_blocks(call, applied.how.side, applied.q.v, c, reflect_block, &applied);
}

void reflect_by_blocks(struct call *call, struct reflectors q, struct reflection how, struct view c)
{
    apply_by_blocks(call, (struct application){q, how, {0, q.v.rows}}, c);
}

void reflect_whole_columns(struct call *call, struct reflectors q, struct span rows, struct view c)
{
    apply_by_blocks(call, (struct application){q, {.side = 'L'}, rows}, c);
}
