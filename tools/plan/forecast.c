#include "tools/plan/internal.h"

static_assert((int)FORECAST_OPERANDS == PROBLEM_OPERANDS, "a forecast lists every operand");

/* A problem's count of flops saturates not far above this. */
#define MOST_EXACT_FLOPS (UINT64_C(1) << 61)

struct conditions conditions_under(uint64_t limit_bytes, uint64_t held_bytes, uint32_t threads)
{
    struct conditions conditions = {.inputs = budget_no_inputs(),
                                    .data_room_bytes = UNBOUNDED,
                                    .threshold_bytes = MIB,
                                    .can_swap = true,
                                    .blas = blas_usual_identity(threads)};
    conditions.inputs.limit_bytes = limit_bytes;
    conditions.inputs.held_bytes = held_bytes;
    return conditions;
}

/* Every routine does eight times the work at twice the size, so a huge call is scaled down. */
static double flops_of(struct call_description description)
{
    double scale = 1;
    struct cells cells = {0};
    struct problem problem;
    while (description_read(&description, &cells, &problem) && problem.flops > MOST_EXACT_FLOPS) {
        for (size_t i = 0; i < SIZE_ROLES; i++)
            description.sizes[i] = divide_up(description.sizes[i], 2);
        scale *= 8;
    }
    return scale * (double)problem.flops;
}

/* The process, as it allocates the operands one after another. */
struct process {
    const struct conditions *conditions;
    struct budget budget;
    uint64_t heap_bytes; /* of operands */
    bool needs_swap;     /* as it does from the first operand that doesn't fit beside the rest */
};

static bool stays_on_heap(struct process *process, uint64_t bytes)
{
    const struct conditions *conditions = process->conditions;
    const uint64_t heap_bytes = add_u64(process->heap_bytes, bytes);
    if (placement_plan(&process->budget, conditions->data_room_bytes, heap_bytes).fits_heap)
        return true;
    process->needs_swap = conditions->can_swap;
    const struct swap_demand demand = {.block_bytes = bytes,
                                       .all_bytes =
                                           add_u64(heap_bytes, conditions->inputs.promised_bytes),
                                       .disk_bytes = UNBOUNDED};
    return bytes < conditions->threshold_bytes ||
           (conditions->can_swap && heap_bytes <= conditions->data_room_bytes &&
            placement_fits_with_swap(&process->budget, &demand));
}

/* Programs allocate everything first, and have filled it by the time of the call. */
static void allocate_operands(struct process *process, struct problem *problem,
                              struct forecast *forecast)
{
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        struct view *view = &problem->operands[i];
        const uint64_t bytes = view_bytes(*view);
        if (bytes == 0)
            continue;
        const char name = *view->base;
        view->base = (char *)(uintptr_t)add_u64(DRY_OPERANDS_ADDRESS, forecast->operand_bytes);
        view->is_staged = !stays_on_heap(process, bytes);
        process->heap_bytes = add_u64(process->heap_bytes, view->is_staged ? 0 : bytes);
        forecast->operand_bytes = add_u64(forecast->operand_bytes, bytes);
        forecast->operands[forecast->operand_count++] = (struct forecast_operand){
            name, (uint64_t)view->rows, (uint64_t)view->columns, bytes, .spilled = view->is_staged};
    }
}

/* The budget's inputs during the call, which may take some of the heap's operands from disk. */
static struct budget_inputs inputs_in_call(const struct process *process, struct problem *problem)
{
    struct budget_inputs inputs = process->conditions->inputs;
    uint64_t bytes = process->heap_bytes;
    if (process->needs_swap) {
        const struct capacity capacity = capacity_of(&process->budget);
        const struct swappable_memory memory = {
            .all_bytes = process->heap_bytes,
            .operand_bytes = heap_operands_choose(problem, capacity, inputs.held_bytes, bytes)};
        bytes = swap_held_in_call_bytes(capacity.bytes, memory);
        inputs.promised_bytes = 0;
    }
    budget_inputs_hold(&inputs, bytes);
    return inputs;
}

static void count_disk(const struct process *process, const struct problem *problem,
                       struct forecast *forecast)
{
    struct forecast_operand *operand = forecast->operands;
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++) {
        if (view_bytes(problem->operands[i]) == 0)
            continue;
        operand->swapped = problem->operands[i].is_staged && !operand->spilled;
        operand->spilled = problem->operands[i].is_staged;
        forecast->spilled_bytes += operand->spilled ? operand->bytes : 0;
        operand++;
    }
    const uint64_t room_bytes =
        swap_room_bytes(capacity_of(&process->budget), process->budget.inputs.held_bytes);
    forecast->disk_bytes = process->needs_swap && forecast->operand_bytes > room_bytes
                               ? forecast->operand_bytes
                               : forecast->spilled_bytes;
}

