#include "shim/swap/stray_cache.h"

#include "planner/bytes.h"
#include "planner/durations.h"
#include "shim/os/kernel_file.h"
#include "shim/os/raw.h"
#include "shim/pause/helper.h"
#include "shim/swap/shared_state.h"
#include "shim/swap/swap_files.h"

#include <fcntl.h>

/* How often they are dropped when they can't be counted. */
#define BLIND_DROP_NS (25 * MILLISECOND_NS)

static struct strays {
    long io_fd;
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
    swap_files_drop_cache();
    strays = (struct strays){.io_fd = strays.io_fd, .read_bytes = read_bytes, .dropped_ns = now_ns};
}
