/* spillway plan: the budget here and now, a block's width, or the plan for a call. */
#include "tools/plan/internal.h"

#include <stdio.h>
#include <stdlib.h>

/* About what a small program holds once it has loaded a BLAS. */
#define PROGRAM_BYTES (12 * MIB)

/* The flags' values. Those that may not be 0 are UNBOUNDED unless given. */
struct parsed_flags {
    const struct usage *usage;
    uint64_t headroom_bytes, held_bytes, promised_bytes;
    uint64_t fixed_bytes, per_column_bytes, columns;
    uint64_t threads, gflops, disk_bytes_per_second;
    struct routine_flags call;
    bool has_fixed, json;
};

static void check_flags(const struct parsed_flags *parsed, bool names_call)
{
    for (const struct flag *flag = parsed->usage->flags; flag->name; flag++) {
        const uint64_t *value = flag->size_bytes ? flag->size_bytes : flag->count;
        const bool may_be_zero = value == &parsed->held_bytes || value == &parsed->promised_bytes ||
                                 value == &parsed->fixed_bytes;
        if (value && *value == 0 && !may_be_zero)
            usage_error(parsed->usage, "--%s must be more than 0.", flag->name);
    }
    const bool has_cost = parsed->per_column_bytes != UNBOUNDED;
    const bool has_columns = parsed->columns != UNBOUNDED;
    const bool asks_width = has_cost || has_columns || parsed->has_fixed;
    if (asks_width && names_call)
        usage_error(parsed->usage,
                    "a routine has its own costs: leave out --fixed, --per-column and --columns.");
    if (asks_width && !(has_cost && has_columns))
        usage_error(parsed->usage, "a block's width needs both --per-column and --columns.");
}

static struct conditions read_conditions(const struct parsed_flags *parsed, bool names_call,
                                         struct snapshot *snapshot)
{
    const struct options *options = settings();
    uint64_t held_bytes = parsed->held_bytes;
    if (held_bytes == UNBOUNDED)
        held_bytes = names_call ? PROGRAM_BYTES : 0;
    struct conditions conditions = conditions_under(options->limit_bytes, held_bytes, 1);
    conditions.threshold_bytes = options->threshold_bytes;
    conditions.can_swap = pause_obstacle_foreseen() == OBSTACLE_NONE;
    struct budget_inputs *inputs = &conditions.inputs;
    inputs->guard = options->guard;
    inputs->workspace_cap_bytes = options->workspace_cap_bytes;
    inputs->promised_bytes = parsed->promised_bytes;
    inputs->system_available_bytes = parsed->headroom_bytes;
    inputs->job_available_bytes = bound_less(options->job_limit_bytes, held_bytes);
    if (parsed->headroom_bytes == UNBOUNDED) {
        snapshot_take(snapshot);
        const struct shares shares =
            limit_sharing_shares(snapshot, &(struct claim){.held_bytes = held_bytes});
        inputs->system_available_bytes = shares.system_bytes;
        inputs->cgroup_available_bytes = shares.cgroup_bytes;
        inputs->job_available_bytes = shares.job_bytes;
        conditions.data_room_bytes = bound_less(snapshot->data_limit_bytes, held_bytes);
        conditions.can_swap = conditions.can_swap && pause_forbidding_yama_scope() == 0;
    }
    return conditions;
}

/* No BLAS is loaded here, so the profile is taken to be for the one that the job will use. */
static void choose_blas(const struct parsed_flags *parsed, struct conditions *conditions)
{
    const struct profile *profile = tuning_profile();
    if (profile)
        conditions->blas = profile->blas;
    else
        conditions->blas.threads = blas_expected_threads();
    if (parsed->threads != UNBOUNDED)
        conditions->blas.threads = (uint32_t)min_u64(parsed->threads, UINT32_MAX);
    conditions->data_room_bytes = bound_less(conditions->data_room_bytes,
                                             placement_data_kept_bytes(conditions->blas.threads));
}

/* What the profile has for the folder that the shim would choose, with room or else without. */
static const struct profile_disk *measured_disk(uint64_t spilled_bytes)
{
    if (!tuning_profile())
        return NULL;
    const struct disk_search search = disks_survey();
    size_t chosen = 0;
    if (!disks_choose(&search, spilled_bytes, &chosen) && !disks_choose(&search, 0, &chosen))
        return NULL;
    return tuning_disk(disks_path(chosen));
}

