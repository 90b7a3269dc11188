#include "shim/loader/internal.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SET_TEXT(field, text) ((void)snprintf(field, sizeof(field), "%s", text))

enum { MOST_THREADS = 4096, BACKEND_NAMES = 2 };

/* False if the library is not this vendor's. Otherwise it fills in all but the name. */
typedef bool vendor_probe(struct definition library, struct spelling spelling,
                          struct blas_probe *probe);

/* A property that a vendor lacks is left out. `has_aliases` needs a `mark`. */
struct vendor {
    const char *name; /* in records and profiles */
    vendor_probe *probe;
    struct blas_packing packing;
    const char
        *backend_names[BACKEND_NAMES]; /* parts of the names that sites give it as a back end */
    const char *mark;                  /* a symbol that only its own object defines */
    const char *inner_mark;            /* one that its separate libblas and liblapack refer to */
    const char *integer_chooser, *xerbla_setter;
    /* Part of its file's name, if it maps a buffer for each thread late and waits until it can. */
    const char *late_buffer_file;
    const char *library;   /* to suggest for the option `blas` */
    unsigned advice_rank;  /* of `library`: from 1, with no gaps */
    bool packs_as_backend; /* the identity's architecture names that back end */
    bool mark_is_spelled;
    bool has_aliases;
};

static vendor_probe probe_blastrampoline, probe_flexiblas, probe_mkl, probe_openblas, probe_blis;

/* In the order of probing. One that may load another comes before it, and the last takes all. */
static const struct vendor vendors[] = {
    {.probe = probe_blastrampoline, .mark = "lbt_get_config"},
    {"FlexiBLAS", probe_flexiblas, .packs_as_backend = true, .mark = "flexiblas_get_version",
     .library = "libflexiblas.so.3", .advice_rank = 2},
    {"MKL", probe_mkl, .mark = "MKL_Get_Version_String", .has_aliases = true,
     .integer_chooser = "MKL_Set_Interface_Layer", .xerbla_setter = "mkl_set_xerbla",
     .library = "libmkl_rt.so", .advice_rank = 3},
    {"OpenBLAS", probe_openblas, .packing = {.depth = 384, .bytes_per_thread = 128 * MIB},
     .mark = "openblas_get_config", .mark_is_spelled = true, .inner_mark = "blas_memory_alloc",
     .late_buffer_file = "openblas", .library = "libopenblas.so.0", .advice_rank = 1},
    {"BLIS", probe_blis, .packing = {.depth = 256, .length_per_thread = 4080},
     .backend_names = {"blis", "aocl"}},
    {"generic", .backend_names = {"netlib"}, .library = "liblapack.so.3", .advice_rank = 4},
};

#define VENDORS_END (vendors + sizeof vendors / sizeof *vendors)
#define USUAL_NAME "OpenBLAS"

static void *find(struct definition library, const char *name)
{
    return scope_find_near(library, name).address;
}

/* 0 unless the variable holds a positive number. */
static uint32_t count_in(const char *name)
{
    const char *value = variable_get(name);
    const long count = value ? strtol(value, NULL, 10) : 0;
    return count > 0 ? (uint32_t)min_u64((uint64_t)count, MOST_THREADS) : 0;
}

/* As the usual vendor counts them. */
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
static bool probe_flexiblas(struct definition library, struct spelling spelling,
                            struct blas_probe *probe)
{
    (void)spelling;
    void (*const version)(int *, int *, int *) = find(library, "flexiblas_get_version");
    if (!version)
        return false;
    int parts[3] = {0};
    version(&parts[0], &parts[1], &parts[2]);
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
    const char *(*const config)(void) =
        find_spelled(scope_find_near, library, spelling, "openblas_get_config");
    const char *(*const core)(void) =
        find_spelled(scope_find_near, library, spelling, "openblas_get_corename");
    int (*const parallel)(void) =
        find_spelled(scope_find_near, library, spelling, "openblas_get_parallel");
    if (!config || !core || !parallel)
        return false;
    struct blas_identity *identity = &probe->identity;
    (void)sscanf(config(), "OpenBLAS %23s", identity->version);
    SET_TEXT(identity->architecture, core());
    const unsigned layer = (unsigned)parallel();
    if (layer < sizeof layers / sizeof *layers)
        SET_TEXT(identity->threading, layers[layer]);
    probe->count_threads =
        find_spelled(scope_find_near, library, spelling, "openblas_get_num_threads");
    return true;
}

