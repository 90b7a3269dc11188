#include "shim/entry/next.h"

#include "shim/entry/arrivals.h"
#include "shim/loader/glibc.h"
#include "shim/loader/loader.h"
#include "shim/loader/namesakes.h"
#include "shim/os/addresses.h"
#include "shim/os/raw.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/auxv.h>

static bool is_function(const struct image_symbol *symbol)
{
    const unsigned type = symbol->address ? ELF64_ST_TYPE(symbol->entry->st_info) : STT_OBJECT;
    return type != STT_OBJECT && type != STT_TLS;
}

/* On AArch64, the function that chooses an indirect one is told what the processor can do. */
static void *address_of(const struct image_symbol *symbol)
{
    void *(*const choose)(uint64_t) = symbol->address;
    return symbol->is_indirect ? choose(getauxval(AT_HWCAP)) : symbol->address;
}

/* The objects that came with the program never leave the loader's list, nor change their order. */
static struct image_symbol first_after_us(const char *name, struct image *definer)
{
    size_t left = arrivals_have_begun ? loader_first_objects() : SIZE_MAX;
    bool is_after_us = false;
    for (const struct link_map *map = _r_debug.r_map; left-- > 0 && map; map = map->l_next) {
        *definer = (struct image){.path = map->l_name, .base = map->l_addr, .dynamic = map->l_ld};
        const struct image_symbol symbol =
            is_after_us ? image_define(definer, &(struct reference){.name = name})
                        : (struct image_symbol){0};
        if (is_function(&symbol))
            return symbol;
        is_after_us |= map->l_ld == _DYNAMIC;
    }
    return (struct image_symbol){0};
}

/* If we were opened with dlopen(), glibc comes before us in that list. */
static void *ask_loader(const char *name)
{
    void *const address = dlsym(RTLD_NEXT, name);
    if (!address)
        (void)dlerror(); /* our failure is not for the program to find */
    return address;
}

static void *find(const char *name, struct image *definer)
{
    const struct image_symbol symbol = first_after_us(name, definer);
    if (!symbol.address)
        return ask_loader(name);
    return is_our_code(symbol.address) ? glibc_original(name, NULL)
                                       : namesakes_pass_over(name, address_of(&symbol));
}

struct next_function next_function(const char *name)
{
    struct image definer = {0};
    void *const address = find(name, &definer);
    return (struct next_function){address, is_glibc(&definer) || namesakes_pass_over(name, NULL)};
}

/* The namesakes are not known until the first objects have been examined. */
void *next_address(const char *name, void *_Atomic *kept)
{
    struct image definer;
    void *const address = find(name, &definer);
    if (arrivals_have_begun)
        *kept = address;
    return address;
}

long next_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return NEXT(syscall)(number, a, b, c, d, e, f);
}

/* A program can find our _Fork() even where glibc is too old to have one. */
pid_t (*next_bare_fork(void))(void)
{
    static pid_t (*_Atomic found)(void);
    if (!found) {
        pid_t (*const in_library)(void) = next_function("_Fork").address;
        found = in_library ? in_library : kernel_fork;
    }
    return found;
}

int kernel_madvise(void *start, size_t bytes, int argument)
{
    return (int)next_syscall(SYS_madvise, (long)start, (long)bytes, argument, 0, 0, 0);
}

int kernel_mprotect(void *start, size_t bytes, int argument)
{
    return (int)next_syscall(SYS_mprotect, (long)start, (long)bytes, argument, 0, 0, 0);
}

void *kernel_mremap(void *start, size_t bytes, size_t new_bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const void *target = va_arg(rest, void *);
    va_end(rest);
    return (void *)next_syscall(SYS_mremap, (long)start, (long)bytes, (long)new_bytes, flags,
                                (long)target, 0);
}

void *kernel_mmap(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return (void *)next_syscall(SYS_mmap, (long)wanted, (long)bytes, protection, flags, fd, offset);
}

int kernel_munmap(void *start, size_t bytes)
{
    return (int)next_syscall(SYS_munmap, (long)start, (long)bytes, 0, 0, 0, 0);
}

int kernel_ioctl(int fd, unsigned long request, void *argument)
{
    return (int)next_syscall(SYS_ioctl, fd, (long)request, (long)argument, 0, 0, 0);
}

pid_t kernel_fork(void)
{
    const long child = RAW(SYS_clone, SIGCHLD);
    if (!raw_failed(child))
        return (pid_t)child;
    errno = (int)-child;
    return -1;
}
