/*
 * A descriptor that we keep open inside someone else's process. It sits above the numbers that
 * programs use, and closes on exec. The program may still close it and reuse the number, so every
 * use starts with descriptor_get().
 */
#ifndef SPILLWAY_OS_DESCRIPTOR_H
#define SPILLWAY_OS_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/types.h>

/* All zeroes is a closed descriptor. */
struct descriptor {
    bool open;
    int number;
    dev_t device;
    ino_t inode;
};

/*
 * Has the kernel make room for our numbers, if the process still has one thread. Once it has more,
 * growing its table of descriptors takes ten milliseconds.
 */
void descriptors_make_room(void);

/* Takes over `fd`, which may be -1. */
struct descriptor descriptor_keep(int fd);

/* The number, or -1 if it no longer names our file. */
int descriptor_get(const struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);

/*
 * pread() from the file at `path`, which `descriptor` keeps open. If it is closed, a thread of the
 * program's opens it for good. One of ours opens it for this read only, in a private table.
 */
ssize_t descriptor_read(struct descriptor *descriptor, const char *path, void *into, size_t bytes,
                        off_t offset);

#endif
