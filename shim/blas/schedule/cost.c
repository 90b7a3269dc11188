#include "shim/blas/schedule/internal.h"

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
    call->has_library_threads = blas.threads > 1;
    call->tuning = tuning_of(call->binding, &blas, problem, result);
    call->cost = blas_cost_of(blas_packing_of(&blas), blas.threads,
                              call->tuning.workspace_bytes_per_thread, (uint64_t)result.rows);
}

/* NULL if the profile has measured none of the disks under the views. */
static const struct profile_disk *slowest_disk(const struct view *views, size_t count)
{
    const struct profile_disk *slowest = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct pool *pool =
            views[i].is_staged ? pool_touching(views[i].base, view_span_bytes(views[i])) : NULL;
        const struct profile_disk *disk = pool ? tuning_disk(disks_path(pool->disk)) : NULL;
        if (disk && (!slowest || disk->read_bytes_per_second < slowest->read_bytes_per_second))
            slowest = disk;
    }
    return slowest;
}

struct machine cost_machine(const struct call *call, const struct view *views, size_t count)
{
    const struct machine blas = {.flops_per_second = (double)call->tuning.flops_per_second};
    const struct machine disk = profile_disk_speeds(slowest_disk(views, count));
    return machine_override(machine_override(machine_override(machine_default(), blas), disk),
                            call->given_speeds);
}