static struct binding binding_of(const struct catalogue_entry *entry, struct blas_identity blas)
{
    return (struct binding){.routine = entry->routine,
                            .dialect = {.element = entry->element, .wide_integers = true},
                            .probe =
                                entry->interfaces == INTERFACES_GFORTRAN
                                    ? intrinsic_probe
                                    : (struct blas_probe){blas, .usual_threads = blas.threads}};
}

/* Spilled operands that fit are pinned, and stay resident from when the program filled them. */
static void describe_whole(struct call *call, const struct problem *problem,
                           struct forecast *forecast)
{
    const struct view result = problem_result(problem);
    call_survey(call, problem);
    const struct budget budget = call_budget(call, 0);
    const struct width_request request = whole_call_request(call, problem);
    width_plan(&budget, &request, &forecast->plan);
    forecast->tiling =
        (struct tiling){.rows = (uint64_t)result.rows, .columns = (uint64_t)result.columns};
    forecast->blocks = 1;
}

static void add_paging(struct traffic *traffic, uint64_t bytes)
{
    traffic->read_bytes = add_u64(traffic->read_bytes, bytes);
    traffic->written_bytes = add_u64(traffic->written_bytes, bytes);
}

static void describe_blocks(const struct dry_run *dry, struct forecast *forecast)
{
    struct width_plan *plan = &forecast->plan;
    *plan = dry->plan;
    forecast->tiling = dry->tiling;
    forecast->blocks = divide_up(plan->request.columns_left, dry->tiling.columns);
    if (dry->tiling.columns > plan->columns)
        plan->workspace_bytes = estimate_bytes(&plan->request.estimate, dry->tiling.columns);
    forecast->pinned_bytes = dry->pinned_bytes;
    struct disk_work *disk = &forecast->disk;
    *disk = (struct disk_work){.traffic = dry->staged, .awaited = dry->awaited};
    disk->traffic.read_bytes = add_u64(disk->traffic.read_bytes, dry->pinned_bytes);
    disk->awaited.read_bytes = add_u64(disk->awaited.read_bytes, dry->pinned_bytes);
    forecast->paged_bytes = dry->paged_bytes;
    add_paging(&disk->traffic, dry->paged_bytes);
    add_paging(&disk->awaited, dry->paged_bytes);
}

/* A product's waits and requests were priced with its tiles, as if all of C were computed. */
static void take_waits_from(const struct product_tiles *tiles, struct disk_work *disk)
{
    const double priced_bytes = (double)tiles->read_bytes + (double)tiles->written_bytes;
    const double bytes = (double)disk->traffic.read_bytes + (double)disk->traffic.written_bytes;
    disk->awaited =
        (struct traffic){min_u64(tiles->awaited_read_bytes, disk->traffic.read_bytes),
                         min_u64(tiles->awaited_written_bytes, disk->traffic.written_bytes)};
    const double requests = (double)tiles->requests * bytes;
    disk->requests = requests < (double)tiles->requests * priced_bytes
                         ? (uint64_t)(requests / priced_bytes)
                         : tiles->requests;
}

enum forecast_result forecast_call(const struct call_description *description,
                                   const struct conditions *conditions, struct forecast *forecast)
{
    struct cells cells = {0};
    struct problem problem;
    if (!description_read(description, &cells, &problem))
        return FORECAST_BAD_FLAGS;
    const struct binding binding = binding_of(description->entry, conditions->blas);
    *forecast = (struct forecast){
        .arithmetic = {binding.dialect.element->letter, flops_of(*description), problem.writes_c}};
    struct process process = {conditions, .budget = budget_plan(&conditions->inputs)};
    allocate_operands(&process, &problem, forecast);
    if (forecast->operand_bytes > INT64_MAX)
        return FORECAST_TOO_LARGE;
    struct dry_run dry = {.inputs = inputs_in_call(&process, &problem),
                          .speeds = conditions->speeds};
    count_disk(&process, &problem, forecast);

    dry_run_start(&dry, binding, &problem);
    forecast->whole = forecast->operand_bytes < dispatch_small_bytes() ||
                      call_admit(&dry.call, &problem) != OUTCOME_BLOCKED;
    if (forecast->whole) {
        forecast->unmet_bytes = dry.unmet_bytes;
        dry_run_start(&dry, binding, &problem);
        describe_whole(&dry.call, &problem, forecast);
        return FORECAST_MADE;
    }
    if (!binding.routine->run(&dry.call, &problem))
        return FORECAST_NO_MEMORY;
    describe_blocks(&dry, forecast);
    if (dry.call.tiles.rows > 0)
        take_waits_from(&dry.call.tiles, &forecast->disk);
    return FORECAST_MADE;
}
