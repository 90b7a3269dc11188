#include "planner/forecast.h"

#include "planner/columns.h"
#include "planner/element.h"
#include "planner/placement.h"
#include "planner/profile.h"

#include <string.h>

/* One call, after its operands were placed. */
struct study {
    const struct call_problem *problem;
    const struct conditions *conditions;
    struct budget budget;
    struct blas_cost blas;
    uint64_t element_bytes;
    struct forecast forecast;
};

bool problem_from_name(const char *routine, struct call_problem *problem)
{
    static const char *const names[OPERATION_COUNT] = {
        [OPERATION_GEMM] = "gemm", [OPERATION_GETRS] = "getrs", [OPERATION_GETRF] = "getrf",
        [OPERATION_GESV] = "gesv", [OPERATION_POTRS] = "potrs", [OPERATION_POTRF] = "potrf",
        [OPERATION_POSV] = "posv"};
    for (unsigned i = 0; *routine && strchr(ELEMENT_TYPES, *routine) && i < OPERATION_COUNT; i++) {
        if (strcmp(routine + 1, names[i]) == 0) {
            problem->operation = i;
            problem->type = *routine;
            return true;
        }
    }
    return false;
}

bool problem_has_rhs(const struct call_problem *problem)
{
    const enum operation operation = problem->operation;
    return operation != OPERATION_GEMM && operation != OPERATION_GETRF &&
           operation != OPERATION_POTRF;
}

struct conditions conditions_under(uint64_t limit_bytes, uint64_t held_bytes, uint64_t threads)
{
    struct conditions conditions = {.inputs = budget_no_inputs(),
                                    .data_room_bytes = UNBOUNDED,
                                    .threshold_bytes = MIB,
                                    .blas =
                                        blas_cost_of(threads, DEFAULT_WORKSPACE_BYTES_PER_THREAD)};
    conditions.inputs.limit_bytes = limit_bytes;
    conditions.inputs.held_bytes = held_bytes;
    return conditions;
}

static void add_operand(struct study *study, uint64_t rows, uint64_t columns, bool transposed)
{
    study->forecast.operands[study->forecast.operand_count++] =
        (struct forecast_operand){.rows = transposed ? columns : rows,
                                  .columns = transposed ? rows : columns,
                                  .bytes = mul_u64(mul_u64(rows, columns), study->element_bytes)};
}

static void list_operands(struct study *study)
{
    const struct call_problem *problem = study->problem;
    if (problem->operation == OPERATION_GEMM) {
        add_operand(study, problem->m, problem->k, problem->transposes_a);
        add_operand(study, problem->k, problem->n, problem->transposes_b);
    } else {
        add_operand(study, problem->m, problem->m, false);
    }
    if (problem->operation == OPERATION_GEMM || problem_has_rhs(problem))
        add_operand(study, problem->m, problem->n, false);
}

/* Programs allocate everything first, and have filled it by the time of the call. */
static void place_operands(struct study *study)
{
    struct forecast *forecast = &study->forecast;
    struct budget_inputs inputs = study->conditions->inputs;
    uint64_t heap_bytes = 0;
    for (size_t i = 0; i < forecast->operand_count; i++) {
        struct forecast_operand *operand = &forecast->operands[i];
        const struct budget budget = budget_plan(&inputs);
        operand->spilled = operand->bytes >= study->conditions->threshold_bytes &&
                           !placement_plan(&budget, study->conditions->data_room_bytes,
                                           add_u64(heap_bytes, operand->bytes))
                                .fits_heap;
        uint64_t *total = operand->spilled ? &forecast->spilled_bytes : &heap_bytes;
        *total = add_u64(*total, operand->bytes);
    }
    inputs.held_bytes = add_u64(inputs.held_bytes, heap_bytes);
    inputs.system_available_bytes = bound_less(inputs.system_available_bytes, heap_bytes);
    inputs.cgroup_available_bytes = bound_less(inputs.cgroup_available_bytes, heap_bytes);
    inputs.job_available_bytes = bound_less(inputs.job_available_bytes, heap_bytes);
    if (forecast->spilled_bytes > 0)
        inputs.profile_workspace_bytes = UNBOUNDED;
    study->budget = budget_plan(&inputs);
}

static struct width_plan plan_of(const struct study *study, struct estimate estimate,
                                 uint64_t columns)
{
    const struct width_request request = {
        .estimate = estimate,
        .columns_left = columns,
        .block_columns = study->conditions->block_columns,
        .profile_columns = study->forecast.spilled_bytes ? 0 : study->conditions->profile_columns};
    struct width_plan plan = {0};
    width_plan(&study->budget, &request, &plan);
    return plan;
}

