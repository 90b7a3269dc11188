/* Reads the JSON file that `spillway calibrate` writes. Allocates, so never under a lock. */
#ifndef SPILLWAY_CONFIG_PROFILE_FILE_H
#define SPILLWAY_CONFIG_PROFILE_FILE_H

#include "config/complaint.h"
#include "planner/blocking/profile.h"

enum profile_result {
    PROFILE_READ,
    PROFILE_FAULTY,
    PROFILE_NO_READER /* libjansson is missing, which is no fault of the file */
};

/* Unless it was read, `cause` gets the rest of a sentence about the file: "does not exist". */
enum profile_result profile_read(const char *path, struct profile *profile,
                                 struct complaint *cause);

#endif
