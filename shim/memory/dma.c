#include "shim/memory/dma.h"

#include "shim/memory/budget.h"
#include "shim/system/loader.h"
#include "shim/system/message.h"

#include <sys/mman.h>

static const char *const libraries[] = {
    "libibverbs", "libuct",  "libucp",      "libfabric",        "libpsm2",
    "libcxi",     "libcuda", "libamdhip64", "libhsa-runtime64", "libze_loader",
};

static atomic_bool is_possible;
static _Atomic uint64_t loads_searched;
/* Volatile, since libc declares that madvise() never calls back into this file. */
static _Thread_local const void *volatile announced;

static void conclude(const char *subject, const char *evidence)
{
    if (atomic_exchange(&is_possible, true))
        return;
    message("memory has spilled and %s %s, so a network card or GPU may try to use spilled memory "
            "directly. That memory can't be evicted, and Linux 6.5 and later refuse it.\n"
            "  Fix: make MPI copy its messages. For UCX set UCX_RNDV_THRESH=inf and "
            "UCX_ZCOPY_THRESH=inf; for libfabric FI_PROVIDER=tcp; or for Open MPI OMPI_MCA_pml=ob1 "
            "and OMPI_MCA_btl=self,vader,tcp.",
            subject, evidence);
}

static void search_new_libraries(void)
{
    const uint64_t loads = loader_loads();
    if (loads == loads_searched)
        return;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries && !is_possible; i++)
        if (loader_has_object(libraries[i]))
            conclude(libraries[i], "is loaded");
    loads_searched = loads;
}

bool dma_is_possible(void)
{
    if (!is_possible)
        search_new_libraries();
    if (!is_possible && budget_saw_pinned_pages())
        conclude("the process", "has pinned pages");
    return is_possible;
}

/* By the public name, which is where the libraries listen. */
void dma_announce_free(char *start, size_t bytes)
{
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
