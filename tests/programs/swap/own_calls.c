/* A library that discards memory with its own instruction, in the form that a macro chooses. */
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

void discard(char *start, size_t bytes);

/* The program's, and null unless it wants its data discarded before dlopen() returns. */
extern char *discarded_early __attribute__((weak));
extern size_t discarded_early_bytes __attribute__((weak));

#ifdef WRAPPER
__attribute__((noipa))
#endif
static long
call(long number, long a, long b, long c)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}

void discard(char *start, size_t bytes)
{
#if defined(LOOP)
    for (size_t at = 0; at < bytes; at += 4096)
        call(SYS_madvise, (long)(start + at), 4096, MADV_DONTNEED);
#elif defined(HARMLESS)
    call(SYS_madvise, (long)start, (long)bytes, MADV_NORMAL);
    call(SYS_gettid, 0, 0, 0);
    madvise(start, bytes, MADV_DONTNEED);
#else
    call(SYS_madvise, (long)start, (long)bytes, MADV_DONTNEED);
#endif
}

__attribute__((constructor)) static void start(void)
{
    if (&discarded_early && discarded_early)
        discard(discarded_early, discarded_early_bytes);
}
