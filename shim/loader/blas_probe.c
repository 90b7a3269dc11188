#include "shim/loader/blas_probe.h"

#include "planner/bytes.h"
#include "shim/os/variables.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SET_TEXT(field, text) ((void)snprintf(field, sizeof(field), "%s", text))

enum { MOST_THREADS = 4096 };

const struct spelling spellings[SPELLING_COUNT] = {
    {"", ""}, {"", "64_"}, {"scipy_", ""}, {"scipy_", "64_"}};

typedef struct definition finder(struct definition near, const char *name);

static void *find_with(finder *look, struct definition library, struct spelling spelling,
                       const char *name)
{
    char spelled[96];
    (void)snprintf(spelled, sizeof spelled, "%s%s%s", spelling.prefix, name, spelling.suffix);
    return look(library, spelled).address;
}

static void *find_spelled(struct definition library, struct spelling spelling, const char *name)
{
    return find_with(scope_find_near, library, spelling, name);
}

static void *find(struct definition library, const char *name)
{
    return scope_find_near(library, name).address;
}

/*
 * A length whose low half is 3 and whose whole is negative: a library with 32-bit integers finds
 * the largest of three numbers, and one with 64-bit integers finds nothing.
 */
static uint32_t width_of_isamax(int32_t (*isamax)(const int64_t *, const float *, const int64_t *))
{
    const float numbers[] = {1, 2, 1};
    const int64_t step = 1;
    const int64_t length = 3;
    const int64_t ambiguous = length - (INT64_C(1) << 32);
    if (!isamax || isamax(&length, numbers, &step) != 2)
        return 0;
    const int32_t found = isamax(&ambiguous, numbers, &step);
    if (found == 2)
        return sizeof(int32_t);
    return found == 0 ? sizeof(int64_t) : 0;
}

/* LAPACK writes its version over the low half of each number, or over the whole. */
static uint32_t width_of_ilaver(void (*ilaver)(int64_t *, int64_t *, int64_t *))
{
    int64_t version[] = {-1, -1, -1};
    if (ilaver)
        ilaver(&version[0], &version[1], &version[2]);
    if (version[0] == -1)
        return 0;
    return version[0] < 0 ? sizeof(int32_t) : sizeof(int64_t);
}

uint32_t blas_own_integer_bytes(struct definition library, struct spelling spelling)
{
    const uint32_t bytes =
        width_of_isamax(find_with(scope_find_beside, library, spelling, "isamax_"));
    return bytes ? bytes
                 : width_of_ilaver(find_with(scope_find_beside, library, spelling, "ilaver_"));
}

uint32_t blas_integer_bytes(struct definition library, struct spelling spelling)
{
    const uint32_t bytes = blas_own_integer_bytes(library, spelling);
    return bytes ? bytes : width_of_isamax(find_spelled(library, spelling, "isamax_"));
}

