/* The calls of offsets.c, when the program makes them through syscall(). */
#ifndef SPILLWAY_ENTRY_OFFSETS_H
#define SPILLWAY_ENTRY_OFFSETS_H

/* Before any system call, with its first, second and fourth arguments. */
void offsets_note_syscall(long number, long a, long b, long d);

#endif
