/* What glibc has gained since 2.28, the oldest that we build with. None of it locks or allocates.
 */
#ifndef SPILLWAY_OS_NEWER_GLIBC_H
#define SPILLWAY_OS_NEWER_GLIBC_H

#include <stdbool.h>

/* In English, whatever the locale. NULL if the number has no meaning. */
const char *glibc_error_description(int error);

/* "KILL" for SIGKILL. NULL if the signal has no name. */
const char *glibc_signal_name(int signal);

/* False if the process has a second thread, or if that can't be told. It may change errno. */
bool glibc_is_single_threaded(void);

#endif
