#include "tools/cli/plan_output.h"

#include "planner/placement.h"

#include <jansson.h>
#include <stdio.h>

/* What is unknown or unlimited is null. */
static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_t *value = count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
    json_object_set(object, key, count == UNBOUNDED ? json_null() : value);
    json_decref(value);
}

#define SET_FIELD(object, owner, field) set_count(object, #field, (owner)->field)

static void add_budget(json_t *object, const struct budget *budget)
{
    SET_FIELD(object, budget, headroom_bytes);
    json_object_set_new(object, "headroom_source",
                        json_string(headroom_source_name(budget->source)));
    SET_FIELD(object, budget, reserve_bytes);
    SET_FIELD(object, budget, automatic_bytes);
    SET_FIELD(object, budget, selected_bytes);
    json_object_set_new(object, "selected_by", json_string(constraint_name(budget->constraint)));
    const struct budget_inputs *inputs = &budget->inputs;
    SET_FIELD(object, inputs, held_bytes);
    SET_FIELD(object, inputs, promised_bytes);
    SET_FIELD(object, inputs, system_available_bytes);
    SET_FIELD(object, inputs, cgroup_available_bytes);
    SET_FIELD(object, inputs, limit_bytes);
    SET_FIELD(object, inputs, job_available_bytes);
    SET_FIELD(object, inputs, workspace_cap_bytes);
}

static void add_width(json_t *object, const struct width_plan *plan, uint64_t columns)
{
    set_count(object, "block_columns", columns);
    json_object_set_new(object, "limited_by", json_string(constraint_name(plan->limited_by)));
    SET_FIELD(object, plan, workspace_bytes);
    SET_FIELD(object, plan, process_peak_bytes);
    SET_FIELD(object, plan, policy_shortfall_bytes);
    SET_FIELD(object, plan, hard_shortfall_bytes);
}

static json_t *operands_json(const struct forecast *forecast)
{
    json_t *list = json_array();
    for (size_t i = 0; i < forecast->operand_count; i++) {
        const struct forecast_operand *operand = &forecast->operands[i];
        json_t *object = json_pack("{ss# ss}", "name", &operand->name, 1, "placement",
                                   operand->spilled ? "spill" : "heap");
        SET_FIELD(object, operand, rows);
        SET_FIELD(object, operand, columns);
        SET_FIELD(object, operand, bytes);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *seconds_json(double seconds)
{
    return seconds > 0 ? json_real(seconds) : json_null();
}

static void add_call(json_t *object, const struct planned_call *call)
{
    const struct forecast *forecast = &call->forecast;
    json_object_set_new(object, "routine", json_string(call->routine));
    json_object_set_new(object, "operands", operands_json(forecast));
    json_object_set_new(object, "whole", json_boolean(forecast->whole));
    SET_FIELD(object, forecast, blocks);
    set_count(object, "tile_rows", forecast->tiling.rows);
    SET_FIELD(object, &forecast->tiling, panel_depth);
    json_object_set_new(object, "slicing", json_string(slicing_name(forecast->tiling.slicing)));
    SET_FIELD(object, forecast, spilled_bytes);
    SET_FIELD(object, &forecast->disk.traffic, read_bytes);
    SET_FIELD(object, &forecast->disk.traffic, written_bytes);
    SET_FIELD(object, forecast, pinned_bytes);
    SET_FIELD(object, call, limit_to_fit_bytes);
    json_object_set_new(object, "seconds_in_memory", seconds_json(call->seconds_in_memory));
    json_object_set_new(object, "predicted_seconds", seconds_json(call->seconds));
}

void plan_print_json(const struct plan_findings *findings)
{
    json_t *object = json_pack("{si}", "format", 1);
    const struct width_plan *width = findings->width;
    add_budget(object, width ? &width->budget : &findings->budget);
    const struct placement placement =
        placement_plan(&findings->budget, findings->data_room_bytes, 0);
    SET_FIELD(object, &placement, heap_room_bytes);
    SET_FIELD(object, &placement, window_bytes);
    if (width)
        add_width(object, width,
                  findings->call ? findings->call->forecast.tiling.columns : width->columns);
    if (findings->call)
        add_call(object, findings->call);
    json_dumpf(object, stdout, JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(object);
}
