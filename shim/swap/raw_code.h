/* Keeps swapped and spilled memory away from code that makes dangerous raw calls. */
#ifndef SPILLWAY_SWAP_RAW_CODE_H
#define SPILLWAY_SWAP_RAW_CODE_H

#include "shim/swap/survey.h"

/*
 * Whether a block may lie in a pool. Go is taken to discard just those that were asked for on a
 * page boundary. Under the re-entry guard.
 */
bool raw_code_allows_pool(bool is_page_aligned);

/* Sets what is run if that answer changes, before the code that changed it. */
void raw_code_on_end_of_pools(void (*run)(bool may_discard));

/* For the watcher, before it starts a helper. Notes the obstacle, if the job needs to know now. */
void raw_code_look(void);

/*
 * For the helper, after a survey that met no other obstacle. Inside a pause it scans what is new,
 * and brings all swapped memory back if that code could discard it.
 */
enum pause_obstacle raw_code_obstacle(struct survey *survey);

/* The program is about to gain a way past our wrappers, with this set of `enum raw_danger`. */
void raw_code_expect(unsigned dangers);

/* The library at this address is about to run. It waits here until that is safe. */
void raw_code_admit(const void *library);

#endif
