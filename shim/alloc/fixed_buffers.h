/*
 * io_uring pins the *fixed buffers* that a program registers, and the kernel refuses to pin a
 * shared mapping of a file for long. So such buffers leave their pool first.
 */
#ifndef SPILLWAY_ALLOC_FIXED_BUFFERS_H
#define SPILLWAY_ALLOC_FIXED_BUFFERS_H

#include <stdbool.h>

/* From linux/io_uring.h, which Linux 4.18 lacks. */
enum {
    REGISTER_BUFFERS = 0,
    REGISTER_BUFFERS_WITH_TAGS = 15,
    REGISTER_BUFFERS_UPDATE = 16,
    REGISTER_BUFFER_RING = 22
};

/* Takes the last three arguments of io_uring_register(). False, with errno set, if it must fail. */
bool fixed_buffers_prepare(unsigned operation, const void *argument, unsigned count);

#endif
