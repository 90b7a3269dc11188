/* The functions that the program's own file defines. Their table is not loaded with it. */
#ifndef SPILLWAY_LOADER_EXECUTABLE_H
#define SPILLWAY_LOADER_EXECUTABLE_H

#include "shim/loader/image.h"

struct executable {
    struct image image;
    bool is_stripped; /* so the table holds only what it exports */
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *strings;
    size_t string_bytes;
    void *file;
    size_t file_bytes;
};

/* False if the file can't be read. It then has no symbols. Close it in either case. */
bool executable_open(struct executable *executable);
void executable_close(struct executable *executable);

struct executable_symbol {
    const char *name;
    char *address; /* NULL if there is none */
    size_t bytes;
    bool is_function;
};

/* Steps through the functions and variables that it defines. `place` starts at 0. */
struct executable_symbol executable_next(const struct executable *executable, size_t *place);

void *executable_find(const struct executable *executable, const char *name);

#endif
