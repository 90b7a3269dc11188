#include "shim/record/internal.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>

/* Even with no limit on its size, the kernel maps nothing this near the main stack. */
#define MOST_MAIN_STACK_BYTES (64 * GIB)
/* No more of another thread's stack is tested, since that takes a system call for each page. */
#define MOST_TESTED_BYTES (8 * MIB)
/* How far a coroutine's frames are followed. */
#define MOST_COPIED_BYTES (1 * GIB)

static struct {
    pthread_t thread;
    uintptr_t top;
    _Atomic uint64_t bytes; /* 0 until it is needed */
} main_stack;

static _Thread_local uint32_t own_stack_pages; /* that are known, from the top */

void stack_reader_start(void)
{
    if (main_stack.top)
        return;
    main_stack.thread = pthread_self();
    main_stack.top = getauxval(AT_RANDOM); /* the kernel puts those bytes above the first frame */
}

static bool is_on_main_stack(uintptr_t sp)
{
    if (main_stack.bytes == 0) {
        struct rlimit limit = {0};
        RAW(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
        main_stack.bytes = min_u64(limit.rlim_cur, MOST_MAIN_STACK_BYTES);
    }
    return main_stack.top - sp < main_stack.bytes;
}

/* glibc keeps a thread's descriptor at the top of its stack, and a guard page at the bottom. */
static bool is_on_thread_stack(uintptr_t sp, uintptr_t descriptor)
{
    const uintptr_t top = round_down(descriptor, LEAST_PAGE_BYTES);
    if (descriptor - sp > MOST_TESTED_BYTES)
        return false;
    for (; top - (uintptr_t)own_stack_pages * LEAST_PAGE_BYTES > sp; own_stack_pages++)
        if (!word_is_readable(top - ((uintptr_t)own_stack_pages + 1) * LEAST_PAGE_BYTES))
            return false;
    return true;
}

bool is_on_own_stack(uintptr_t sp)
{
    const pthread_t self = pthread_self();
    return pthread_equal(self, main_stack.thread) ? is_on_main_stack(sp)
                                                  : is_on_thread_stack(sp, self);
}

void stack_reader_aim(struct stack_reader *reader, uintptr_t sp, bool is_certain)
{
    const pthread_t self = pthread_self();
    const bool is_main = pthread_equal(self, main_stack.thread);
    reader->low = sp;
    reader->may_copy = !is_on_own_stack(sp);
    if (!reader->may_copy)
        reader->high = is_main ? main_stack.top : self;
    else
        reader->high = is_certain ? round_up(sp, LEAST_PAGE_BYTES) : sp;
}

/* A seccomp filter might kill the process for this call, which few programs make. */
static bool copy_from(struct stack_reader *reader, uintptr_t start)
{
    if (reader->copying_thread == 0) {
        if (attribution_is_stopped() || RAW(SYS_prctl, PR_GET_SECCOMP) != 0)
            return false;
        reader->copying_thread = (pid_t)RAW(SYS_gettid);
    }
    const struct iovec into = {reader->copy, sizeof reader->copy};
    const struct iovec from = {(void *)start, sizeof reader->copy};
    const bool has_copied = RAW(SYS_process_vm_readv, reader->copying_thread, &into, 1, &from, 1) ==
                            (long)sizeof reader->copy;
    reader->copied_from = has_copied ? start : 0;
    return has_copied;
}

bool stack_reader_word(struct stack_reader *reader, uintptr_t address, uintptr_t *word)
{
    if (address < reader->low || address < LEAST_PAGE_BYTES || address % sizeof *word != 0)
        return false;
    if (address < reader->high) {
        /* A program may have put guard pages inside its stack. */
        if (!bytes_are_readable(reader->known, address, sizeof *word))
            return false;
        *word = *(const uintptr_t *)address;
        return true;
    }
    const uintptr_t start = round_down(address, sizeof reader->copy);
    if (!reader->may_copy || address - reader->low > MOST_COPIED_BYTES ||
        (start != reader->copied_from && !copy_from(reader, start)))
        return false;
    *word = reader->copy[(address - start) / sizeof *word];
    return true;
}
