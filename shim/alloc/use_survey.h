/* Finds out how much of the memory that was granted is in use, so that the record blames only that.
 */
#ifndef SPILLWAY_ALLOC_USE_SURVEY_H
#define SPILLWAY_ALLOC_USE_SURVEY_H

#include <stdint.h>

/* For the sampler's thread, which may call it as often as it likes. */
void use_survey_if_due(uint64_t anonymous_bytes);

#endif
