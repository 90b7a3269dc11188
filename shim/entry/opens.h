/* The calls of opens.c, when the program makes them through syscall(). */
#ifndef SPILLWAY_ENTRY_OPENS_H
#define SPILLWAY_ENTRY_OPENS_H

#include <stdbool.h>

bool is_opening_call(long number);
long opening_syscall(long number, long a, long b, long c, long d);

#endif
