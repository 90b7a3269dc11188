#include "shim/scalapack/internal.h"

static void run_blocked(struct team *team)
{
    static int (*const routines[])(struct team *) = {
        [TASK_getrf] = team_getrf, [TASK_gesv] = team_gesv, [TASK_potrf] = team_potrf};
    *team->request.info = routines[team->request.task](team);
}

static void run_attempt(void *owner)
{
    struct team *team = owner;
    team->outcome = team_begin(team);
    if (team->outcome == OUTCOME_BLOCKED) {
        nesting = (struct nesting){INNER_FORWARDED, THIS_FRAME, team->library->gemm};
        run_blocked(team);
    }
    team_end(team);
}

/* A message that is on its way may still arrive in the workspace. */
static void abandon(void *owner, bool was_in_library)
{
    struct team *team = owner;
    stage_abandon(&team->call.stage, was_in_library);
    team_end(team);
}

/* Returns OUTCOME_BLOCKED if the call is done, and otherwise why it has to run whole. */
static enum outcome try_blocks(struct team *team)
{
    static const struct interruption_hooks hooks = {run_attempt, abandon, call_before_fork,
                                                    call_after_fork};
    interruptible_run(&hooks, team);
    return team->outcome;
}

/*
 * A call inside another, as a whole pdgesv makes to pdgetrf, goes unrecorded. But it is decided
 * like any other, since no rank may leave out a vote on grounds of its own.
 */
void scalapack_dispatch(struct library_symbol *symbol, enum task task,
                        const struct arguments *arguments, const void *caller)
{
    const struct nesting outer =
        (uintptr_t)THIS_FRAME < (uintptr_t)nesting.frame ? nesting : (struct nesting){0};
    struct library fallback;
    struct call_mark mark = {0};
    struct team team = {
        .library = library_for_caller(symbol, caller, &fallback),
        .call = {&live_backend, .stage = {&live_backend}, .mark = outer.frame ? NULL : &mark}};
    enum outcome outcome = team.library->obstacle;
    if (outcome == OUTCOME_BLOCKED)
        team.request = request_read(team.library, task, arguments);
    const struct call_shape shape = request_shape(team.library, &team.request);
    team.call.flops = (double)shape.flops * team.request.grid.rows * team.request.grid.columns /
                      (symbol->element->is_complex ? 4 : 1);
    if (team.call.mark)
        record_call_begin(&mark, &shape, false);
    if (outcome == OUTCOME_BLOCKED)
        outcome = try_blocks(&team);
    if (outcome != OUTCOME_BLOCKED) {
        /* Each call that it makes to the BLAS is planned by itself. */
        nesting = (struct nesting){INNER_PLANNED, THIS_FRAME, team.library->real};
        call_with(team.library->real, arguments);
    }
    nesting = outer;
    if (team.call.mark)
        record_call_end(&mark, outcome, outcome == OUTCOME_BLOCKED ? &team.call.detail : NULL);
}
