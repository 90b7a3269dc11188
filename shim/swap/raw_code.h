/* Keeps swapped memory away from code that makes dangerous raw calls. */
#ifndef SPILLWAY_SWAP_RAW_CODE_H
#define SPILLWAY_SWAP_RAW_CODE_H

#include "shim/swap/survey.h"

/*
 * Whether the process has code that may discard or move memory past our wrappers, or code that
 * can't be read. The first call reads all code, and later ones only /proc/self/maps and what is
 * new. For a thread of the program, under no lock. It leaves errno alone.
 */
bool raw_code_may_discard(void);

/* For the watcher, before it starts a helper. Notes the obstacle, if the job needs to know now. */
void raw_code_look(void);

/*
 * For the helper, after a survey that met no other obstacle. Inside a pause it scans what is new,
 * and brings all swapped memory back if that code could discard it.
 */
enum pause_obstacle raw_code_obstacle(struct survey *survey);

/* The library at this address is about to run. It waits here until that is safe. */
void raw_code_admit(const void *library);

#endif
