/* Keeps swapped and spilled memory away from code that makes dangerous raw calls. */
#ifndef SPILLWAY_SWAP_RAW_CODE_H
#define SPILLWAY_SWAP_RAW_CODE_H

#include "shim/swap/helper/survey.h"

/* Whether a block may lie in a pool. Under the re-entry guard. */
bool raw_code_allows_pool(void);

/* Sets what is run if that answer changes, before the code that changed it. It is false if it
 * fails. */
void raw_code_on_end_of_pools(bool (*run)(bool may_discard));

/* For the supervisor, before it starts a helper. Notes the obstacle, if the job needs to know now.
 */
void raw_code_look(void);

/*
 * For the helper, after a survey that met no other obstacle. Inside a pause it scans what is new,
 * and brings all swapped memory back if that code could discard it.
 */
enum pause_obstacle raw_code_obstacle(struct survey *survey);

/*
 * The program is about to gain a way past our wrappers, with this set of `enum raw_danger`. False
 * if the pools can't be made safe from it.
 */
bool raw_code_expect(unsigned dangers);

/*
 * New libraries are about to run, and code_scan_forget() has been told of them. This waits until
 * memory is safe from all code that is loaded, and returns the dangers that it can't be made safe
 * from.
 */
unsigned raw_code_admit(void);

/* The same for the library at this address, when it is too late to turn that away. */
void raw_code_admit_anyway(const void *library);

/* Tells the user of code that memory can't be made safe from. */
void raw_code_explain(bool is_turned_away);

#endif
