#include "shim/pause/internal.h"

#include "shim/os/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#ifdef __x86_64__

/*
 * To restart a call, the kernel goes back by the two bytes of a `syscall` instruction and puts the
 * call's number in rax, unless a signal handler that it is about to run should end the call. So
 * each entry below has a jump in the two bytes before it, and the kernel itself tells us which it
 * is.
 */
enum { SYSCALL_INSTRUCTION = 0x050f };

/* Both entries get the call's result in rcx, and restart_entry the way back in r11. */
extern __attribute__((visibility("hidden"))) const char restart_entry[], restart_again_entry[],
    watched_call_return[];

/* A system call keeps every register but rax, rcx and r11, and the 128 bytes below the stack. */
__asm__(".pushsection .text.restart, \"ax\", @progbits\n"
        ".globl restart_entry, restart_again_entry, watched_call_return, make_watched_call\n"
        ".hidden restart_entry, restart_again_entry, watched_call_return, make_watched_call\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa rsp, 0\n"
        ".cfi_register rip, r11\n"
        "    int3; int3\n"
        "    jmp 1f\n"
        "restart_entry:\n"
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
        "    mov %r15, %rdx\n"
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
        "restart_again_entry:\n"
        "    mov %rcx, %rax; xor %edx, %edx; ret\n"
        "2:  mov %rcx, %rax; mov $1, %edx; ret\n"
        ".cfi_endproc\n"
        ".popsection");

/* The two bytes at an address, or -1 if they can't be read. */
static int instruction_at(pid_t tid, uintptr_t address)
{
    /* An aligned word never crosses into a page that is not there. */
    unsigned instruction = 0;
    for (unsigned i = 0; i < 2; i++) {
        uint64_t word = 0;
        if (RAW(SYS_ptrace, PTRACE_PEEKTEXT, tid, (address + i) & ~(uintptr_t)7, &word) != 0)
            return -1;
        instruction |= (unsigned)(word >> (address + i) % 8 * 8 & 0xff) << i * 8;
    }
    return (int)instruction;
}

/* Not if it used `int $0x80`, is set to restart already, or is about to enter a handler. */
static bool is_returning_from_call(pid_t tid, const struct user_regs_struct *at)
{
    const int before = instruction_at(tid, at->rip - 2);
    /* On all but the newest processors, the instruction leaves its way back in rcx. */
    if (before < 0)
        return at->rcx == at->rip;
    /* A thread that is about to restart its call has the call's number where the result was. */
    return before == SYSCALL_INSTRUCTION &&
           !(at->rax == at->orig_rax && instruction_at(tid, at->rip) == SYSCALL_INSTRUCTION);
}

/* By its name, since stat() could wait for a filesystem that a stopped thread serves. */
static bool is_terminal(pid_t tid, int fd)
{
    char folder[KERNEL_PATH_BYTES];
    char path[KERNEL_PATH_BYTES];
    char name[sizeof "/dev/tty"] = "";
    kernel_path_with_number(folder, "/proc/", (uint64_t)tid);
    kernel_path_append(folder, "/fd/");
    kernel_path_with_number(path, folder, (uint64_t)fd);
    RAW(SYS_readlinkat, AT_FDCWD, path, name, sizeof name - 1);
    return strcmp(name, "/dev/tty") == 0 || strcmp(name, "/dev/pts") == 0;
}

/* Whether the kernel would restart it with its whole timeout, which pauses could do for ever. */
static bool restarts_timeout(pid_t tid, const struct system_call *call, long value)
{
    if (call->number == SYS_io_pgetevents)
        return value == RESTART_UNLESS_HANDLED;
    return (call->number == SYS_read || call->number == SYS_readv) && value == RESTART_IF_ALLOWED &&
           is_terminal(tid, (int)call->words[0]);
}

/* False if the registers can stay as they are. */
static bool redirect(pid_t tid, struct user_regs_struct *at)
{
    const struct system_call call = {
        (long)at->orig_rax,
        {(long)at->rdi, (long)at->rsi, (long)at->rdx, (long)at->r10, (long)at->r8, (long)at->r9}};
    const long value = (long)at->rax;
    /* close() has given the number up even when it fails, and another thread may have it by now. */
    if (call.number < 0 || call.number == SYS_close)
        return false;
    if (!call_traits_of(call.number)) {
        at->rax = (uint64_t)RESTART_UNLESS_HANDLED;
        return value == -EINTR && is_returning_from_call(tid, at);
    }
    const bool restarts = restarts_timeout(tid, &call, value);
    if (!(restarts || call_may_be_interrupted(&call, value)) || !is_returning_from_call(tid, at))
        return false;
    at->rcx = (uint64_t)(restarts ? -EINTR : value);
    at->rax = (uint64_t)(restarts ? value : RESTART_UNLESS_HANDLED);
    at->r11 = at->rip;
    at->rip = (uintptr_t)(at->rip == (uintptr_t)watched_call_return ? restart_again_entry
                                                                    : restart_entry);
    return true;
}

bool restart_is_supported(void)
{
    return true;
}

bool restart_arrange(pid_t tid)
{
    struct user_regs_struct at = {0};
    long error = RAW(SYS_ptrace, PTRACE_GETREGS, tid, 0, &at);
    if (error == 0 && redirect(tid, &at))
        error = RAW(SYS_ptrace, PTRACE_SETREGS, tid, 0, &at);
    return error == 0 || error == -ESRCH; /* a thread that is being killed needs no restart */
}

#else

bool restart_is_supported(void)
{
    return false;
}

bool restart_arrange(pid_t tid)
{
    (void)tid;
    return false;
}

#endif
