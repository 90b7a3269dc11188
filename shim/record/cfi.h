/* Reads DWARF call frame information from a loaded object. It trusts none of it. */
#ifndef SPILLWAY_RECORD_CFI_H
#define SPILLWAY_RECORD_CFI_H

#include "shim/os/readable.h"

/* What an address is counted from. The canonical frame address is the caller's stack pointer. */
enum frame_base { BASE_NONE, BASE_UNCHANGED, BASE_CFA, BASE_SP, BASE_FP };

/* How to get from a frame to its caller's. Only pc, sp and fp are followed. */
struct frame_rule {
    int32_t cfa_offset, fp_offset, pc_offset;
    uint8_t cfa_base, fp_base, pc_base;
    uint8_t flags;
};

enum {
    RULE_CFA_IS_SAVED = 1, /* it is read from that address, as in a frame that aligns its stack */
    RULE_OF_SIGNAL = 2     /* the caller was interrupted, perhaps on another stack */
};

/*
 * The rule at `pc`, by the object's .eh_frame_hdr at `index`. False if the object says nothing of
 * that address. The rule has BASE_NONE for whatever can't be followed.
 */
bool cfi_rule_at(struct readable_pages *known, uintptr_t index, uintptr_t pc,
                 struct frame_rule *rule);

#endif
