/* The values of all options, after the INI file, the environment and any flags were read. */
#ifndef SPILLWAY_CONFIG_OPTIONS_H
#define SPILLWAY_CONFIG_OPTIONS_H

#include "planner/budget/guard.h"
#include "planner/common/bytes.h"

#include <stdbool.h>

#define OPTION_TEXT_BYTES 4096
#define SMALLEST_LIMIT_BYTES (16 * MIB)

enum when_full { WHEN_FULL_TRY, WHEN_FULL_FAIL };
enum page_cache { PAGE_CACHE_AUTO, PAGE_CACHE_DROP };
enum pause_mode { PAUSE_AUTO, PAUSE_ON, PAUSE_OFF };
enum scalapack_mode { SCALAPACK_AUTO, SCALAPACK_ON, SCALAPACK_OFF };
enum stats_mode { STATS_AUTO, STATS_OFF, STATS_FILE };

/* Unset sizes are UNBOUNDED, and unset texts are empty. Paths are absolute. */
struct options {
    uint64_t limit_bytes;
    uint64_t job_limit_bytes;
    struct guard guard;
    uint64_t workspace_cap_bytes;
    uint64_t block_columns; /* 0 if unset */
    uint64_t threshold_bytes;
    uint64_t spill_limit_bytes;
    enum when_full when_full;
    enum page_cache page_cache;
    enum pause_mode pause;
    enum scalapack_mode scalapack;
    enum stats_mode stats;
    unsigned verbose;
    bool record_is_temporary;     /* `record` is only for the `spillway run` that waits for us */
    char dirs[OPTION_TEXT_BYTES]; /* colon-separated */
    char blas[OPTION_TEXT_BYTES]; /* a path, or a name for the loader to look for */
    char profile[OPTION_TEXT_BYTES];
    char config[OPTION_TEXT_BYTES];
    char record[OPTION_TEXT_BYTES];
    char stats_file[OPTION_TEXT_BYTES];
};

/* An initialiser that agrees with the defaults that the table of options states. */
#define OPTIONS_DEFAULTS                                                                           \
    {                                                                                              \
        .limit_bytes = UNBOUNDED, .job_limit_bytes = UNBOUNDED, .workspace_cap_bytes = UNBOUNDED,  \
        .threshold_bytes = MIB, .spill_limit_bytes = UNBOUNDED                                     \
    }

#endif