bool blas_names_itself(struct definition library, struct spelling spelling)
{
    static const char *const marks[] = {"flexiblas_get_version", "MKL_Get_Version_String",
                                        "lbt_get_config"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (scope_find_beside(library, marks[i]).address)
            return true;
    return find_with(scope_find_beside, library, spelling, "openblas_get_config") != NULL;
}

/* 0 unless the variable holds a positive number. */
static uint32_t count_in(const char *name)
{
    const char *value = variable_get(name);
    const long count = value ? strtol(value, NULL, 10) : 0;
    return count > 0 ? (uint32_t)min_u64((uint64_t)count, MOST_THREADS) : 0;
}

/* Counts for single loops come before a total, and BLIS starts no threads unless it is asked. */
static uint32_t blis_expected_threads(void)
{
    static const char *const loops[] = {"BLIS_JC_NT", "BLIS_PC_NT", "BLIS_IC_NT", "BLIS_JR_NT",
                                        "BLIS_IR_NT"};
    static const char *const totals[] = {"BLIS_NUM_THREADS", "BLIS_NT", "OMP_NUM_THREADS"};
    uint64_t threads = 0;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (count_in(loops[i]))
            threads = max_u64(threads, 1) * count_in(loops[i]);
    for (size_t i = 0; !threads && i < sizeof totals / sizeof *totals; i++)
        threads = count_in(totals[i]);
    return (uint32_t)min_u64(max_u64(threads, 1), MOST_THREADS);
}

/* It passes calls to a back end, which a program can change, and answers for its threads. */
static bool probe_flexiblas(struct definition library, struct blas_probe *probe)
{
    void (*const version)(int *, int *, int *) = find(library, "flexiblas_get_version");
    if (!version)
        return false;
    int parts[3] = {0};
    version(&parts[0], &parts[1], &parts[2]);
    SET_TEXT(probe->identity.implementation, "FlexiBLAS");
    (void)snprintf(probe->identity.version, sizeof probe->identity.version, "%hu.%hu.%hu",
                   (unsigned short)parts[0], (unsigned short)parts[1], (unsigned short)parts[2]);
    probe->count_threads = find(library, "flexiblas_get_num_threads");
    probe->name_backend = find(library, "flexiblas_current_backend");
    probe->usual_threads = blis_expected_threads(); /* the one back end that may give no count */
    return true;
}

static bool probe_openblas(struct definition library, struct spelling spelling,
                           struct blas_probe *probe)
{
    static const char *const layers[] = {"serial", "pthread", "openmp"};
    const char *(*const config)(void) = find_spelled(library, spelling, "openblas_get_config");
    const char *(*const core)(void) = find_spelled(library, spelling, "openblas_get_corename");
    int (*const parallel)(void) = find_spelled(library, spelling, "openblas_get_parallel");
    if (!config || !core || !parallel)
        return false;
    struct blas_identity *identity = &probe->identity;
    SET_TEXT(identity->implementation, "OpenBLAS");
    (void)sscanf(config(), "OpenBLAS %23s", identity->version);
    SET_TEXT(identity->architecture, core());
    const unsigned layer = (unsigned)parallel();
    if (layer < sizeof layers / sizeof *layers)
        SET_TEXT(identity->threading, layers[layer]);
    probe->count_threads = find_spelled(library, spelling, "openblas_get_num_threads");
    return true;
}

static bool probe_mkl(struct definition library, struct blas_probe *probe)
{
    void (*const describe)(char *, int) = find(library, "MKL_Get_Version_String");
    if (!describe)
        return false;
    char description[256] = "";
    describe(description, sizeof description - 1);
    const char *version = strstr(description, "Version ");
    SET_TEXT(probe->identity.implementation, "MKL");
    if (version)
        (void)sscanf(version, "Version %23s", probe->identity.version);
    probe->count_threads = find(library, "MKL_Get_Max_Threads");
    return true;
}

static const char *blis_threading(const void *library)
{
    if (scope_refers_to(library, "omp_get_thread_num"))
        return "openmp";
    return scope_refers_to(library, "pthread_create") ? "pthread" : "serial";
}

/* Built as a libblas.so.3, it hides its own names. It is then known by its error messages. */
static bool probe_blis(struct definition library, struct blas_probe *probe)
{
    const char *(*const version)(void) = find(library, "bli_info_get_version_str");
    if (!version && !(scope_refers_to(library.address, "pthread_once") &&
                      scope_has_text(library.address, "libblis: Aborting.")))
        return false;
    struct blas_identity *identity = &probe->identity;
    SET_TEXT(identity->implementation, "BLIS");
    SET_TEXT(identity->threading, blis_threading(version ? (void *)version : library.address));
    if (strcmp(identity->threading, "serial") != 0)
        probe->usual_threads = blis_expected_threads();
    if (!version)
        return true;
    SET_TEXT(identity->version, version());
    int (*const architecture)(void) = find(library, "bli_arch_query_id");
    const char *(*const name_of)(int) = find(library, "bli_arch_string");
    if (architecture && name_of)
        SET_TEXT(identity->architecture, name_of(architecture()));
    probe->count_threads = find(library, "bli_thread_get_num_threads");
    return true;
}

static void probe_library(struct definition library, struct spelling spelling,
                          struct blas_probe *probe)
{
    if (!probe_flexiblas(library, probe) && !probe_mkl(library, probe) &&
        !probe_openblas(library, spelling, probe) && !probe_blis(library, probe))
        SET_TEXT(probe->identity.implementation, "generic");
}

/* It is named for its back end, but answers for the threads itself, since that may be unloaded. */
static bool probe_blastrampoline(struct definition library, struct spelling spelling,
                                 struct blas_probe *probe)
{
    enum { PLAIN_RETURN_VALUES = 0 };
    void *(*const back_end_of)(const char *name, int32_t integer_bits, int32_t return_values) =
        scope_find_beside(library, "lbt_get_forward").address;
    if (!back_end_of || probe->identity.integer_bytes == 0)
        return false;
    const int32_t bits = (int32_t)probe->identity.integer_bytes * 8;
    probe_library((struct definition){.address = back_end_of("dgemm_", bits, PLAIN_RETURN_VALUES)},
                  spelling, probe);
    probe->count_threads = find(library, "lbt_get_num_threads");
    probe->name_backend = NULL;
    return true;
}

struct blas_probe blas_probe(struct definition library, struct spelling spelling)
{
    struct blas_probe probe = {.identity = {.threading = "unknown"}, .usual_threads = 1};
    probe.identity.integer_bytes = blas_integer_bytes(library, spelling);
    if (!probe_blastrampoline(library, spelling, &probe))
        probe_library(library, spelling, &probe);
    probe.identity = blas_identity_now(&probe);
    return probe;
}

struct blas_identity blas_identity_now(const struct blas_probe *probe)
{
    struct blas_identity identity = probe->identity;
    const int threads = probe->count_threads ? probe->count_threads() : 0;
    identity.threads = threads > 0 ? (uint32_t)threads : probe->usual_threads;
    if (probe->name_backend) {
        char name[256] = ""; /* it may be a library's path */
        probe->name_backend(name, sizeof name - 1);
        const char *slash = strrchr(name, '/');
        memset(identity.architecture, 0, sizeof identity.architecture);
        (void)snprintf(identity.architecture, sizeof identity.architecture, "%.23s",
                       slash ? slash + 1 : name);
    }
    return identity;
}

uint32_t blas_expected_threads(void)
{
    static const char *const names[] = {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS",
                                        "OMP_NUM_THREADS"};
    cpu_set_t allowed;
    const long cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const long asked = count_in(names[i]);
        if (asked > 0)
            return (uint32_t)(asked < cores ? asked : cores);
    }
    return (uint32_t)cores;
}
