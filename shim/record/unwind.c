#include "shim/record/unwind.h"

#include "shim/os/clock.h"
#include "shim/os/pages.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

#define LIBUNWIND "libunwind.so.8"
#define QUOTED(name) #name
#define SYMBOL_OF(macro) QUOTED(macro)

enum { FORK_WAIT_MS = 200 };

typedef int tracer(void **frames, int capacity);

static tracer *_Atomic chosen_tracer;
static atomic_flag loading = ATOMIC_FLAG_INIT;
static atomic_int threads_inside, forks_under_way;
static atomic_bool locks_may_be_stuck;
static _Thread_local bool is_inside;

bool unwind_enter(void)
{
    if (is_inside || locks_may_be_stuck)
        return false;
    threads_inside++;
    if (forks_under_way > 0) {
        threads_inside--;
        return false;
    }
    is_inside = true;
    return true;
}

void unwind_leave(void)
{
    is_inside = false;
    threads_inside--;
}

void unwind_before_fork(void)
{
    forks_under_way++;
    for (int waited = 0; threads_inside > 0 && waited < FORK_WAIT_MS; waited++)
        clock_sleep_ns(MILLISECOND_NS);
}

void unwind_after_fork(bool in_child)
{
    if (in_child && threads_inside > 0)
        locks_may_be_stuck = true;
    if (in_child)
        forks_under_way = 0;
    else
        forks_under_way--;
}

/*
 * libunwind tests addresses by writing them to a pipe. That pipe would take two of the program's
 * low descriptors, and if the program reused them libunwind would read, write and close its files.
 * So our copy is refused the pipe, and tests addresses with this instead.
 */
static int access_word(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                       void *argument)
{
    (void)space;
    (void)argument;
    if (write) { /* only if the program comes to use this copy for its exceptions */
        memcpy((void *)address, value, sizeof *value);
        return 0;
    }
    /* The kernel reads the set before it rejects the request. */
    if (address == 0 ||
        (syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof *value) != 0 && errno == EFAULT))
        return -UNW_EINVAL;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static int refuse_pipe(void)
{
    errno = EMFILE;
    return -1;
}

static const void *dynamic_value(const struct link_map *map, int64_t tag)
{
    const ElfW(Dyn) *item = map->l_ld;
    while (item->d_tag != DT_NULL && item->d_tag != tag)
        item++;
    return item->d_tag == tag ? (const void *)item->d_un.d_ptr : NULL;
}

/* Points the library's own import of pipe2() at refuse_pipe(). */
static bool deny_pipe(void *library)
{
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return false;
    const ElfW(Rela) *imports = dynamic_value(map, DT_JMPREL);
    const ElfW(Sym) *symbols = dynamic_value(map, DT_SYMTAB);
    const char *names = dynamic_value(map, DT_STRTAB);
    const size_t count = (uintptr_t)dynamic_value(map, DT_PLTRELSZ) / sizeof *imports;
    /* On some architectures these stay offsets. */
    if (!symbols || !names || (uintptr_t)imports < map->l_addr)
        return false;
    for (size_t i = 0; imports && i < count; i++) {
        if (strcmp(names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name, "pipe2") != 0)
            continue;
        const uintptr_t slot = map->l_addr + imports[i].r_offset;
        if (mprotect((void *)(slot - slot % page_bytes()), page_bytes(), PROT_READ | PROT_WRITE))
            return false;
        *(int (**)(void))slot = refuse_pipe;
        return true;
    }
    return false;
}

static tracer *load_libunwind(void)
{
    /* A copy that the program uses is not ours to alter. */
    void *library = dlopen(LIBUNWIND, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        /* cppcheck-suppress resourceLeak ; the handle is never needed again */
        return NULL;
    library = dlopen(LIBUNWIND, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NULL;
    unw_accessors_t *(*accessors_of)(unw_addr_space_t) =
        dlsym(library, SYMBOL_OF(unw_get_accessors));
    const unw_addr_space_t *local_space = dlsym(library, SYMBOL_OF(unw_local_addr_space));
    tracer *trace = dlsym(library, "unw_backtrace");
    if (!accessors_of || !local_space || !trace || !deny_pipe(library))
        return NULL;
    accessors_of(*local_space)->access_mem = access_word;
    return trace;
}

static void choose_tracer(void)
{
    tracer *trace = load_libunwind();
    if (!trace)
        dlerror(); /* the program must not find our error there */
    chosen_tracer = trace ? trace : backtrace;
}

void unwind_load_all(void)
{
    void *frame = NULL;
    if (!atomic_flag_test_and_set(&loading))
        choose_tracer();
    backtrace(&frame, 1); /* libc loads its own unwinder at the first call */
}

int unwind_stack(void **frames, int capacity, bool cache_is_stale)
{
    /* Nothing may be loaded from inside the loader's own allocations. */
    if (!chosen_tracer && _r_debug.r_state != RT_CONSISTENT)
        return 0;
    if (!chosen_tracer && !atomic_flag_test_and_set(&loading))
        choose_tracer();
    /* libunwind trusts what it has learnt of an address, even if other code lies there now. */
    tracer *trace = chosen_tracer;
    return trace && !cache_is_stale ? trace(frames, capacity) : backtrace(frames, capacity);
}
