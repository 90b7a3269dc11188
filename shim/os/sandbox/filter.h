/* Judges a seccomp filter before it goes in, by running its BPF program on calls of our own. */
#ifndef SPILLWAY_OS_FILTER_H
#define SPILLWAY_OS_FILTER_H

#include <linux/filter.h>
#include <stdbool.h>

struct filter_terms {
    unsigned forbidden; /* a set of `enum purpose` */
    /* What the program itself may still be able to do. */
    bool may_fork;
    bool may_exec;
    bool may_discard; /* or remap */
};

/* False if the kernel will refuse it as unreadable or too long. */
bool filter_is_readable(const struct sock_fprog *filter);

/* Whatever can't be shown to be harmless is forbidden. */
struct filter_terms filter_judge(const struct sock_fprog *filter);

#endif
