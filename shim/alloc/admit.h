#ifndef SPILLWAY_ALLOC_ADMIT_H
#define SPILLWAY_ALLOC_ADMIT_H

#include "shim/budget/budget.h"

/* As budget_admit(). But before it says no, it finds out whether the heap could be swapped. */
struct admission admit_to_heap(struct heap_growth growth);

#endif
