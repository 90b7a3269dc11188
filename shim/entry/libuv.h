/*
 * libuv, which Julia and Node have built in, makes two io_uring rings at start-up whether or not it
 * will need them, and any ring rules out the pause. Where io_uring is missing, as in most
 * containers, libuv does the same work with epoll and threads. So we tell it that it is missing.
 */
#ifndef SPILLWAY_ENTRY_LIBUV_H
#define SPILLWAY_ENTRY_LIBUV_H

#include <stdbool.h>

/* For io_uring_setup(). If true, errno is set and the call is to fail. */
bool libuv_declines_ring(unsigned entries, const void *caller);

#endif
