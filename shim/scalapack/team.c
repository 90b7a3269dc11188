#include "shim/scalapack/internal.h"

#include "shim/swap/swap.h"

#include <limits.h>

/* The PBLAS copy up to 64 columns of an operand at a time, and the BLACS may pack those again. */
enum { BUFFER_COLUMNS = 128 };
enum { OPERANDS = 2 };

/* What keeps a call whole, if any rank says so. The first counts most, and the last is nothing. */
static const enum outcome obstacles[] = {OUTCOME_BAD_ARGUMENT,         OUTCOME_GUARD_OFF,
                                         OUTCOME_OVERLAPPING_OPERANDS, OUTCOME_NO_SAVING,
                                         OUTCOME_NO_WORKSPACE,         OUTCOME_BLOCKED};

/* The library's numbers follow these, and then their complements, which give the greatest. */
enum { VOTE_OBSTACLE, VOTE_FITS, VOTE_NUMBERS, VOTE_COUNT = VOTE_NUMBERS + 2 * REQUEST_NUMBERS };

void team_vote(const struct team *team, int *numbers, size_t count)
{
    opening_begin(OPENING_FOR_LIBRARY);
    team->library->least(team->request.grid.context, "All", " ", (int)count, 1, numbers, (int)count,
                         NULL, NULL, -1, -1, -1);
    opening_end();
}

uint64_t team_buffer_bytes(const struct team *team)
{
    return add_u64(mul_u64(BUFFER_COLUMNS, view_column_bytes(team->request.a.local)),
                   TRANSFER_OVERHEAD_BYTES);
}

int64_t team_columns_allowed(struct axis columns)
{
    const uint64_t option = settings()->block_columns;
    const int64_t widest = (int64_t)min_u64(option ? option : INT_MAX, INT_MAX);
    return max_i64(columns.tile, widest - widest % columns.tile);
}

struct lease_change {
    struct lease *lease;
    uint64_t bytes;
};

static void change_lease(void *argument)
{
    const struct lease_change *change = argument;
    live_backend.set_lease(change->lease, change->bytes, change->bytes > 0);
}

void team_set_lease(struct team *team, uint64_t bytes)
{
    if (bytes != team->call.lease.bytes)
        leases_decide(change_lease, &(struct lease_change){&team->call.lease, bytes});
}

/* Marks the operands that are staged, and returns what it takes to have those resident. */
static uint64_t place_operands(struct team *team)
{
    struct problem problem = {.a = team->request.a.local, .b = team->request.b.local};
    struct view *const views[OPERANDS] = {&team->request.a.local, &team->request.b.local};
    team->call.lease.heap_bytes = heap_operands_place(&problem, &team->call.uses);
    uint64_t bytes = 0;
    for (size_t i = 0; i < OPERANDS; i++) {
        views[i]->is_staged = problem.operands[i].is_staged;
        if (!views[i]->is_staged)
            continue;
        const struct pin_range range = range_of(*views[i]);
        team->call.detail.spilled_operand_bytes += view_bytes(*views[i]);
        bytes += max_u64(view_bytes(*views[i]), pin_footprint_bytes(&range, 1));
    }
    return bytes;
}

static bool fits_whole(struct team *team)
{
    const struct axis columns = team->request.a.columns;
    const uint64_t bytes = place_operands(team);
    if (team_columns_allowed(columns) < columns.count)
        return false;
    return bytes == 0 ||
           bytes <= budget_for_call(&team->call.lease, bytes, UNBOUNDED).selected_bytes;
}

static bool sides_overlap_matrix(const struct request *request)
{
    const struct matrix *b = &request->b;
    if (request->task != TASK_gesv)
        return false;
    const int64_t skipped = axis_local(b->columns, request->b_first_column);
    return view_overlaps(request->a.local,
                         view_columns(b->local, span_between(skipped, b->local.columns)));
}

/* Another rank may want blocks even if this one does not, so this always makes ready for them. */
static enum outcome own_obstacle(struct team *team)
{
    const struct request *request = &team->request;
    const int64_t steps = min_i64(request->a.rows.count, request->a.columns.count);
    if (!request->is_valid)
        return OUTCOME_BAD_ARGUMENT;
    if (settings()->guard.kind == GUARD_OFF)
        return OUTCOME_GUARD_OFF;
    if (sides_overlap_matrix(request))
        return OUTCOME_OVERLAPPING_OPERANDS;
    if (steps <= request->a.columns.tile)
        return OUTCOME_NO_SAVING;
    if (request->task == TASK_potrf)
        return OUTCOME_BLOCKED;
    team->swaps = heap.calloc((size_t)steps, sizeof *team->swaps);
    team->block_ends = heap.calloc((size_t)(steps / request->a.columns.tile + 1), sizeof(int64_t));
    return team->swaps && team->block_ends ? OUTCOME_BLOCKED : OUTCOME_NO_WORKSPACE;
}

/* Collective. Returns the obstacle that counts most, and whether the call fits on every rank. */
static enum outcome vote_on(const struct team *team, enum outcome obstacle, bool *fits)
{
    int votes[VOTE_COUNT] = {[VOTE_FITS] = *fits};
    int *const least = &votes[VOTE_NUMBERS];
    int *const complements = &least[REQUEST_NUMBERS];
    while (obstacles[votes[VOTE_OBSTACLE]] != obstacle)
        votes[VOTE_OBSTACLE]++;
    for (size_t i = 0; i < REQUEST_NUMBERS; i++) {
        least[i] = (int)max_i64(0, team->request.numbers[i]);
        complements[i] = INT_MAX - least[i];
    }
    team_vote(team, votes, VOTE_COUNT);
    *fits = votes[VOTE_FITS];
    for (size_t i = 0; i < REQUEST_NUMBERS; i++)
        if (least[i] != INT_MAX - complements[i])
            return OUTCOME_BAD_ARGUMENT;
    return obstacles[votes[VOTE_OBSTACLE]];
}

static void tell_of_absent_ranks(void)
{
    if (settings()->scalapack == SCALAPACK_AUTO)
        MESSAGE_ONCE(
            "a ScaLAPACK call runs whole, which can be very slow, since we can't tell that "
            "all its ranks have Spillway. Fix: if they do, set scalapack=on for all.");
}

enum outcome team_begin(struct team *team)
{
    const struct request *request = &team->request;
    pool_gate_enter(VISIT_FOR_CALL);
    if (request->grid.rows <= 0)
        return OUTCOME_BAD_ARGUMENT;
    enum outcome obstacle = own_obstacle(team);
    bool fits = !request->is_valid || fits_whole(team);
    const bool has_voted = roll_call_is_complete(team->library, request->grid);
    if (has_voted)
        obstacle = vote_on(team, obstacle, &fits);
    if (obstacle == OUTCOME_BAD_ARGUMENT || obstacle == OUTCOME_GUARD_OFF)
        return obstacle;
    if (fits)
        return OUTCOME_FITS;
    if (has_voted || obstacle != OUTCOME_BLOCKED)
        return obstacle;
    tell_of_absent_ranks();
    return OUTCOME_ABSENT_RANKS;
}

void team_end(struct team *team)
{
    stage_close(&team->call.stage);
    team_set_lease(team, 0);
    swap_end_uses(&team->call.uses);
    pool_gate_exit(VISIT_FOR_CALL);
    if (team->call.detail.blocks > 0 && team->call.detail.spilled_operand_bytes > 0)
        governor_wake();
    heap.free(team->swaps);
    heap.free(team->block_ends);
    team->call.detail.read_bytes = team->call.stage.read_bytes;
    team->call.detail.written_bytes = team->call.stage.written_bytes;
}
