/* A random budget that moves during a call. It owes nothing to RSS, which ASan inflates. */
#ifndef SPILLWAY_TESTS_INJECTOR_BUDGET_H
#define SPILLWAY_TESTS_INJECTOR_BUDGET_H

/* A blocked call begins, and will draw a budget of its own. */
void forget_budget(void);

#endif
