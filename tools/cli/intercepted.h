/* The symbols that the shim stands in for, as a program or a library spells them. */
#ifndef SPILLWAY_CLI_INTERCEPTED_H
#define SPILLWAY_CLI_INTERCEPTED_H

#include <stdbool.h>

bool is_intercepted_routine(const char *symbol);

#endif