static uint64_t cut_blocks(struct study *study, struct width_plan plan, uint64_t least_columns)
{
    const uint64_t columns = plan.request.columns_left;
    const uint64_t width = block_width(&plan, least_columns);
    if (width > plan.columns) {
        plan.workspace_bytes = estimate_bytes(&plan.request.estimate, width);
        plan.policy_shortfall_bytes = sub_u64(plan.workspace_bytes, plan.budget.selected_bytes);
    }
    if (study->forecast.blocks == 0) {
        study->forecast.plan = plan;
        study->forecast.block_columns = width;
        study->forecast.blocks = divide_up(columns, width);
    }
    return width;
}

static uint64_t whole_bytes(double bytes)
{
    return bytes < 0x1p64 ? (uint64_t)bytes : UINT64_MAX;
}

static void add_traffic(struct traffic *traffic, double read_bytes, double written_bytes)
{
    traffic->read_bytes = add_u64(traffic->read_bytes, whole_bytes(read_bytes));
    traffic->written_bytes = add_u64(traffic->written_bytes, whole_bytes(written_bytes));
}

/* A block is loaded before its arithmetic, and stored after it. */
static void add_round_trip(struct forecast *forecast, double bytes)
{
    add_traffic(&forecast->traffic, bytes, bytes);
    add_traffic(&forecast->awaited, bytes, bytes);
}

static struct operand_traits traits_of(const struct forecast_operand *operand, bool transposed)
{
    return (struct operand_traits){
        .spilled = operand->spilled, .transposed = transposed, .span_bytes = operand->bytes};
}

static void study_product(struct study *study)
{
    const struct call_problem *problem = study->problem;
    struct forecast *forecast = &study->forecast;
    const struct forecast_operand *operands = forecast->operands;
    const struct product_shape shape = {.m = problem->m,
                                        .n = problem->n,
                                        .k = problem->k,
                                        .element_bytes = study->element_bytes,
                                        .a = traits_of(&operands[0], problem->transposes_a),
                                        .b = traits_of(&operands[1], problem->transposes_b),
                                        .c = traits_of(&operands[2], false),
                                        .reads_c = problem->reads_c};
    const struct product_tiles tiles =
        product_tiles_plan(&shape, study->blas, budget_less_spare(study->budget.selected_bytes),
                           study->conditions->block_columns);
    cut_blocks(study, plan_of(study, tiles.estimate, problem->n), TILE_FLOOR);
    forecast->tile_rows = even_part(problem->m, tiles.rows);
    forecast->panel_depth = forecast->spilled_bytes > 0 ? even_part(problem->k, tiles.depth) : 0;
    forecast->traffic = (struct traffic){tiles.read_bytes, tiles.written_bytes};
    forecast->slicing = tiles.slicing;
    forecast->requests = tiles.requests;
    forecast->awaited = (struct traffic){tiles.awaited_read_bytes, tiles.awaited_written_bytes};
}

/* Cuts `matrix` into blocks of full columns. A streams past them if it is spilled and not held. */
static double cut_columns(struct study *study, const struct forecast_operand *matrix,
                          uint64_t held_bytes, bool pins_a)
{
    struct forecast *forecast = &study->forecast;
    const struct forecast_operand *a = &forecast->operands[0];
    const uint64_t column_bytes = mul_u64(a->rows, study->element_bytes);
    const bool streams = a->spilled && !pins_a;
    const struct column_blocks blocks = {.blas = study->blas,
                                         .rows = a->rows,
                                         .columns = matrix->columns,
                                         .element_bytes = study->element_bytes,
                                         .bytes_per_column = matrix->spilled ? column_bytes : 0,
                                         .pinned_bytes = held_bytes,
                                         .factor_column_bytes = streams ? column_bytes : 0};
    const uint64_t panel_bytes = panel_bytes_plan(&blocks, study->budget.selected_bytes);
    if (forecast->blocks == 0) {
        forecast->tile_rows = a->rows;
        forecast->panel_depth = streams ? panel_columns(panel_bytes, column_bytes) : 0;
    }
    const struct width_plan plan =
        plan_of(study, column_blocks_estimate(&blocks, panel_bytes), matrix->columns);
    return (double)divide_up(matrix->columns,
                             cut_blocks(study, plan, least_block_columns(&blocks)));
}

