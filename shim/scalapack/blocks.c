#include "shim/scalapack/internal.h"

#include <limits.h>

/* The PBLAS work 32 columns deep, so wider panels only make for longer reads. */
enum { PANEL_LOCAL_COLUMNS = 64, PANEL_PART_OF_BUDGET = 16, PANEL_SLOTS = 2 };

/* They copy up to 64 rows at a time, and the BLACS may pack those again. */
enum { BUFFER_ROWS = 128 };

enum { OFFER_BLOCK, OFFER_PANEL, OFFER_COUNT };

/* The columns that give each rank one tile. Narrower blocks would take some rank no less. */
static uint64_t round_of(struct axis columns)
{
    return (uint64_t)(columns.tile * columns.ranks);
}

/* What a rank's copy takes for each of the matrix's columns, in whole rounds. */
static uint64_t bytes_per_column(const struct matrix *matrix, enum padding_unit padding)
{
    const uint64_t bytes = padded_bytes(view_column_bytes(matrix->local), padding);
    return matrix->local.is_staged ? divide_up(bytes, (uint64_t)matrix->columns.ranks) : 0;
}

/* The same for a block, whose top rows the PBLAS copy to the other ranks of a grid's column. */
static uint64_t block_bytes_per_column(const struct matrix *matrix)
{
    const uint64_t copy_bytes = bytes_per_column(matrix, PADDING_NONE);
    if (copy_bytes == 0 || matrix->rows.ranks == 1)
        return copy_bytes;
    const uint64_t buffer_bytes = (uint64_t)BUFFER_ROWS * matrix->local.element_bytes;
    return copy_bytes + divide_up(buffer_bytes, (uint64_t)matrix->columns.ranks);
}

static uint64_t panel_columns_within(const struct matrix *a, uint64_t budget_bytes)
{
    const uint64_t round = round_of(a->columns);
    const uint64_t round_bytes = max_u64(1, mul_u64(round, bytes_per_column(a, PADDING_TO_READ)));
    const uint64_t rounds = min_u64(divide_up(PANEL_LOCAL_COLUMNS, (uint64_t)a->columns.tile),
                                    budget_bytes / PANEL_PART_OF_BUDGET / round_bytes);
    return round * max_u64(1, rounds);
}

/* This rank's own plan. Its columns are whole rounds, and none if even one does not fit. */
static struct width_plan plan_block(struct team *team, const struct matrix *matrix,
                                    int64_t columns_left, uint64_t *own_panel_columns)
{
    const struct matrix *a = &team->request.a;
    const uint64_t round = round_of(matrix->columns);
    const uint64_t wanted_bytes = team->call.detail.spilled_operand_bytes > 0 ? UNBOUNDED : 0;
    const struct budget budget = budget_for_call(&team->call.lease, wanted_bytes, UNBOUNDED);
    *own_panel_columns = panel_columns_within(a, budget.selected_bytes);
    const uint64_t panel_bytes = mul_u64(*own_panel_columns, bytes_per_column(a, PADDING_TO_READ));
    const struct width_request request = {
        .estimate = {.fixed_bytes =
                         add_u64(team->call.lease.fixed_bytes, PANEL_SLOTS * panel_bytes),
                     .result_bytes_per_column = block_bytes_per_column(matrix)},
        .columns_left = divide_up((uint64_t)columns_left, round) * round,
        .block_columns = divide_up(min_u64(settings()->block_columns, INT_MAX), round) * round};
    struct width_plan plan = {0};
    width_plan(&budget, &request, &plan);
    const bool has_room = estimate_bytes(&request.estimate, round) <= budget.selected_bytes;
    plan.columns = has_room ? max_u64(round, plan.columns / round * round) : 0;
    return plan;
}

static void note_team_block(struct team *team, const struct width_plan *plan, uint64_t columns)
{
    struct call_detail *detail = &team->call.detail;
    if (detail->blocks == 0) {
        detail->plan = *plan;
        detail->plan.columns = detail->narrowest_columns = columns;
        detail->plan.policy_shortfall_bytes = detail->plan.hard_shortfall_bytes = 0;
        detail->tile_rows = (uint64_t)team->request.a.local.rows;
        team->call.lease.first_held_bytes = plan->budget.inputs.held_bytes;
    }
    detail->widest_columns = max_u64(detail->widest_columns, columns);
    detail->narrowest_columns = min_u64(detail->narrowest_columns, columns);
    detail->blocks++;
}

static void make_room(struct team *team, uint64_t bytes)
{
    const uint64_t before_bytes = team->call.lease.bytes;
    /* The mapping is about to be used, so earlier stores have to be in it. */
    if (team->works_in_place) {
        stage_close(&team->call.stage);
        team->call.stage.uses_mapping = true;
    }
    stage_trim(&team->call.stage);
    team_set_lease(team, bytes);
    if (bytes > before_bytes && team->call.detail.spilled_operand_bytes > 0) {
        governor_wake();
        governor_make_room();
    }
}

