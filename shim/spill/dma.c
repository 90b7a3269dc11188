#include "shim/spill/spill.h"

#include "shim/budget/budget.h"

#include <string.h>
#include <sys/mman.h>

/* We hear of a dlopen() before it loads anything, so a search this soon may come too early. */
#define LOADING_NS (100 * MILLISECOND_NS)
/* Searches that nothing calls for come this far apart, or take this part of the time. */
#define REST_NS SECOND_NS
#define REST_PER_LOOK 1000

/* How the file names start: of the libraries, and of the devices that they map once in use. */
static const char *const libraries[] = {
    "libibverbs", "libuct",      "libucp",           "libfabric",    "libpsm2", "libcxi",
    "libcuda",    "libamdhip64", "libhsa-runtime64", "libze_loader", NULL};
static const char *const devices[] = {"uverbs", "hfi1_",   "cxi", "nvidia-uvm",
                                      "kfd",    "renderD", NULL};

static atomic_bool was_found;
static atomic_bool has_warned;
static atomic_bool has_fixed_buffers;
static _Atomic uint64_t opened_ns = 1; /* when the program last asked for a library */
static _Atomic uint64_t searched_ns;   /* when the last complete search began */
/* Volatile, since libc declares that madvise() never calls back into this file. */
static _Thread_local const void *volatile announced;

static void conclude(const char *subject, const char *evidence)
{
    was_found = true;
    if (atomic_exchange(&has_warned, true))
        return;
    message("memory has spilled and %s %s, so a network card or GPU may try to use spilled memory "
            "directly. That memory can't be evicted, and Linux 6.5 and later refuse it.\n"
            "  Fix: make MPI copy its messages. For UCX set UCX_RNDV_THRESH=inf and "
            "UCX_ZCOPY_THRESH=inf; for libfabric FI_PROVIDER=tcp; or for Open MPI OMPI_MCA_pml=ob1 "
            "and OMPI_MCA_btl=self,vader,tcp.",
            subject, evidence);
}

static const char *name_in(const char *path, const char *const *names)
{
    const char *slash = strrchr(path, '/');
    for (; slash && *names; names++)
        if (strncmp(slash + 1, *names, strlen(*names)) == 0)
            return *names;
    return NULL;
}

/* A library may open its device at any time, so it is enough for caution, but not for a warning. */
static bool take_mapping(char *line, void *device)
{
    if (name_in(line, libraries))
        was_found = true;
    *(const char **)device = strstr(line, "/dev/") ? name_in(line, devices) : NULL;
    return *(const char **)device == NULL;
}

static void search(void)
{
    const uint64_t start_ns = clock_now_ns();
    const char *found = NULL;
    const bool is_complete =
        kernel_file_lines((struct kernel_file){"/proc/thread-self", "/maps"}, take_mapping, &found);
    if (found)
        conclude(found, "is in use");
    if (is_complete)
        searched_ns = start_ns;
}

void dma_expect_library(void)
{
    opened_ns = clock_now_ns();
}

void dma_expect_fixed_buffers(void)
{
    has_fixed_buffers = true;
}

void dma_look(void)
{
    if (!was_found && searched_ns < opened_ns + LOADING_NS)
        search();
    if (!budget_saw_pinned_pages())
        return;
    was_found = true;
    if (!has_fixed_buffers)
        conclude("the process", "has pinned pages");
}

void dma_look_now_and_then(void)
{
    static uint64_t next_ns;
    const uint64_t start_ns = clock_now_ns();
    if (!has_warned && start_ns >= next_ns) {
        search();
        next_ns = start_ns + max_u64(REST_NS, REST_PER_LOOK * (clock_now_ns() - start_ns));
    }
    dma_look();
}

bool dma_is_possible(void)
{
    return was_found || searched_ns < opened_ns;
}

/* By the public name, which is where the libraries listen. */
void dma_announce_free(char *start, size_t bytes)
{
    dma_look();
    if (!dma_is_possible())
        return;
    announced = start;
    madvise(start, bytes, MADV_DONTNEED);
    announced = NULL;
}

bool dma_is_announcing(const void *start)
{
    return start == announced;
}
