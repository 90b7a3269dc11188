/* Messages on stderr. They take no lock, allocate nothing and leave errno and signals alone. */
#ifndef SPILLWAY_OS_MESSAGE_H
#define SPILLWAY_OS_MESSAGE_H

#include "shim/os/text.h"

#include <stdatomic.h>
#include <stddef.h>

/* Writes "spillway: ", the text and a newline, in one write. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes the bytes as they are. */
void message_write(const char *text, size_t bytes);

#define MESSAGE_ONCE(...)                                                                          \
    do {                                                                                           \
        static atomic_flag said = ATOMIC_FLAG_INIT;                                                \
        if (!atomic_flag_test_and_set(&said))                                                      \
            message(__VA_ARGS__);                                                                  \
    } while (0)

/* The English description of an errno value. */
const char *error_text(int error);

#endif
