/* What the files of shim/swap/obstacles share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_SWAP_OBSTACLES_INTERNAL_H
#define SPILLWAY_SWAP_OBSTACLES_INTERNAL_H

#include "shim/swap/obstacles/obstacles.h"

/* ---- instruction.c ---- */
/* Decodes x86-64 instructions just far enough to step over them, and to follow a plain move. */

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

/* ---- raw_calls.c ---- */

/* The code before a call that is read to find its arguments. */
enum { RAW_CALL_LEAD_BYTES = 1024 };

/*
 * The dangers of the calls that start in these bytes. RAW_CALL_LEAD_BYTES before them have to be
 * readable too, and INSTRUCTION_READ_BYTES after them.
 */
unsigned raw_calls_in(const unsigned char *code, size_t bytes);

/*
 * For the same bytes of a Go program: RAW_DISCARDS if its own code passes the number of madvise to
 * a function. That may discard a block from malloc(). It reads the same bytes around them.
 */
unsigned raw_calls_asked_of_go(const unsigned char *code, size_t bytes);

/* ---- code_scan.c ---- */
/* Any thread may call these, and so may the helper. They leave errno alone. */

/* Scans what is new. False if some of it could not be read, which is then tried again next time. */
bool code_scan(void);

/* The set of `enum raw_danger` that all scans have found. */
unsigned code_scan_dangers(void);

/* ---- devices.c ---- */
/* Devices and rings that could write to the program's memory during a pause. For the helper. */

struct open_devices {
    bool has_device; /* a character device that is not known to be harmless */
    bool has_ring;   /* of io_uring, which need not be mapped */
};

/* Looks at the program's descriptors. */
struct open_devices devices_open(void);

/* Whether the name of a mapping is that of such a device. */
bool device_is_mapped(const char *name);

/* ---- raw_code.c ---- */

/* For the supervisor, before it starts a helper. Notes the obstacle, if that can't wait. */
void raw_code_look(void);

#endif
