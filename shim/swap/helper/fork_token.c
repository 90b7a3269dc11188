#include "shim/swap/helper/internal.h"

#include <fcntl.h>
#include <sys/mman.h>

static struct token {
    long fd;
    long address;
    off_t generation; /* each token locks the byte with its own number */
} token;

static bool replace_token(void)
{
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/thread-self/fd/", (uint64_t)token.fd);
    const long fd = RAW(SYS_openat, AT_FDCWD, path, O_RDONLY);
    const struct flock lock = {.l_type = F_RDLCK, .l_start = token.generation + 1, .l_len = 1};
    long address = RAW(SYS_fcntl, fd, F_OFD_SETLK, &lock);
    if (address == 0)
        address = RAW(SYS_mmap, NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    RAW(SYS_close, fd);
    if (raw_failed(address))
        return false;
    if (token.address)
        RAW(SYS_munmap, token.address, 1);
    token.address = address;
    token.generation++;
    return true;
}

void fork_token_prepare(void)
{
    token = (struct token){.fd = RAW(SYS_memfd_create, "spillway-token", 0)};
    replace_token();
}

bool fork_token_is_held(uint64_t number)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)number, .l_len = 1};
    return number == 0 || RAW(SYS_fcntl, token.fd, F_OFD_GETLK, &lock) != 0 ||
           lock.l_type != F_UNLCK;
}

uint64_t fork_token_renew(void)
{
    const off_t last = token.generation;
    replace_token();
    return (uint64_t)last;
}
