/* Reads words of the calling thread's stack, at addresses that may be nonsense. */
#ifndef SPILLWAY_RECORD_STACK_READER_H
#define SPILLWAY_RECORD_STACK_READER_H

#include "shim/os/readable.h"

#include <sys/types.h>

enum { STACK_COPY_WORDS = 64 };

struct stack_reader {
    struct readable_pages *known;
    uintptr_t low, high; /* nobody can unmap what lies between these */
    /* A coroutine's stack has bounds that we can't know, so the kernel copies it for us. */
    bool may_copy;
    pid_t copying_thread; /* 0 until the first copy */
    uintptr_t copied_from;
    uintptr_t copy[STACK_COPY_WORDS];
};

/* Before main, on the main thread. */
void stack_reader_start(void);

/* Whether the address is on the stack that this thread started with. */
bool is_on_own_stack(uintptr_t sp);

/* Turns to the stack that `sp` points into. `is_certain` unless it was itself read from a stack. */
void stack_reader_aim(struct stack_reader *reader, uintptr_t sp, bool is_certain);

bool stack_reader_word(struct stack_reader *reader, uintptr_t address, uintptr_t *word);

#endif
