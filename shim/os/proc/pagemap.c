#include "shim/os/proc/proc.h"

#include "shim/os/os.h"

#include <fcntl.h>
#include <stdatomic.h>

#define PAGE_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

/* Opened on the program's own thread, where that can't get in its way. Our threads borrow it. */
static const struct descriptor *_Atomic first_pages;

struct pagemap pagemap_open(void)
{
    return (struct pagemap){
        .totals = descriptor_keep(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)),
        .pages = descriptor_keep(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC))};
}

struct resident resident_in_statm(const char *text)
{
    const uint64_t total_pages = kernel_number_after(text, 1);
    const uint64_t file_pages = kernel_number_after(text, 2);
    if (total_pages == UNBOUNDED || file_pages == UNBOUNDED)
        return (struct resident){0};
    return (struct resident){total_pages * page_bytes(), file_pages * page_bytes()};
}

bool pagemap_read_totals(struct pagemap *pagemap, struct resident *resident)
{
    char line[160];
    uint64_t entry = 0;
    if (!pagemap->totals.open &&
        descriptor_read(&pagemap->pages, "/proc/self/pagemap", &entry, sizeof entry, 0) > 0)
        first_pages = &pagemap->pages;
    const ssize_t length =
        descriptor_read(&pagemap->totals, "/proc/self/statm", line, sizeof line - 1, 0);
    if (length <= 0)
        return false;
    line[length] = '\0';
    *resident = resident_in_statm(line);
    return resident->total_bytes > 0;
}

bool pagemap_read(struct pagemap *pagemap, const void *start, size_t pages, unsigned char *present)
{
    const int first = pagemap->pages.open || !first_pages ? -1 : descriptor_get(first_pages);
    uint64_t entries[PAGEMAP_MOST_PAGES];
    const size_t bytes = pages * sizeof *entries;
    const off_t offset = (off_t)((uintptr_t)start / page_bytes() * sizeof *entries);
    if (pages > PAGEMAP_MOST_PAGES)
        return false;
    const ssize_t length =
        first >= 0 ? pread(first, entries, bytes, offset)
                   : descriptor_read(&pagemap->pages, "/proc/self/pagemap", entries, bytes, offset);
    if (length != (ssize_t)bytes)
        return false;
    for (size_t page = 0; page < pages; page++)
        present[page] = (entries[page] & PAGE_PRESENT_OR_SWAPPED) != 0;
    return true;
}

void pagemap_close(struct pagemap *pagemap)
{
    descriptor_close(&pagemap->totals);
    descriptor_close(&pagemap->pages);
}
