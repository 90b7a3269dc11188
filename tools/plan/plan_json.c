#include "tools/plan/internal.h"

#include "shim/record/summary/summary.h"

#include <stdlib.h>
#include <unistd.h>

/* What is unknown or unlimited is null. A huge call's traffic can pass the signed range. */
static void put_count(struct json *json, const char *key, uint64_t count)
{
    if (count > INT64_MAX && count != UNBOUNDED)
        json_put_real(json, key, (double)count);
    else
        json_put_count(json, key, count);
}

#define PUT_FIELD(json, owner, field) put_count(json, #field, (owner)->field)

static void put_budget(struct json *json, const struct budget *budget)
{
    PUT_FIELD(json, budget, headroom_bytes);
    json_put_text(json, "headroom_source", headroom_source_name(budget->source));
    PUT_FIELD(json, budget, reserve_bytes);
    PUT_FIELD(json, budget, automatic_bytes);
    PUT_FIELD(json, budget, selected_bytes);
    json_put_text(json, "selected_by", constraint_name(budget->constraint));
    const struct budget_inputs *inputs = &budget->inputs;
    PUT_FIELD(json, inputs, held_bytes);
    PUT_FIELD(json, inputs, promised_bytes);
    PUT_FIELD(json, inputs, system_available_bytes);
    PUT_FIELD(json, inputs, cgroup_available_bytes);
    PUT_FIELD(json, inputs, limit_bytes);
    PUT_FIELD(json, inputs, job_available_bytes);
    PUT_FIELD(json, inputs, workspace_cap_bytes);
}

static void put_width(struct json *json, const struct width_plan *plan, uint64_t columns)
{
    put_count(json, "block_columns", columns);
    json_put_text(json, "limited_by", constraint_name(plan->limited_by));
    PUT_FIELD(json, plan, workspace_bytes);
    PUT_FIELD(json, plan, process_peak_bytes);
    PUT_FIELD(json, plan, policy_shortfall_bytes);
    PUT_FIELD(json, plan, hard_shortfall_bytes);
}

static void put_operands(struct json *json, const struct forecast *forecast)
{
    json_open(json, "operands", '[');
    for (size_t i = 0; i < forecast->operand_count; i++) {
        const struct forecast_operand *operand = &forecast->operands[i];
        json_open(json, NULL, '{');
        json_put_text(json, "name", (const char[]){operand->name, '\0'});
        json_put_text(json, "placement", operand->spilled ? "spill" : "heap");
        json_put_flag(json, "swapped", operand->swapped);
        PUT_FIELD(json, operand, rows);
        PUT_FIELD(json, operand, columns);
        PUT_FIELD(json, operand, bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_seconds(struct json *json, const char *key, double seconds)
{
    if (seconds > 0)
        json_put_real(json, key, seconds);
    else
        json_put_null(json, key);
}

static void put_call(struct json *json, const struct planned_call *call)
{
    const struct forecast *forecast = &call->forecast;
    json_put_text(json, "routine", call->routine);
    put_operands(json, forecast);
    json_put_flag(json, "whole", forecast->whole);
    PUT_FIELD(json, forecast, blocks);
    put_count(json, "tile_rows", forecast->tiling.rows);
    PUT_FIELD(json, &forecast->tiling, panel_depth);
    json_put_text(json, "slicing", slicing_name(forecast->tiling.slicing));
    PUT_FIELD(json, forecast, spilled_bytes);
    PUT_FIELD(json, forecast, disk_bytes);
    PUT_FIELD(json, &forecast->disk.traffic, read_bytes);
    PUT_FIELD(json, &forecast->disk.traffic, written_bytes);
    PUT_FIELD(json, forecast, pinned_bytes);
    PUT_FIELD(json, forecast, paged_bytes);
    PUT_FIELD(json, forecast, unmet_bytes);
    PUT_FIELD(json, call, limit_to_fit_bytes);
    put_seconds(json, "seconds_in_memory", call->seconds_in_memory);
    put_seconds(json, "predicted_seconds", forecast->unmet_bytes ? 0 : call->seconds);
}

void plan_print_json(const struct plan_findings *findings)
{
    struct output out = {.fd = STDOUT_FILENO};
    struct json *json = &(struct json){.out = &out};
    json_open(json, NULL, '{');
    json_put_count(json, "format", 1);
    const struct width_plan *width = findings->width;
    put_budget(json, width ? &width->budget : &findings->budget);
    const struct placement placement =
        placement_plan(&findings->budget, findings->data_room_bytes, 0);
    PUT_FIELD(json, &placement, heap_room_bytes);
    PUT_FIELD(json, &placement, window_bytes);
    PUT_FIELD(json, findings, swap_room_bytes);
    if (width)
        put_width(json, width,
                  findings->call ? findings->call->forecast.tiling.columns : width->columns);
    if (findings->call)
        put_call(json, findings->call);
    json_close(json, '}');
    if (!output_finish(&out))
        exit(EXIT_FAILURE);
}
