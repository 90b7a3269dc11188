/*
 * A stub is a few instructions that lead a call into dispatch(), where no function of ours was
 * compiled to receive it: under one of MKL's other names, at the start of a routine that is linked
 * into the program, or in place of an address that the program looked up. Only x86-64 has them.
 *
 * A stub pushes r11, loads it with the address of its `struct stub`, and jumps to stub_gate. The
 * gate keeps every integer and SSE register, since a compiler that saw the original routine may
 * count on that, and since a namesake of a routine may take any arguments.
 */
#ifndef SPILLWAY_ENTRY_STUB_H
#define SPILLWAY_ENTRY_STUB_H

#include <stdbool.h>
#include <stddef.h>

#define STUB_BYTES 48
#define STUB_NAME_OFFSET 24

struct stub_symbol;

struct stub {
    void (*gate)(void);                 /* for a stub that is too far away to jump there */
    void *definition;                   /* NULL for whichever the caller would have reached */
    struct stub_symbol *_Atomic symbol; /* made from the name at the first call */
    char name[STUB_BYTES - STUB_NAME_OFFSET];
};

#define STUB_CODE(stub)                                                                            \
    ".cfi_startproc\n"                                                                             \
    "push %r11\n"                                                                                  \
    ".cfi_adjust_cfa_offset 8\n"                                                                   \
    "lea " stub "(%rip), %r11\n"                                                                   \
    "jmp stub_gate\n"                                                                              \
    ".cfi_endproc\n"

#define STUB_QUOTE(text) #text
#define STUB_TEXT(number) STUB_QUOTE(number)

/* In these, `name` is one that symbol_from_name() knows, and `definition` is that routine. */

/* The address of a stub, or NULL if there are no more. */
void *stub_for(const char *name, void *definition);

/* Writes a stub over the start of a function that no thread is in. False if it can't be done. */
bool stub_overwrite(char *function, size_t function_bytes, const char *name, void *definition);

#endif
