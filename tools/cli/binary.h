/* What can be told about a program or a library from its file. */
#ifndef SPILLWAY_CLI_BINARY_H
#define SPILLWAY_CLI_BINARY_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum binary_kind {
    BINARY_UNREADABLE,
    BINARY_NOT_ELF,
    BINARY_FOREIGN, /* for another word size or processor than ours */
    BINARY_STATIC,
    BINARY_DYNAMIC
};

/* As many names as fit, and how many there were. */
struct symbol_list {
    char names[160]; /* separated by spaces */
    unsigned shown;
    unsigned count;
};

struct binary {
    char path[PATH_MAX]; /* a script's interpreter, or else the file itself */
    bool is_script;
    enum binary_kind kind;
    bool is_library;
    bool gains_privileges; /* setuid, setgid or capabilities, for the user who runs this */
    uint64_t data_bytes;   /* writable segments, which the kernel counts against `ulimit -d` */
    uint64_t bss_bytes;
    bool defines_malloc;
    bool exports_routines;
    bool stripped_blas;         /* no symbols, but the error strings of a BLAS */
    struct symbol_list called;  /* routines that we intercept, left to the loader to find */
    struct symbol_list defined; /* those that the file holds itself */
};

/* The file that a shell would run for `name`. */
bool binary_locate(const char *name, char path[PATH_MAX]);

void binary_inspect(const char *path, struct binary *binary);

#endif
