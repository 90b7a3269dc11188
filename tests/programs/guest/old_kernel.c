/*
 * old_kernel PROGRAM...
 *
 * Becomes the program, under a filter that refuses what Linux 4.18 did not have, as it would have.
 * Link it statically, so that it is not preloaded.
 */
#include "scenario.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* A call is refused if the low half of this argument is in this range. */
static const struct rule {
    unsigned number, argument, first, last, error;
} rules[] = {
    {SYS_madvise, 2, MADV_KEEPONFORK + 1, MADV_HWPOISON - 1, EINVAL},
    {SYS_madvise, 2, MADV_HWPOISON + 2, UINT32_MAX, EINVAL},
    {SYS_mremap, 3, MREMAP_DONTUNMAP, UINT32_MAX, EINVAL},
    {SYS_ptrace, 0, PTRACE_GET_SYSCALL_INFO, UINT32_MAX, EIO},
    {SYS_prctl, 0, PR_SET_SPECULATION_CTRL + 1, 1000, EINVAL},
    /* The kernel would leave out the newer fields. A filter can only refuse all of them. */
    {SYS_statx, 3, 0x1000, UINT32_MAX, ENOSYS},
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, field)
#define JUMP(test, value, if_so, if_not) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_so, if_not)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static void install(struct sock_filter *code, size_t bytes)
{
    const struct sock_fprog filter = {(unsigned short)(bytes / sizeof *code), code};
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void refuse_arguments(const struct rule *rule)
{
    struct sock_filter code[] = {
        LOAD(offsetof(struct seccomp_data, nr)),
        JUMP(BPF_JEQ, rule->number, 0, 4),
        LOAD(offsetof(struct seccomp_data, args) + rule->argument * sizeof(uint64_t)),
        JUMP(BPF_JGE, rule->first, 0, 2),
        JUMP(BPF_JGT, rule->last, 1, 0),
        RETURN(SECCOMP_RET_ERRNO | rule->error),
        RETURN(SECCOMP_RET_ALLOW)};
    install(code, sizeof code);
}

/* rseq() was the last to come in 4.18. */
static void refuse_newer_calls(void)
{
    struct sock_filter code[] = {LOAD(offsetof(struct seccomp_data, nr)),
                                 JUMP(BPF_JGT, SYS_rseq, 0, 1), RETURN(SECCOMP_RET_ERRNO | ENOSYS),
                                 RETURN(SECCOMP_RET_ALLOW)};
    install(code, sizeof code);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    refuse_newer_calls();
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        refuse_arguments(&rules[i]);
    CHECK(syscall(SYS_close_range, 1000, 1000, 0) != 0 && errno == ENOSYS);
    CHECK(madvise(NULL, 0, MADV_POPULATE_READ) != 0 && madvise(NULL, 0, MADV_DONTNEED) == 0);
    CHECK(execvp(argv[1], argv + 1) == 0);
}
