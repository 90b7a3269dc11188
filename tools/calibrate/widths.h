/* Finds the block width at which a product in memory is fastest. */
#ifndef SPILLWAY_CALIBRATE_WIDTHS_H
#define SPILLWAY_CALIBRATE_WIDTHS_H

#include <stdint.h>

/* The seconds of one product in blocks of `width` columns. */
typedef double width_timer(uint64_t width, void *context);

struct width_choice {
    uint64_t columns; /* all of them, unless blocks were measurably faster */
    double speedup;   /* over the whole call */
};

struct width_choice widths_choose(uint64_t columns, width_timer *seconds_at, void *context);

#endif
