#include "shim/record/unwind.h"

#include "shim/os/addresses.h"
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

#define LIBUNWIND "libunwind.so.8"
#define QUOTED(name) #name
#define SYMBOL_OF(macro) QUOTED(macro)

#define LEAVING_WAIT_NS (200 * MILLISECOND_NS)
#define WALK_WAIT_NS (MILLISECOND_NS / 2)

typedef int tracer(void **frames, int capacity);

static tracer *_Atomic chosen_tracer;
static atomic_flag loading = ATOMIC_FLAG_INIT;
static atomic_int threads_inside, forks_under_way, program_walks;
static atomic_bool locks_may_be_stuck, is_loaded;
static _Thread_local bool is_inside;
static _Thread_local int own_walks;

/* Waits a little, since most walks of the list are over in microseconds. */
static bool has_fallen_to_zero(const atomic_int *count, uint64_t most_ns)
{
    if (*count == 0)
        return true;
    const uint64_t start_ns = clock_now_ns();
    for (uint64_t waited_ns = 0; *count > 0 && waited_ns < most_ns;
         waited_ns = clock_now_ns() - start_ns)
        RAW(SYS_nanosleep, &(struct timespec){.tv_nsec = (long)(waited_ns / 4)}, NULL);
    return *count == 0;
}

bool unwind_enter(void)
{
    if (is_inside || locks_may_be_stuck || own_walks > 0 ||
        !has_fallen_to_zero(&program_walks, WALK_WAIT_NS))
        return false;
    threads_inside++;
    if (forks_under_way > 0 || program_walks > 0) {
        threads_inside--;
        return false;
    }
    is_inside = true;
    return true;
}

bool unwind_before_walk(void)
{
    if (is_inside)
        return false;
    own_walks++;
    program_walks++;
    has_fallen_to_zero(&threads_inside, LEAVING_WAIT_NS);
    return true;
}

void unwind_after_walk(void)
{
    program_walks--;
    own_walks--;
}

void unwind_leave(void)
{
    is_inside = false;
    threads_inside--;
}

void unwind_before_fork(void)
{
    forks_under_way++;
    has_fallen_to_zero(&threads_inside, LEAVING_WAIT_NS);
}

void unwind_after_fork(bool in_child)
{
    if (!in_child) {
        forks_under_way--;
        return;
    }
    if (threads_inside > 0 || program_walks > own_walks)
        locks_may_be_stuck = true;
    threads_inside = is_inside;
    program_walks = own_walks;
    forks_under_way = 0;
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
    if (!word_is_readable(address))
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
    is_loaded = true;
}

bool unwind_is_loaded(void)
{
    return is_loaded;
}

int unwind_stack(void **frames, int capacity, bool avoids_cache)
{
    /* Nothing may be loaded from inside the loader's own allocations. */
    if (!chosen_tracer && _r_debug.r_state != RT_CONSISTENT)
        return 0;
    if (!chosen_tracer && !atomic_flag_test_and_set(&loading))
        choose_tracer();
    tracer *trace = chosen_tracer;
    return trace && !avoids_cache ? trace(frames, capacity) : backtrace(frames, capacity);
}
