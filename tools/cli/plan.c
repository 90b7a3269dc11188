/* spillway plan: the budget here and now, a block's width, or the plan for a call. */
#include "config/complaint.h"
#include "config/settings.h"
#include "config/size.h"
#include "config/tuning.h"
#include "planner/placement.h"
#include "shim/budget/budget_text.h"
#include "shim/budget/limit_sharing.h"
#include "shim/loader/blas_probe.h"
#include "shim/spill/folders.h"
#include "shim/transfer/transfer.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/cli/plan_output.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* About what a small program holds once it has loaded a BLAS. */
#define PROGRAM_BYTES (12 * MIB)

/* The flags' values. Those that may not be 0 are UNBOUNDED unless given. */
struct question {
    const struct usage *usage;
    uint64_t headroom_bytes, held_bytes, promised_bytes;
    uint64_t fixed_bytes, per_column_bytes, columns;
    uint64_t threads, gflops, disk_bytes_per_second;
    const char *transposes;
    bool accumulates, has_fixed, json;
};

static void check_flags(const struct question *question, bool names_call)
{
    for (const struct flag *flag = question->usage->flags; flag->name; flag++) {
        const uint64_t *value = flag->size_bytes ? flag->size_bytes : flag->count;
        const bool may_be_zero = value == &question->held_bytes ||
                                 value == &question->promised_bytes ||
                                 value == &question->fixed_bytes;
        if (value && *value == 0 && !may_be_zero)
            usage_error(question->usage, "--%s must be more than 0.", flag->name);
    }
    const bool has_cost = question->per_column_bytes != UNBOUNDED;
    const bool has_columns = question->columns != UNBOUNDED;
    const bool asks_width = has_cost || has_columns || question->has_fixed;
    if (asks_width && names_call)
        usage_error(question->usage,
                    "a routine has its own costs: leave out --fixed, --per-column and --columns.");
    if (asks_width && !(has_cost && has_columns))
        usage_error(question->usage, "a block's width needs both --per-column and --columns.");
}

static struct conditions read_conditions(const struct question *question, bool names_call,
                                         struct snapshot *snapshot)
{
    const struct options *options = settings();
    uint64_t held_bytes = question->held_bytes;
    if (held_bytes == UNBOUNDED)
        held_bytes = names_call ? PROGRAM_BYTES : 0;
    struct conditions conditions = conditions_under(options->limit_bytes, held_bytes, 1);
    conditions.threshold_bytes = options->threshold_bytes;
    conditions.transfer_bytes = TRANSFER_OVERHEAD_BYTES;
    conditions.block_columns = options->block_columns;
    struct budget_inputs *inputs = &conditions.inputs;
    inputs->guard = options->guard;
    inputs->workspace_cap_bytes = options->workspace_cap_bytes;
    inputs->promised_bytes = question->promised_bytes;
    inputs->system_available_bytes = question->headroom_bytes;
    inputs->job_available_bytes = bound_less(options->job_limit_bytes, held_bytes);
    if (question->headroom_bytes == UNBOUNDED) {
        snapshot_take(snapshot);
        const struct shares shares =
            limit_sharing_shares(snapshot, &(struct claim){.held_bytes = held_bytes});
        inputs->system_available_bytes = shares.system_bytes;
        inputs->cgroup_available_bytes = shares.cgroup_bytes;
        inputs->job_available_bytes = shares.job_bytes;
        conditions.data_room_bytes = bound_less(snapshot->data_limit_bytes, held_bytes);
    }
    return conditions;
}

static uint64_t read_size(const struct usage *usage, const char *word)
{
    uint64_t size = 0;
    if (count_parse(word, &size) != NUMBER_OK || size == 0 || size > UINT32_MAX)
        usage_error(usage, "\"%s\" is not a matrix size.\n  Fix: give a whole number from 1 to %u.",
                    SHOWN(word), UINT32_MAX);
    return size;
}

static void read_transposes(const struct question *question, struct call_problem *problem)
{
    const char *flags = question->transposes;
    if (problem->operation != OPERATION_GEMM && (flags || question->accumulates))
        usage_error(question->usage, "--transpose and --accumulate are for gemm only.");
    if (flags && (strlen(flags) != 2 || strspn(flags, "NTCntc") != 2))
        usage_error(question->usage, "--transpose \"%s\" must be two of N, T and C, such as NT.",
                    SHOWN(flags));
    problem->transposes_a = flags && toupper(flags[0]) != 'N';
    problem->transposes_b = flags && toupper(flags[1]) != 'N';
    problem->reads_c = question->accumulates;
}