/* The bytes of right-hand sides that gesv eliminates while it factors; or 0. */
static uint64_t resident_rhs_bytes(const struct study *study)
{
    const struct forecast_operand *operands = study->forecast.operands;
    return study->problem->operation == OPERATION_GESV && operands[0].spilled &&
                   rhs_stay_resident(operands[1].bytes, study->budget.selected_bytes)
               ? operands[1].bytes
               : 0;
}

/* Left-looking: each of the p blocks reads the part of the factor that comes before it. */
static void study_factoring(struct study *study, bool pivots)
{
    struct forecast *forecast = &study->forecast;
    const struct forecast_operand *a = &forecast->operands[0];
    const double p = cut_columns(study, a, resident_rhs_bytes(study), false);
    const double bytes = a->spilled ? (double)a->bytes : 0;
    if (pivots) {
        add_traffic(&forecast->traffic, bytes * (p - 1) * (4 * p + 1) / (12 * p), 0);
        add_round_trip(forecast, bytes * (1 + (p - 1) / (2 * p))); /* with the later row swaps */
    } else {
        add_traffic(&forecast->traffic, bytes * (p * p - 1) / (6 * p), 0);
        add_round_trip(forecast, bytes * (p + 1) / (2 * p));
    }
}

static void study_solving(struct study *study)
{
    struct forecast *forecast = &study->forecast;
    const struct forecast_operand *a = &forecast->operands[0];
    const struct forecast_operand *b = &forecast->operands[1];
    const struct estimate holding =
        column_block_estimate(study->blas, a->rows, study->element_bytes,
                              b->spilled ? b->bytes / b->columns : 0, a->bytes);
    const bool pins_a =
        estimate_bytes(&holding, min_u64(b->columns, TILE_FLOOR)) <= study->budget.selected_bytes;
    const double blocks = cut_columns(study, b, pins_a && a->spilled ? a->bytes : 0, pins_a);
    const double factor_bytes =
        a->spilled ? (double)a->bytes / (resident_rhs_bytes(study) ? 2 : 1) : 0;
    add_traffic(&forecast->traffic, factor_bytes * (pins_a ? 1 : blocks), 0);
    /* With few right-hand sides, there is no arithmetic to hide the factor behind. */
    if (pins_a || b->columns < TILE_FLOOR)
        add_traffic(&forecast->awaited, factor_bytes, 0);
    add_round_trip(forecast, b->spilled ? (double)b->bytes : 0);
}

/* Spilled operands that fit are held, and stay resident from when the program filled them. */
static bool runs_whole(struct study *study)
{
    const struct call_problem *problem = study->problem;
    struct forecast *forecast = &study->forecast;
    const bool is_product = problem->operation == OPERATION_GEMM;
    const struct forecast_operand *result = &forecast->operands[forecast->operand_count - 1];
    const struct estimate estimate =
        column_block_estimate(study->blas, is_product ? problem->k : problem->m,
                              study->element_bytes, 0, forecast->spilled_bytes);
    struct width_plan plan = plan_of(study, estimate, result->columns);
    const bool fits = plan.columns == result->columns && plan.policy_shortfall_bytes == 0;
    const bool can_save = forecast->spilled_bytes > 0 || (result->columns > TILE_FLOOR &&
                                                          (is_product || problem_has_rhs(problem)));
    if (!fits && (can_save || plan.limited_by == CONSTRAINT_BLOCK_COLUMNS))
        return false;
    forecast->plan = plan;
    forecast->blocks = 1;
    forecast->block_columns = result->columns;
    forecast->tile_rows = result->rows;
    return true;
}

struct forecast forecast_call(const struct call_problem *problem,
                              const struct conditions *conditions)
{
    struct study study = {.problem = problem,
                          .conditions = conditions,
                          .blas = conditions->blas,
                          .element_bytes = type_bytes(problem->type)};
    list_operands(&study);
    place_operands(&study);
    study.forecast.whole = runs_whole(&study);
    if (study.forecast.whole)
        return study.forecast;
    if (study.forecast.spilled_bytes > 0)
        study.blas.fixed_bytes = add_u64(study.blas.fixed_bytes, conditions->transfer_bytes);
    const enum operation operation = problem->operation;
    if (operation == OPERATION_GEMM)
        study_product(&study);
    if (operation == OPERATION_GETRF || operation == OPERATION_GESV)
        study_factoring(&study, true);
    if (operation == OPERATION_POTRF || operation == OPERATION_POSV)
        study_factoring(&study, false);
    if (problem_has_rhs(problem))
        study_solving(&study);
    return study.forecast;
}
