/*
 * Right after fork(), Python 3.12 and later read /proc/self/stat with fread(), and warn of
 * deadlocks if it counts several threads. Ours can't deadlock a child, so they are left out of that
 * one read. They can't step aside for it, since nothing would tell them when to come back.
 */
#ifndef SPILLWAY_ENTRY_THREAD_COUNT_H
#define SPILLWAY_ENTRY_THREAD_COUNT_H

#include <stdbool.h>
#include <stddef.h>

/* True in a parent, from its fork() until the same thread's next fread(). */
extern _Thread_local bool has_just_forked __attribute__((visibility("hidden")));

/* For what that fread() gave. Any other file's text is left as it is. */
void thread_count_correct(int fd, char *text, size_t bytes);

#endif