static struct machine speeds_given(const struct parsed_flags *parsed)
{
    struct machine given = {0};
    if (parsed->disk_bytes_per_second != UNBOUNDED)
        given.read_bytes_per_second = given.write_bytes_per_second =
            (double)parsed->disk_bytes_per_second;
    if (parsed->gflops != UNBOUNDED)
        given.flops_per_second = 1e9 * (double)parsed->gflops;
    return given;
}

/* The tiles depend on the disk, and a first forecast shows how much that disk has to hold. */
static enum forecast_result forecast_on_its_disk(const struct parsed_flags *parsed,
                                                 struct conditions *conditions,
                                                 struct planned_call *call)
{
    conditions->speeds = speeds_given(parsed);
    const enum forecast_result result =
        forecast_call(&call->description, conditions, &call->forecast);
    const struct profile_disk *disk =
        result == FORECAST_MADE ? measured_disk(call->forecast.spilled_bytes) : NULL;
    if (!disk)
        return result;
    conditions->speeds = machine_override(profile_disk_speeds(disk), conditions->speeds);
    return forecast_call(&call->description, conditions, &call->forecast);
}

/* Processors differ too much for the default machine's arithmetic to give a time. */
static void predict_time(struct machine speeds, struct planned_call *call)
{
    const struct profile *profile = tuning_profile();
    if (speeds.flops_per_second == 0 && !profile)
        return;
    if (speeds.flops_per_second == 0)
        speeds.flops_per_second = (double)profile->flops_per_second;
    const struct machine machine = machine_override(machine_default(), speeds);
    call->disk_is_assumed = speeds.read_bytes_per_second == 0;
    call->seconds_in_memory = predict_seconds_in_memory(&machine, call->forecast.arithmetic);
    call->seconds = predict_seconds(&machine, &call->forecast.disk, call->seconds_in_memory);
}

static void plan_call(const struct parsed_flags *parsed, struct conditions *conditions,
                      struct planned_call *call)
{
    choose_blas(parsed, conditions);
    const enum forecast_result result = forecast_on_its_disk(parsed, conditions, call);
    if (result == FORECAST_BAD_FLAGS && !parsed->call.transposes)
        usage_error(parsed->usage,
                    "%s does not take those sizes.\n  Fix: give a K, and for orgqr an N, that is "
                    "no larger than the order of Q.",
                    call->routine);
    if (result == FORECAST_BAD_FLAGS)
        usage_error(parsed->usage, "%s does not take --transpose %s.", call->routine,
                    SHOWN(parsed->call.transposes));
    if (result == FORECAST_NO_MEMORY) {
        message("there is not enough memory to plan %s.", call->routine);
        exit(EXIT_FAILURE);
    }
    const uint64_t peak_bytes =
        add_u64(add_u64(conditions->inputs.held_bytes, conditions->inputs.promised_bytes),
                call->forecast.operand_bytes);
    if (result == FORECAST_TOO_LARGE || peak_bytes > INT64_MAX)
        usage_error(parsed->usage, "these matrices are larger than a process can address.");
    call->limit_to_fit_bytes = placement_limit_to_fit(conditions->inputs.guard, peak_bytes);
    predict_time(conditions->speeds, call);
}

/* With --headroom the plan is for another machine, whose disks we can't see. */
static void warn_if_no_disk_has_room(uint64_t disk_bytes)
{
    const struct disk_search search = disks_survey();
    if (disk_bytes == 0 || disks_choose(&search, disk_bytes, &(size_t){0}))
        return;
    struct text text = {.length = 0};
    disks_explain(&search, &text);
    fflush(stdout);
    message("no one folder has room for the %s of disk that this plan takes.\n%s"
            "  Fix: give --dirs a local disk with more room.",
            SIZE(disk_bytes), text.bytes);
}

