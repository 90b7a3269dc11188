#include "shim/blas/engine/cost.h"

static struct tuning tuning_of(const struct binding *binding, const struct blas_identity *blas,
                               const struct problem *problem, struct view result)
{
    struct tuning_query query = {.blas = blas,
                                 .operation = binding->routine->name,
                                 .type = binding->dialect.element->letter,
                                 .rows = (uint64_t)result.rows,
                                 .inner = (uint64_t)problem->k,
                                 .columns = (uint64_t)result.columns};
    const char flags[] = {problem->side, problem->uplo, problem->transpose_a, problem->transpose_b,
                          problem->diagonal};
    for (size_t i = 0, length = 0; i < sizeof flags && length + 1 < sizeof query.layout; i++)
        if (flags[i])
            query.layout[length++] = flags[i];
    return tuning_for(&query);
}

void cost_learn(struct call *call, const struct problem *problem)
{
    const struct blas_identity blas = blas_identity_now(&call->binding->probe);
    const struct view result = problem_result(problem);
    call->tuning = tuning_of(call->binding, &blas, problem, result);
    call->cost =
        blas_cost_for(&blas, call->tuning.workspace_bytes_per_thread, (uint64_t)result.rows);
    if (*call->tuning.note && !call->dry)
        record_profile_note(call->tuning.note);
}
