/*
 * The parts of the swap files that forked processes may map. A child sees only what was mapped when
 * it was forked, so those parts are *forked* for as long as it lives, and no others. A *span* is a
 * pair of a start and an end. All files are numbered as one, so that spans can be sorted.
 */
#ifndef SPILLWAY_SWAP_FORKED_SPANS_H
#define SPILLWAY_SWAP_FORKED_SPANS_H

#include "planner/common/sort.h"
#include "shim/pause/helper_list.h"

/* Once in each new helper. */
void forked_spans_prepare(void);

/*
 * Inside a pause. `visible` has every span that was mapped at any time since the last call that
 * succeeded. False if there is no memory, and nothing may then be written or freed.
 */
bool forked_spans_update(struct helper_list *visible);

/* Sorted, and apart from each other. */
const struct helper_list *forked_spans(void);

/* Sorts spans, and joins the ones that touch. */
void spans_join(struct helper_list *spans);

/* Of joined spans, the index of the first that ends after `place`; or their count. */
size_t spans_first_after(const struct helper_list *spans, uint64_t place);

#endif
