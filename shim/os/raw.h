/*
 * System calls that go straight to the kernel. They touch no errno, are no cancellation point, and
 * pass no other library's wrapper, which might take a lock. A failure is minus an errno value.
 */
#ifndef SPILLWAY_OS_RAW_H
#define SPILLWAY_OS_RAW_H

#include <stdbool.h>
#include <sys/syscall.h>

enum { SYSCALL_WORDS = 6 };

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

/* For example, RAW(SYS_close, fd). Arguments that are left out are 0. */
#define RAW(...) RAW_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define RAW_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* For a call that returns an address. */
static inline bool raw_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

#endif
