#include "tools/plan/internal.h"

#include <inttypes.h>
#include <stdio.h>

static void print_limits(const struct snapshot *snapshot)
{
    if (snapshot->system_available_bytes != UNBOUNDED)
        printf("system    %s available of %s\n", SIZE(snapshot->system_available_bytes),
               SIZE(snapshot->system_total_bytes));
    if (snapshot->cgroup_available_bytes != UNBOUNDED)
        printf("cgroup    %s available of %s\n", SIZE(snapshot->cgroup_available_bytes),
               SIZE(snapshot->cgroup_limit_bytes));
    if (snapshot->data_limit_bytes != UNBOUNDED)
        printf("ulimit -d %s, for the heap and the BLAS's buffers\n",
               SIZE(snapshot->data_limit_bytes));
    if (snapshot->address_limit_bytes != UNBOUNDED)
        printf("ulimit -v %s, which counts spilled memory too: spilling can't get past it\n",
               SIZE(snapshot->address_limit_bytes));
}

static void print_budget(const struct budget *budget)
{
    struct text text = {.length = 0};
    describe_budget(&text, budget);
    printf("memory    %s\n", text.bytes);
}

static void print_heap(const struct plan_findings *findings)
{
    const struct placement placement =
        placement_plan(&findings->budget, findings->data_room_bytes, 0);
    if (placement.heap_room_bytes == UNBOUNDED)
        puts("heap      takes every allocation");
    else if (findings->swap_room_bytes > 0 && findings->swap_room_bytes < findings->data_room_bytes)
        printf("heap      keeps up to %s more resident, and swaps the rest; a larger allocation "
               "spills\n",
               SIZE(findings->swap_room_bytes));
    else
        printf("heap      takes up to %s more; the rest spills, through a window of at least %s\n",
               SIZE(placement.heap_room_bytes), SIZE(placement.window_bytes));
}

static void print_workspace(const struct width_plan *plan)
{
    printf("needs     %s of workspace; the process peaks at about %s\n",
           SIZE(plan->workspace_bytes), SIZE(plan->process_peak_bytes));
}

static void print_blocks(const struct forecast *forecast)
{
    if (forecast->whole) {
        puts("blocks    none: the call goes to the BLAS whole");
        return;
    }
    printf("blocks    %" PRIu64 " of %" PRIu64 " columns, limited by %s\n", forecast->blocks,
           forecast->tiling.columns, describe_constraint(forecast->plan.limited_by));
    if (forecast->tiling.panel_depth > 0)
        printf("tiles     %" PRIu64 " rows high, with panels %" PRIu64 " deep streaming past\n",
               forecast->tiling.rows, forecast->tiling.panel_depth);
}

static void print_time(const struct planned_call *call)
{
    if (call->seconds_in_memory == 0) {
        puts("time      unknown: give --gflops, or a --profile from spillway calibrate");
        return;
    }
    printf("time      about %.1f s", call->seconds);
    if (call->seconds > call->seconds_in_memory) {
        printf(", against %.1f s in memory", call->seconds_in_memory);
        if (call->disk_is_assumed)
            printf(", if the disk moves %s/s",
                   SIZE((uint64_t)machine_default().read_bytes_per_second));
    }
    putchar('\n');
}

static void print_call(const struct planned_call *call)
{
    const struct forecast *forecast = &call->forecast;
    for (size_t i = 0; i < forecast->operand_count; i++) {
        const struct forecast_operand *operand = &forecast->operands[i];
        printf("%c         %" PRIu64 " x %" PRIu64 ", %s, %s\n", operand->name, operand->rows,
               operand->columns, SIZE(operand->bytes),
               operand->swapped   ? "swapped"
               : operand->spilled ? "spilled"
                                  : "on the heap");
    }
    print_budget(&forecast->plan.budget);
    print_blocks(forecast);
    if (forecast->unmet_bytes > 0) {
        puts("time      unknown: the call is paged");
        return;
    }
    print_workspace(&forecast->plan);
    if (forecast->disk_bytes == 0)
        puts("disk      not used");
    else
        printf("disk      %s%s of space; the call reads %s and writes %s\n"
               "          nothing would spill under a limit of %s\n",
               forecast->disk_bytes > forecast->spilled_bytes ? "up to " : "",
               SIZE(forecast->disk_bytes), SIZE(forecast->disk.traffic.read_bytes),
               SIZE(forecast->disk.traffic.written_bytes), SIZE(call->limit_to_fit_bytes));
    print_time(call);
}

void plan_print_text(const struct plan_findings *findings)
{
    if (findings->call) {
        print_call(findings->call);
        return;
    }
    if (findings->snapshot)
        print_limits(findings->snapshot);
    print_budget(&findings->budget);
    const struct width_plan *width = findings->width;
    if (!width) {
        print_heap(findings);
        return;
    }
    printf("block     %" PRIu64 " of %" PRIu64 " columns, limited by %s\n", width->columns,
           width->request.columns_left, describe_constraint(width->limited_by));
    print_workspace(width);
}
