/*
 * The functions that the program would have reached without us. Each is looked up at its first
 * call, which may come from inside an allocator or a signal handler. dlsym() is safe in neither, so
 * we read the symbol tables ourselves, with no lock and no allocation.
 */
#ifndef SPILLWAY_ENTRY_NEXT_H
#define SPILLWAY_ENTRY_NEXT_H

#include <stdbool.h>
#include <sys/types.h>
#include <unistd.h>

struct next_function {
    void *address; /* NULL if there is none */
    bool is_glibcs;
};

struct next_function next_function(const char *name);

/* For the macros below. It stores the address in `kept` as soon as that is final. */
void *next_address(const char *name, void *_Atomic *kept);

/* For example, NEXT(read)(fd, into, bytes). The second is for a function of another type. */
#define NEXT(name) NEXT_AS(__typeof__(name), name)
#define NEXT_AS(type, name)                                                                        \
    __extension__({                                                                                \
        static void *_Atomic kept_address;                                                         \
        void *const known_address = kept_address;                                                  \
        (__typeof__(type) *)(known_address ? known_address : next_address(#name, &kept_address));  \
    })

typedef void *map_call(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset);

/* A function that is one system call in glibc, and that a library such as fakeroot may wrap. */
typedef int plain_call(long a, long b);

#endif