static void read_call(const struct question *question, char **words, int count,
                      struct planned_call *call)
{
    const struct usage *usage = question->usage;
    struct call_problem *problem = &call->problem;
    for (size_t i = 0; words[0][i] && i + 1 < sizeof call->routine; i++)
        call->routine[i] = (char)tolower((unsigned char)words[0][i]);
    if (!problem_from_name(call->routine, problem))
        usage_error(usage,
                    "can't plan \"%s\".\n  Fix: give s, d, c or z, and then gemm, getrf, getrs, "
                    "gesv, potrf, potrs or posv, as in dgemm.",
                    SHOWN(words[0]));
    const bool is_product = problem->operation == OPERATION_GEMM;
    const bool has_rhs = problem_has_rhs(problem);
    if (is_product ? count != 4 : count < 2 || count > 2 + has_rhs)
        usage_error(usage, "%s takes %s.", call->routine,
                    is_product ? "three sizes: M N K"
                    : has_rhs  ? "ORDER and RIGHT_HAND_SIDES"
                               : "one size: ORDER");
    problem->m = read_size(usage, words[1]);
    problem->n = count > 2 ? read_size(usage, words[2]) : 1;
    problem->k = is_product ? read_size(usage, words[3]) : problem->m;
    read_transposes(question, problem);
}

/* No BLAS is loaded here, so the profile is taken to be for the one that the job will use. */
static void apply_profile(const struct question *question, const struct call_problem *problem,
                          struct conditions *conditions)
{
    const struct profile *profile = tuning_profile();
    struct blas_identity blas =
        profile ? profile->blas
                : (struct blas_identity){"OpenBLAS", .threads = blas_expected_threads()};
    if (question->threads != UNBOUNDED)
        blas.threads = (uint32_t)min_u64(question->threads, UINT32_MAX);
    const struct tuning_query query = {
        .blas = &blas,
        .operation = problem->operation == OPERATION_GEMM ? "gemm" : "",
        .type = problem->type,
        .layout = {"NT"[problem->transposes_a], "NT"[problem->transposes_b]},
        .rows = problem->m,
        .inner = problem->k,
        .columns = problem->n};
    const struct tuning tuning = tuning_for(&query);
    conditions->blas = blas_cost_for(&blas, tuning.workspace_bytes_per_thread, problem->m);
    conditions->profile_columns = tuning.preferred_columns;
    conditions->inputs.profile_workspace_bytes = tuning.preferred_workspace_bytes;
    conditions->data_room_bytes =
        bound_less(conditions->data_room_bytes, placement_data_kept_bytes(blas.threads));
}

/* That of the fastest spill folder, which is the one that the shim would choose. */
static bool measured_disk(struct disk_rates *rates)
{
    static struct folders folders;
    folders_find(settings()->dirs, &folders);
    uint64_t best = 0;
    for (const struct folder *folder = folders.list; folder < folders.list + folders.count;
         folder++) {
        const struct profile_disk *disk = folder->unusable ? NULL : tuning_disk(folder->path);
        if (disk && tuning_disk_bandwidth(folder->path) > best) {
            best = tuning_disk_bandwidth(folder->path);
            *rates = (struct disk_rates){(double)disk->read_bytes_per_second,
                                         (double)disk->write_bytes_per_second};
        }
    }
    return best > 0;
}

static void predict_time(const struct question *question, struct planned_call *call)
{
    const struct profile *profile = tuning_profile();
    double flops_per_second = 1e9 * (double)question->gflops;
    if (question->gflops == UNBOUNDED && !profile)
        return;
    if (question->gflops == UNBOUNDED)
        flops_per_second = (double)profile->flops_per_second;
    struct disk_rates disk = {ASSUMED_DISK_BYTES_PER_SECOND, ASSUMED_DISK_BYTES_PER_SECOND};
    const double given = (double)question->disk_bytes_per_second;
    if (question->disk_bytes_per_second != UNBOUNDED)
        disk = (struct disk_rates){given, given};
    else
        call->disk_is_assumed = !measured_disk(&disk);
    call->seconds_in_memory = predict_seconds_in_memory(&call->problem, flops_per_second);
    call->seconds = predict_seconds(&call->forecast, call->seconds_in_memory, disk);
}

