/* What the files of shim/record/summary share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_RECORD_SUMMARY_INTERNAL_H
#define SPILLWAY_RECORD_SUMMARY_INTERNAL_H

#include "shim/record/summary/summary.h"

/* ---- diagnosis.c ---- */

/* `diagnosis` starts as all zeroes. A refusal counts only if the process `may_have_failed`. */
void diagnose(struct diagnosis *diagnosis, const struct contents *contents, bool may_have_failed);

void diagnosis_add_thrashing(struct text *text, const struct contents *contents);

/* ---- excess.c ---- */

void diagnose_excess(struct diagnosis *diagnosis, const struct record_base *base);

void advise_on_leak(struct advice *advice, const struct record_base *base);

/* Amends advice that has looked only at the process's private data. */
void advise_on_excess(struct advice *advice, const struct record_base *base, bool is_own_limit);

/* The job_limit under which this process would have `bytes`, and the others as much in proportion.
 */
uint64_t base_job_limit_for(const struct record_base *base, uint64_t bytes);

/* False for a launcher or helper, whose need says nothing of the job's, and in an old record. */
bool base_stands_for_job(const struct record_base *base);

bool base_has_pause_off(const struct record_base *base);

/* ---- account.c ---- */

/* What the account charges to a site. Its `untouched_bytes` are those that were left out. */
struct holding account_site(const struct record_base *base, const struct account *account,
                            const struct stored_site *site);

/* Of the untouched bytes in the account of the peak, those that were used between two samples. */
uint64_t base_filled_unseen_bytes(const struct record_base *base, const struct account *peak);

/* The memory that the process needs in order to run with nothing on disk. */
uint64_t base_need_bytes(const struct record_base *base);

/* Without a timeline, the need is only a bound, since some pages count both in RSS and on disk. */
bool base_need_is_bound(const struct record_base *base);

/* ---- places.c ---- */

/* The depth of the next caller that is worth naming, or 0 if there is none. */
size_t contents_caller_after(const struct contents *contents, uint32_t site, size_t depth);

bool places_are_same(const struct place *a, const struct place *b);

/* "solver.f90:41 in assemble", or else "solver+0x1a2b". The names in it come from outside. */
void place_add(struct text *text, const struct place *place);

/* The site's own place, and up to `most_callers` of its callers. */
void site_add(struct text *text, const struct contents *contents, uint32_t site,
              unsigned most_callers);

#endif
