/* The paths in options. Each writes OPTION_TEXT_BYTES at most, and complains as option_set(). */
#ifndef SPILLWAY_CONFIG_OPTION_PATHS_H
#define SPILLWAY_CONFIG_OPTION_PATHS_H

#include "config/option_table.h"

/* Makes one path absolute, where "~" stands for $HOME. */
bool path_resolve(const char *text, struct path_base *base, char *path,
                  struct complaint *complaint);

/* The same for each of a colon-separated list. Empty entries are dropped. */
bool path_list_resolve(const char *text, struct path_base *base, char *list,
                       struct complaint *complaint);

/* Checks that a name for output is a file's, and that each {placeholder} in it is known. */
bool path_check_output(const char *text, struct complaint *complaint);

/* Replaces $NAME and ${NAME}. One that is unset drops its entry from a list, and else is a fault.
 */
bool path_expand_variables(const char *text, bool is_list, char *expanded,
                           struct complaint *complaint);

#endif
