/* Signals that one thread sends to another, which is how a garbage collector stops them. */
#ifndef SPILLWAY_ENTRY_SIGNALS_H
#define SPILLWAY_ENTRY_SIGNALS_H

#include <signal.h>

/* Before any system call that is made through syscall(), with its second and third arguments. */
void signals_note_syscall(long number, long b, long c);

/* pthread_kill(), with this function behind it. */
int signals_send(__typeof__(pthread_kill) *next, pthread_t thread, int signal);

#endif
