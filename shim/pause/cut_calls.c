#include "shim/pause/cut_calls.h"

#include "shim/pause/finish_call.h"

#include <sys/ptrace.h>
#include <sys/user.h>

#ifdef __x86_64__

/*
 * With this result, the kernel goes back by the two bytes of a `syscall` instruction and puts the
 * call's number in rax, unless it is about to run a signal handler. So each entry below has a jump
 * in the two bytes before it, and the kernel itself tells us whether a signal should end the call.
 */
enum { RESTART_UNLESS_HANDLED = -514, SYSCALL_INSTRUCTION = 0x050f };

/* Both entries get the call's result in rcx, and the first gets the way back in r11. */
extern __attribute__((visibility("hidden"))) const char cut_call_entry[], cut_again_entry[],
    watched_call_return[];

/* A system call keeps every register but rax, rcx and r11, and the 128 bytes below the stack. */
__asm__(".pushsection .text.cut_calls, \"ax\", @progbits\n"
        ".globl cut_call_entry, cut_again_entry, watched_call_return, make_watched_call\n"
        ".hidden cut_call_entry, cut_again_entry, watched_call_return, make_watched_call\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa rsp, 0\n"
        ".cfi_register rip, r11\n"
        "    int3; int3\n"
        "    jmp 1f\n"
        "cut_call_entry:\n"
        "    mov %rcx, %rax\n"
        "    jmp *%r11\n"
        "1:  lea -128(%rsp), %rsp\n"
        ".cfi_adjust_cfa_offset 128\n"
        "    push %r11\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".cfi_offset rip, -136\n"
        "    pushf\n"
        ".cfi_adjust_cfa_offset 8\n"
        "    push %rbp\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".cfi_offset rbp, -152\n"
        "    mov %rsp, %rbp\n"
        ".cfi_def_cfa_register rbp\n"
        "    push %r9; push %r8; push %r10; push %rdx; push %rsi; push %rdi; push %rax\n"
        "    mov %rsp, %rdi\n"
        "    mov %rcx, %rsi\n"
        "    sub $512, %rsp; and $-16, %rsp; fxsave64 (%rsp); cld\n"
        "    call finish_call@PLT\n"
        "    fxrstor64 (%rsp)\n"
        "    lea -48(%rbp), %rsp\n"
        "    pop %rdi; pop %rsi; pop %rdx; pop %r10; pop %r8; pop %r9\n"
        "    pop %rbp\n"
        ".cfi_def_cfa rsp, 144\n"
        ".cfi_restore rbp\n"
        "    popf\n"
        ".cfi_adjust_cfa_offset -8\n"
        "    pop %r11\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".cfi_register rip, r11\n"
        "    lea 128(%rsp), %rsp\n"
        ".cfi_adjust_cfa_offset -128\n"
        "    jmp *%r11\n"
        ".cfi_endproc\n"
        "make_watched_call:\n"
        ".cfi_startproc\n"
        "    mov (%rdi), %rax; mov 16(%rdi), %rsi; mov 24(%rdi), %rdx; mov 32(%rdi), %r10\n"
        "    mov 40(%rdi), %r8; mov 48(%rdi), %r9; mov 8(%rdi), %rdi\n"
        "    syscall\n"
        "watched_call_return:\n"
        "    xor %edx, %edx; ret\n"
        "    jmp 2f\n"
        "cut_again_entry:\n"
        "    mov %rcx, %rax; xor %edx, %edx; ret\n"
        "2:  mov %rcx, %rax; mov $1, %edx; ret\n"
        ".cfi_endproc\n"
        ".popsection");

static bool is_syscall_at(pid_t tid, uintptr_t address)
{
    /* An aligned word never crosses into a page that is not there. */
    unsigned instruction = 0;
    for (unsigned i = 0; i < 2; i++) {
        uint64_t word = 0;
        RAW(SYS_ptrace, PTRACE_PEEKTEXT, tid, (address + i) & ~(uintptr_t)7, &word);
        instruction |= (unsigned)(word >> (address + i) % 8 * 8 & 0xff) << i * 8;
    }
    return instruction == SYSCALL_INSTRUCTION;
}

bool cut_calls_can_be_mended(void)
{
    return true;
}

void cut_call_mend(pid_t tid)
{
    struct user_regs_struct at = {0};
    if (RAW(SYS_ptrace, PTRACE_GETREGS, tid, 0, &at) != 0)
        return;
    const struct system_call call = {
        (long)at.orig_rax,
        {(long)at.rdi, (long)at.rsi, (long)at.rdx, (long)at.r10, (long)at.r8, (long)at.r9}};
    /* A thread that is about to restart its call has the call's number where the result was. */
    if (!call_may_be_cut(&call, (long)at.rax) || !is_syscall_at(tid, at.rip - 2) ||
        (at.rax == at.orig_rax && is_syscall_at(tid, at.rip)))
        return;
    at.rcx = at.rax;
    at.r11 = at.rip;
    at.rip =
        (uintptr_t)(at.rip == (uintptr_t)watched_call_return ? cut_again_entry : cut_call_entry);
    at.rax = (uint64_t)RESTART_UNLESS_HANDLED;
    RAW(SYS_ptrace, PTRACE_SETREGS, tid, 0, &at);
}

#else

bool cut_calls_can_be_mended(void)
{
    return false;
}

void cut_call_mend(pid_t tid)
{
    (void)tid;
}

#endif
