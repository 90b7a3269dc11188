#include "shim/system/blas_probe.h"

#include "config/variables.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SET_TEXT(field, text) ((void)snprintf(field, sizeof(field), "%s", text))

static void *find(void *handle, struct spelling spelling, const char *name)
{
    char spelled[96];
    (void)snprintf(spelled, sizeof spelled, "%s%s%s", spelling.prefix, name, spelling.suffix);
    return dlsym(handle, spelled);
}

/*
 * A length whose low half is 3 and whose whole is negative: a library with 32-bit integers finds
 * the largest of three numbers, and one with 64-bit integers finds nothing.
 */
static uint32_t probe_integer_bytes(void *handle, struct spelling spelling)
{
    int32_t (*const isamax)(const int64_t *, const float *, const int64_t *) =
        find(handle, spelling, "isamax_");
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

static void probe_openblas(void *handle, struct spelling spelling, struct blas_probe *probe)
{
    static const char *const layers[] = {"serial", "pthread", "openmp"};
    const char *(*const config)(void) = find(handle, spelling, "openblas_get_config");
    const char *(*const core)(void) = find(handle, spelling, "openblas_get_corename");
    int (*const parallel)(void) = find(handle, spelling, "openblas_get_parallel");
    if (!config || !core || !parallel)
        return;
    struct blas_identity *identity = &probe->identity;
    SET_TEXT(identity->implementation, "OpenBLAS");
    (void)sscanf(config(), "OpenBLAS %23s", identity->version);
    SET_TEXT(identity->architecture, core());
    const unsigned layer = (unsigned)parallel();
    if (layer < sizeof layers / sizeof *layers)
        SET_TEXT(identity->threading, layers[layer]);
    probe->count_threads = find(handle, spelling, "openblas_get_num_threads");
}

static void probe_blis(void *handle, struct blas_probe *probe)
{
    const char *(*const version)(void) = dlsym(handle, "bli_info_get_version_str");
    if (!version)
        return;
    SET_TEXT(probe->identity.implementation, "BLIS");
    SET_TEXT(probe->identity.version, version());
    probe->count_threads = dlsym(handle, "bli_thread_get_num_threads");
}

static void probe_mkl(void *handle, struct blas_probe *probe)
{
    void (*const describe)(char *, int) = dlsym(handle, "MKL_Get_Version_String");
    if (!describe)
        return;
    char description[256] = "";
    describe(description, sizeof description - 1);
    const char *version = strstr(description, "Version ");
    SET_TEXT(probe->identity.implementation, "MKL");
    if (version)
        (void)sscanf(version, "Version %23s", probe->identity.version);
    probe->count_threads = dlsym(handle, "MKL_Get_Max_Threads");
}

struct blas_probe blas_probe(void *handle, struct spelling spelling)
{
    struct blas_probe probe = {.identity = {.implementation = "generic", .threading = "unknown"}};
    probe.identity.integer_bytes = probe_integer_bytes(handle, spelling);
    probe_openblas(handle, spelling, &probe);
    probe_blis(handle, &probe);
    probe_mkl(handle, &probe);
    const int threads = probe.count_threads ? probe.count_threads() : 1;
    probe.identity.threads = threads > 0 ? (uint32_t)threads : 1;
    (void)dlerror(); /* our failed look-ups are not the program's to find */
    return probe;
}

uint32_t blas_expected_threads(void)
{
    static const char *const names[] = {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS",
                                        "OMP_NUM_THREADS"};
    cpu_set_t allowed;
    const long cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = variable_get(names[i]);
        const long asked = value ? strtol(value, NULL, 10) : 0;
        if (asked > 0)
            return (uint32_t)(asked < cores ? asked : cores);
    }
    return (uint32_t)cores;
}
