/* Sizes as people write and read them. */
#ifndef SPILLWAY_CONFIG_SIZE_H
#define SPILLWAY_CONFIG_SIZE_H

#include <stdint.h>

struct size_text {
    char text[24];
};

/* "512 B", "37.5 MiB", "1.2 GiB", whatever the locale; UNBOUNDED is "unlimited". */
struct size_text size_text(uint64_t bytes);

/* For use as a printf argument: the text lives until the end of the full expression. */
#define SIZE(bytes) (size_text(bytes).text)

#endif
