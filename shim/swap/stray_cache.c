#include "shim/swap/stray_cache.h"

#include "planner/bytes.h"
#include "planner/paging.h"
#include "shim/os/kernel_file.h"
#include "shim/os/raw.h"
#include "shim/pause/helper.h"
#include "shim/swap/frozen.h"
#include "shim/swap/shared_state.h"
#include "shim/swap/swapped.h"

#include <fcntl.h>

static struct strays {
    long io_fd;
    struct helper_list probation; /* joined spans */
    /* These date from the last drop. */
    uint64_t read_bytes;
    uint64_t dropped_ns;
    int64_t mapped_since_bytes;
} strays;

void stray_cache_prepare(void)
{
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/", (uint64_t)helper_program());
    kernel_path_append(path, "/io");
    strays = (struct strays){.io_fd = RAW(SYS_openat, AT_FDCWD, path, O_RDONLY)};
}

void stray_cache_note_mapped(int64_t bytes)
{
    strays.mapped_since_bytes += bytes;
}

uint64_t disk_read_bytes(void)
{
    char text[256] = "";
    RAW(SYS_pread64, strays.io_fd, text, sizeof text - 1, 0);
    uint64_t bytes = UNBOUNDED;
    kernel_text_fields(text, (const struct kernel_field[]){{"read_bytes", &bytes}, {0}});
    return bytes;
}

void stray_cache_drop(struct swap_extent extent, uint64_t bytes)
{
    const struct keyed *kept = strays.probation.items;
    struct keyed rest = swap_span_of(extent, bytes);
    for (size_t i = spans_first_after(&strays.probation, rest.key);
         i < strays.probation.count && kept[i].key < rest.value; rest.key = kept[i++].value)
        swap_span_drop_cache((struct keyed){rest.key, kept[i].key});
    swap_span_drop_cache(rest);
}

void stray_cache_put_on_probation(struct swap_extent extent, uint64_t bytes)
{
    const struct keyed span = swap_span_of(extent, bytes);
    if (helper_list_add(&strays.probation, &span, sizeof span))
        spans_join(&strays.probation);
}

void stray_cache_end_probation(void)
{
    for (size_t i = 0; i < strays.probation.count; i++)
        swap_span_drop_cache(((const struct keyed *)strays.probation.items)[i]);
    strays.probation.count = 0;
}

/* They come to what was read, less what was mapped. Forked children's reads are not counted. */
void stray_cache_trim(uint64_t most_bytes)
{
    if (swap_state.disk_used_bytes == 0)
        return;
    const uint64_t now_ns = raw_now_ns();
    const uint64_t read_bytes = disk_read_bytes();
    const bool is_counted = read_bytes != UNBOUNDED && !swap_state.has_forked;
    const int64_t bytes = (int64_t)(read_bytes - strays.read_bytes) - strays.mapped_since_bytes;
    if (is_counted ? bytes <= (int64_t)most_bytes : now_ns <= strays.dropped_ns + BLIND_DROP_NS)
        return;
    for (int file = 0; file < SWAP_FILES_MOST; file++)
        stray_cache_drop((struct swap_extent){file, 0}, UNBOUNDED);
    strays.read_bytes = read_bytes;
    strays.dropped_ns = now_ns;
    strays.mapped_since_bytes = 0;
}
