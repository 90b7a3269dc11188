/* What the files of shim/os share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_OS_INTERNAL_H
#define SPILLWAY_OS_INTERNAL_H

#include "shim/os/os.h"

/* ---- newer_glibc.c ---- */

/* In English, whatever the locale. NULL if the number has no meaning. */
const char *glibc_error_description(int error);

#endif
