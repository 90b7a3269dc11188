#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* The spaces between the program's name and the number of its threads. */
enum { SPACES_BEFORE_COUNT = 18 };

_Thread_local bool has_just_forked;

static bool is_own_stat_file(int fd)
{
    struct stat given = {0};
    struct stat own = {0};
    return RAW(SYS_fstat, fd, &given) == 0 &&
           RAW(SYS_newfstatat, AT_FDCWD, "/proc/self/stat", &own) == 0 &&
           given.st_dev == own.st_dev && given.st_ino == own.st_ino;
}

void thread_count_correct(int fd, char *text, size_t bytes)
{
    has_just_forked = false;
    const unsigned ours = thread_started_count();
    if (ours == 0 || has_withdrawn() || !is_own_stat_file(fd))
        return;
    const char *end = text + bytes;
    char *first = memrchr(text, ')', bytes);
    for (int spaces = 0; first && spaces < SPACES_BEFORE_COUNT; spaces++)
        first = memchr(first + 1, ' ', (size_t)(end - first - 1));
    char *after = first ? memchr(first + 1, ' ', (size_t)(end - first - 1)) : NULL;
    if (!after)
        return;
    unsigned count = 0;
    for (const char *digit = first + 1; digit < after; digit++)
        count = count * 10 + (unsigned)(*digit - '0');
    /* The text keeps its length, with zeroes in front if need be. */
    for (count = count > ours ? count - ours : 1; --after > first; count /= 10)
        *after = (char)('0' + count % 10);
}