static void answer(const struct parsed_flags *parsed, char **words, int count)
{
    struct snapshot snapshot;
    struct planned_call call = {0};
    struct width_plan width;
    struct conditions conditions = read_conditions(parsed, count > 0, &snapshot);
    struct plan_findings findings = {.budget = budget_plan(&conditions.inputs),
                                     .snapshot =
                                         parsed->headroom_bytes == UNBOUNDED ? &snapshot : NULL};
    const struct width_request request = {
        .estimate = {.fixed_bytes = parsed->fixed_bytes,
                     .result_bytes_per_column = parsed->per_column_bytes},
        .columns_left = parsed->columns,
        .block_columns = settings()->block_columns};
    if (count > 0) {
        plan_read_call(parsed->usage, &parsed->call, words, count, &call);
        plan_call(parsed, &conditions, &call);
        findings.call = &call;
        findings.width = &call.forecast.plan;
    } else if (parsed->columns != UNBOUNDED && width_plan(&findings.budget, &request, &width)) {
        findings.width = &width;
    }
    findings.data_room_bytes = conditions.data_room_bytes;
    if (conditions.can_swap)
        findings.swap_room_bytes =
            swap_room_bytes(capacity_of(&findings.budget), conditions.inputs.held_bytes);
    (parsed->json ? plan_print_json : plan_print_text)(&findings);
    struct text warning = {.length = 0};
    if (findings.call && call.forecast.unmet_bytes > 0)
        describe_shortage(&warning, call.routine, call.forecast.unmet_bytes,
                          &call.forecast.plan.budget);
    else if (findings.width && findings.width->policy_shortfall_bytes > 0)
        describe_shortfall(&warning, count > 0 ? call.routine : "this plan", findings.width);
    if (warning.length > 0) {
        fflush(stdout);
        message("%s", warning.bytes);
    }
    if (findings.call && findings.snapshot)
        warn_if_no_disk_has_room(call.forecast.disk_bytes);
}

int command_plan(int argc, char **argv)
{
    struct parsed_flags parsed = {.headroom_bytes = UNBOUNDED,
                                  .held_bytes = UNBOUNDED,
                                  .per_column_bytes = UNBOUNDED,
                                  .columns = UNBOUNDED,
                                  .threads = UNBOUNDED,
                                  .gflops = UNBOUNDED,
                                  .disk_bytes_per_second = UNBOUNDED};
    const struct flag flags[] = {
        {"json", NULL, "Print JSON", .given = &parsed.json},
        {"headroom", "SIZE", "Take this as the system's available memory, and read no limits",
         .size_bytes = &parsed.headroom_bytes},
        {"held", "SIZE",
         "Memory that the process holds already (default: 12M with a routine, else 0)",
         .size_bytes = &parsed.held_bytes},
        {"promised", "SIZE", "Heap granted but not yet touched (default: 0)",
         .size_bytes = &parsed.promised_bytes},
        {"fixed", "SIZE", "A block's fixed cost (default: 0)", .size_bytes = &parsed.fixed_bytes,
         .given = &parsed.has_fixed},
        {"per-column", "SIZE", "A block's cost for each column",
         .size_bytes = &parsed.per_column_bytes},
        {"columns", "COUNT", "The columns to cut into blocks", .count = &parsed.columns},
        {"transpose", "XY", "N, T or C for each matrix that has such a flag (default: N)",
         .text = &parsed.call.transposes},
        {"uplo", "X", "U or L: the triangle that is used (default: L)", .text = &parsed.call.uplo},
        {"side", "X", "L or R: the side that a triangle is applied from (default: L)",
         .text = &parsed.call.side},
        {"accumulate", NULL, "For a product: beta is not 0, so C is read too",
         .given = &parsed.call.accumulates},
        {"threads", "COUNT", "BLAS threads (default: the profile's, else as OpenBLAS would choose)",
         .count = &parsed.threads},
        {"gflops", "COUNT", "The speed of dgemm in memory (default: the profile's)",
         .count = &parsed.gflops},
        {"disk-rate", "SIZE", "Bytes that the disk moves a second (default: the profile's)",
         .size_bytes = &parsed.disk_bytes_per_second},
        {0}};
    struct text about = {.length = 0};
    text_add(&about,
             "Shows the memory budget here and now; or how wide a block can be; or where a call's "
             "matrices would live, with its blocks, disk traffic and time.\n\n"
             "  spillway plan\n"
             "  spillway plan --headroom 16G --fixed 4M --per-column 1M --columns 100000\n"
             "  spillway plan dgemm 8000 8000 8000 --limit 384M\n\n"
             "The routines, each after one of the letters for its precisions:\n");
    plan_list_routines(&about);
    const struct usage usage = {"plan", "[ROUTINE SIZE...]", about.bytes, flags,
                                .takes_options = true};
    parsed.usage = &usage;
    const int count = flags_parse(&usage, argc, argv);
    check_flags(&parsed, count > 0);
    tuning_load();
    answer(&parsed, argv + 1, count);
    return EXIT_SUCCESS;
}
