/* The options of a process: the environment, and beneath it the INI file that it names. */
#ifndef SPILLWAY_CONFIG_LOAD_H
#define SPILLWAY_CONFIG_LOAD_H

#include "config/ini_file.h"

/*
 * Reads into options that hold the defaults. The environment is changed so that later processes
 * take relative paths from the same folder, and repeat no warning. If no SPILLWAY_ name is set,
 * this only scans the environment.
 */
bool options_load(struct loading *loading);

#endif
