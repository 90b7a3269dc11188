/* Decodes x86-64 instructions just far enough to step over them, and to follow a plain move. */
#ifndef SPILLWAY_SWAP_INSTRUCTION_H
#define SPILLWAY_SWAP_INSTRUCTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    INSTRUCTION_READ_BYTES = 32, /* that the decoder may look at */
    OPCODE_ESCAPED = 0x100,      /* added to the byte after 0f */
    OPCODE_OTHER = 0x200         /* a vector instruction, or one of three bytes */
};

struct instruction {
    size_t bytes;
    unsigned opcode;
    unsigned reg;   /* from the ModRM byte, or else from the opcode's lowest bits */
    unsigned rm;    /* a register, or the base of an address */
    bool is_memory; /* rm is such a base */
    int32_t displacement;
    int64_t immediate;
};

/* Any bytes decode as something, at least one byte long. */
struct instruction instruction_decode(const unsigned char *code);

#endif
