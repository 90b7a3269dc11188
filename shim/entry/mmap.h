/* What mmap(), its relatives and syscall() share. `call` is what makes the system call. */
#ifndef SPILLWAY_ENTRY_MMAP_H
#define SPILLWAY_ENTRY_MMAP_H

#include "shim/entry/kernel_calls.h"

void *program_mmap(map_call *call, void *wanted, size_t bytes, int protection, int flags, int fd,
                   off_t offset);
int program_munmap(int (*call)(void *, size_t), void *start, size_t bytes);
void *program_mremap(remap_call *call, struct remapping remapping);
void *program_shmat(int id, const void *wanted, int flags);

#endif
