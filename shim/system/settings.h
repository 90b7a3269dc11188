/* This process's options. */
#ifndef SPILLWAY_SYSTEM_SETTINGS_H
#define SPILLWAY_SYSTEM_SETTINGS_H

#include "config/options.h"

/* Reads the options, once, before main. A malformed one is explained and exits with code 2. */
void settings_load(void);

/* The defaults until settings_load() has run. */
const struct options *settings(void);

#endif