static void plan_call(const struct question *question, struct conditions *conditions,
                      struct planned_call *call)
{
    apply_profile(question, &call->problem, conditions);
    call->forecast = forecast_call(&call->problem, conditions);
    uint64_t peak_bytes = add_u64(conditions->inputs.held_bytes, conditions->inputs.promised_bytes);
    for (size_t i = 0; i < call->forecast.operand_count; i++)
        peak_bytes = add_u64(peak_bytes, call->forecast.operands[i].bytes);
    if (peak_bytes > INT64_MAX)
        usage_error(question->usage, "these matrices are larger than a process can address.");
    call->limit_to_fit_bytes = placement_limit_to_fit(conditions->inputs.guard, peak_bytes);
    predict_time(question, call);
}

static void answer(const struct question *question, char **words, int count)
{
    struct snapshot snapshot;
    struct planned_call call = {0};
    struct width_plan width;
    struct conditions conditions = read_conditions(question, count > 0, &snapshot);
    struct plan_findings findings = {.budget = budget_plan(&conditions.inputs),
                                     .snapshot =
                                         question->headroom_bytes == UNBOUNDED ? &snapshot : NULL};
    const struct width_request request = {
        .estimate = {.fixed_bytes = question->fixed_bytes,
                     .result_bytes_per_column = question->per_column_bytes},
        .columns_left = question->columns,
        .block_columns = conditions.block_columns};
    if (count > 0) {
        read_call(question, words, count, &call);
        plan_call(question, &conditions, &call);
        findings.call = &call;
        findings.width = &call.forecast.plan;
    } else if (question->columns != UNBOUNDED && width_plan(&findings.budget, &request, &width)) {
        findings.width = &width;
    }
    findings.data_room_bytes = conditions.data_room_bytes;
    (question->json ? plan_print_json : plan_print_text)(&findings);
    if (findings.width && findings.width->policy_shortfall_bytes > 0) {
        struct text warning = {.length = 0};
        describe_shortfall(&warning, count > 0 ? call.routine : "this plan", findings.width);
        fflush(stdout);
        message("%s", warning.bytes);
    }
}

int command_plan(int argc, char **argv)
{
    struct question question = {.headroom_bytes = UNBOUNDED,
                                .held_bytes = UNBOUNDED,
                                .per_column_bytes = UNBOUNDED,
                                .columns = UNBOUNDED,
                                .threads = UNBOUNDED,
                                .gflops = UNBOUNDED,
                                .disk_bytes_per_second = UNBOUNDED};
    const struct flag flags[] = {
        {"json", NULL, "Print JSON", .given = &question.json},
        {"headroom", "SIZE", "Take this as the system's available memory, and read no limits",
         .size_bytes = &question.headroom_bytes},
        {"held", "SIZE",
         "Memory that the process holds already (default: 12M with a routine, else 0)",
         .size_bytes = &question.held_bytes},
        {"promised", "SIZE", "Heap granted but not yet touched (default: 0)",
         .size_bytes = &question.promised_bytes},
        {"fixed", "SIZE", "A block's fixed cost (default: 0)", .size_bytes = &question.fixed_bytes,
         .given = &question.has_fixed},
        {"per-column", "SIZE", "A block's cost for each column",
         .size_bytes = &question.per_column_bytes},
        {"columns", "COUNT", "The columns to cut into blocks", .count = &question.columns},
        {"transpose", "XY", "For gemm: N, T or C for each of A and B (default: NN)",
         .text = &question.transposes},
        {"accumulate", NULL, "For gemm: beta is not 0, so C is read too",
         .given = &question.accumulates},
        {"threads", "COUNT", "BLAS threads (default: the profile's, else as OpenBLAS would choose)",
         .count = &question.threads},
        {"gflops", "COUNT", "The speed of dgemm in memory (default: the profile's)",
         .count = &question.gflops},
        {"disk-rate", "SIZE", "Bytes that the disk moves a second (default: the profile's)",
         .size_bytes = &question.disk_bytes_per_second},
        {0}};
    const struct usage usage = {
        "plan", "[ROUTINE SIZE...]",
        "Shows the memory budget here and now; or how wide a block can be; or where a call's "
        "matrices would live, with its blocks, disk traffic and time.\n\n"
        "  spillway plan\n"
        "  spillway plan --headroom 16G --fixed 4M --per-column 1M --columns 100000\n"
        "  spillway plan dgemm 8000 8000 8000 --limit 384M\n\n"
        "The routines, each with s, d, c or z in front:\n\n"
        "  gemm M N K\n"
        "  getrf, potrf ORDER\n"
        "  getrs, gesv, potrs, posv ORDER [RIGHT_HAND_SIDES]",
        flags, .takes_options = true};
    question.usage = &usage;
    const int count = flags_parse(&usage, argc, argv);
    check_flags(&question, count > 0);
    tuning_load();
    answer(&question, argv + 1, count);
    return EXIT_SUCCESS;
}
