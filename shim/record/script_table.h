/* The record's table of calls in scripts, which sites refer to by row. */
#ifndef SPILLWAY_RECORD_SCRIPT_TABLE_H
#define SPILLWAY_RECORD_SCRIPT_TABLE_H

#include "shim/record/script/script.h"

/* Finds or adds the stack's frames, and stops at one that the table has no room for. */
void script_table_add(const struct script_stack *stack, uint16_t rows[RECORD_SCRIPT_DEPTH]);

#endif
