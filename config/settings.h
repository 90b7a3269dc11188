/* This process's options. */
#ifndef SPILLWAY_CONFIG_SETTINGS_H
#define SPILLWAY_CONFIG_SETTINGS_H

#include "config/options.h"

/* Reads the options, once, before main. A malformed one is explained and exits with code 2. */
void settings_load(void);

/* For the command: reads them as the process that runs `program` will, and may be called again. */
void settings_load_for(const char *program);

/* The defaults until settings_load() has run. */
const struct options *settings(void);

/* Ends the process as a bad option does. The caller has said why. */
_Noreturn void settings_refuse(void);

#endif