static bool probe_mkl(struct definition library, struct spelling spelling, struct blas_probe *probe)
{
    (void)spelling;
    void (*const describe)(char *, int) = find(library, "MKL_Get_Version_String");
    if (!describe)
        return false;
    char description[256] = "";
    describe(description, sizeof description - 1);
    const char *version = strstr(description, "Version ");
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
static bool probe_blis(struct definition library, struct spelling spelling,
                       struct blas_probe *probe)
{
    (void)spelling;
    const char *(*const version)(void) = find(library, "bli_info_get_version_str");
    if (!version && !(scope_refers_to(library.address, "pthread_once") &&
                      scope_has_text(library.address, "libblis: Aborting.")))
        return false;
    struct blas_identity *identity = &probe->identity;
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

static void probe_among(const struct vendor *vendor, struct definition library,
                        struct spelling spelling, struct blas_probe *probe)
{
    while (vendor->probe && !vendor->probe(library, spelling, probe))
        vendor++;
    if (vendor->name)
        SET_TEXT(probe->identity.implementation, vendor->name);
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
    probe_among(&vendors[1],
                (struct definition){.address = back_end_of("dgemm_", bits, PLAIN_RETURN_VALUES)},
                spelling, probe);
    probe->count_threads = find(library, "lbt_get_num_threads");
    probe->name_backend = NULL;
    return true;
}

struct blas_probe blas_probe(struct definition library, struct spelling spelling)
{
    struct blas_probe probe = {.identity = {.threading = "unknown"}, .usual_threads = 1};
    probe.identity.integer_bytes = blas_integer_bytes(library, spelling);
    probe_among(vendors, library, spelling, &probe);
    probe.identity = blas_identity_now(&probe);
    return probe;
}

static const struct vendor *vendor_named(const char *name)
{
    const struct vendor *vendor = vendors;
    while (vendor->probe && !(vendor->name && strcmp(vendor->name, name) == 0))
        vendor++;
    return vendor;
}

/* A site names its back ends as it likes. An unknown one is the usual vendor, which packs most. */
static const struct vendor *backend_named(const char *name)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++)
        for (size_t i = 0; i < BACKEND_NAMES && vendor->backend_names[i]; i++)
            if (strcasestr(name, vendor->backend_names[i]))
                return vendor;
    return vendor_named(USUAL_NAME);
}

struct blas_packing blas_packing_of(const struct blas_identity *blas)
{
    const struct vendor *vendor = vendor_named(blas->implementation);
    return (vendor->packs_as_backend ? backend_named(blas->architecture) : vendor)->packing;
}

bool blas_names_itself(struct definition library, struct spelling spelling)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++)
        if (vendor->mark &&
            find_spelled(scope_find_beside, library,
                         vendor->mark_is_spelled ? spelling : spellings[0], vendor->mark))
            return true;
    return false;
}

bool blas_is_optimised(struct definition library, struct spelling spelling)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++)
        if (vendor->inner_mark && scope_refers_to(library.address, vendor->inner_mark))
            return true;
    return blas_names_itself(library, spelling);
}

bool blas_has_aliases(const void *address)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++)
        if (vendor->has_aliases && scope_defines(address, vendor->mark))
            return true;
    return false;
}

bool blas_chooses_integers(const void *address)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++)
        if (vendor->integer_chooser && scope_defines(address, vendor->integer_chooser))
            return true;
    return false;
}

void blas_tell_of_xerbla(struct definition (*look)(const char *name), void *handler)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++) {
        void (*const set)(void *handler) =
            vendor->xerbla_setter ? look(vendor->xerbla_setter).address : NULL;
        if (set && !scope_defines(handler, vendor->xerbla_setter))
            set(handler);
    }
}

uint32_t blas_late_buffers(void)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++)
        if (vendor->late_buffer_file && loader_has_object(vendor->late_buffer_file))
            return blas_expected_threads();
    return 0;
}

struct blas_identity blas_usual_identity(uint32_t threads)
{
    return (struct blas_identity){USUAL_NAME, .threads = threads};
}

const char *blas_advised_library(unsigned rank)
{
    for (const struct vendor *vendor = vendors; vendor < VENDORS_END; vendor++)
        if (vendor->advice_rank == rank)
            return vendor->library;
    return NULL;
}
