#include "shim/pause/internal.h"

#ifdef __x86_64__

/* No pointer of the program's own looks like an address that has been mixed with this. */
#define SEAL UINT64_C(0x5ea1ed57a3b1c0de)

/* More than libc's frames and the red zone take, and less than the frame of a signal. */
enum { NEAR_BYTES = 768 };

__attribute__((visibility("hidden"))) long call_with_r15(timed_call *function, const long *words,
                                                         uintptr_t r15);

__asm__(".pushsection .text.call_with_r15, \"ax\", @progbits\n"
        ".globl call_with_r15\n"
        ".hidden call_with_r15\n"
        "call_with_r15:\n"
        ".cfi_startproc\n"
        "    push %r15\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".cfi_offset r15, -16\n"
        "    mov %rdx, %r15; mov %rdi, %r11\n"
        "    mov (%rsi), %rdi; mov 16(%rsi), %rdx; mov 24(%rsi), %rcx; mov 32(%rsi), %r8\n"
        "    mov 40(%rsi), %r9; mov 8(%rsi), %rsi\n"
        "    call *%r11\n"
        "    pop %r15\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".cfi_restore r15\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".popsection");

long call_with_stamp(timed_call *function, const long words[SYSCALL_WORDS],
                     const uint64_t *start_ns)
{
    return call_with_r15(function, words, (uintptr_t)start_ns ^ SEAL);
}

uint64_t call_start_ns(const struct system_call *call, uintptr_t stamp_register)
{
    const uintptr_t stamp = stamp_register ^ SEAL;
    return stamp - (uintptr_t)call < NEAR_BYTES ? *(const uint64_t *)stamp : raw_now_ns();
}

#else

long call_with_stamp(timed_call *function, const long words[SYSCALL_WORDS],
                     const uint64_t *start_ns)
{
    (void)start_ns;
    return function(words[0], words[1], words[2], words[3], words[4], words[5]);
}

#endif