bool team_next_block(struct team *team, const struct matrix *matrix, struct span *block)
{
    const struct span left = axis_from(matrix->columns, span_end(*block));
    if (left.count == 0)
        return false;
    const uint64_t round = round_of(matrix->columns);
    team->call.lease.fixed_bytes = team_buffer_bytes(team);
    uint64_t own_panel_columns = 0;
    const struct width_plan plan = plan_block(team, matrix, left.count, &own_panel_columns);
    int offers[OFFER_COUNT] = {[OFFER_BLOCK] = (int)min_i64((int64_t)max_u64(round, plan.columns),
                                                            team_columns_allowed(matrix->columns)),
                               [OFFER_PANEL] =
                                   (int)min_i64((int64_t)own_panel_columns,
                                                team_columns_allowed(team->request.a.columns))};
    team_vote(team, offers, OFFER_COUNT);
    *block = (struct span){left.first, min_i64(offers[OFFER_BLOCK], left.count)};
    team->panel_columns = offers[OFFER_PANEL];
    team->works_in_place = plan.columns == 0;
    note_team_block(team, &plan, (uint64_t)block->count);
    const uint64_t paid_columns = divide_up((uint64_t)block->count, round) * round;
    make_room(team, team->works_in_place ? team->call.lease.fixed_bytes
                                         : estimate_bytes(&plan.request.estimate, paid_columns));
    return true;
}

static struct matrix source_of(const struct team *team, const struct matrix *matrix,
                               struct span rows, struct span columns)
{
    struct matrix source = matrix_part(matrix, rows, columns);
    source.local.is_staged &= !team->works_in_place;
    return source;
}

struct matrix team_load(struct team *team, const struct matrix *matrix, struct span rows,
                        struct span columns)
{
    struct matrix block = source_of(team, matrix, rows, columns);
    block.local =
        slot_take(&team->call.stage, &team->call.stage.result.slots[0], block.local, true);
    return block;
}

/* A rectangle of this rank's entries of the block. */
static void store_entries(struct team *team, struct span rows, struct span columns,
                          struct triangle side)
{
    struct slot *slot = &team->call.stage.result.slots[0];
    struct slot part = *slot;
    if (rows.count == 0 || columns.count == 0)
        return;
    part.source = view_part(slot->source, rows, columns);
    part.local = view_part(slot->local, rows, columns);
    slot_store(&team->call.stage, &part, (struct span){0, columns.count}, side);
    slot->ticket = part.ticket;
}

void team_store(struct team *team, const struct matrix *block, int64_t first_column)
{
    store_entries(team, (struct span){0, block->local.rows},
                  span_between(axis_local(block->columns, first_column), block->local.columns),
                  (struct triangle){0});
}

/* Among a rank's entries the diagonal is a staircase, with a step for each column of tiles. */
void team_store_triangle(struct team *team, const struct matrix *block, char uplo,
                         int64_t diagonal_row)
{
    for (int64_t first = 0; first < block->columns.count; first += block->columns.tile) {
        const int64_t end = min_i64(first + block->columns.tile, block->columns.count);
        const int64_t top = axis_local(block->rows, diagonal_row + first);
        const int64_t bottom = axis_local(block->rows, diagonal_row + end);
        const struct span rows =
            uplo == 'L' ? span_between(top, block->local.rows) : span_between(0, bottom);
        store_entries(
            team, rows,
            span_between(axis_local(block->columns, first), axis_local(block->columns, end)),
            top < bottom ? (struct triangle){uplo, top - rows.first} : (struct triangle){0});
    }
}

/* Counted from the first column in either direction, so that each panel starts a tile. */
static struct team_panel panel_after(const struct team *team, const struct team_walk *walk,
                                     struct span last)
{
    const int64_t width = team->panel_columns;
    const int64_t outermost = walk->backward ? (walk->columns.count - 1) / width * width : 0;
    const int64_t first = last.count == 0 ? walk->columns.first + outermost
                                          : last.first + (walk->backward ? -width : width);
    struct team_panel panel = {walk->rows, span_common((struct span){first, width}, walk->columns),
                               .copy = {0}};
    if (panel.columns.count == 0)
        return panel;
    if (walk->uplo == 'L')
        panel.rows = span_between(first, span_end(walk->rows));
    else if (walk->uplo == 'U')
        panel.rows = span_between(walk->rows.first, span_end(panel.columns));
    panel.copy = source_of(team, &team->request.a, panel.rows, panel.columns);
    return panel;
}

bool team_next_panel(struct team *team, const struct team_walk *walk, struct team_panel *panel)
{
    *panel = panel_after(team, walk, panel->columns);
    if (panel->columns.count == 0)
        return false;
    const struct team_panel ahead = panel_after(team, walk, panel->columns);
    panel->copy.local =
        stream_take(&team->call.stage, &team->call.stage.left, panel->copy.local, ahead.copy.local);
    return true;
}
