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

/* "4G", "1536M", "1000": the shortest whole number that size_parse() reads back exactly. */
struct size_text size_exact_text(uint64_t bytes);

enum number_fault { NUMBER_OK, NUMBER_MALFORMED, NUMBER_NEGATIVE, NUMBER_TOO_LARGE };

/*
 * Reads "4G", "4GiB", "1.5 gb", "512m" or bytes. Units are binary, and part of a byte is dropped.
 * Zero is a size, and UNBOUNDED is too large. `bytes` is left alone on a fault.
 */
enum number_fault size_parse(const char *text, uint64_t *bytes);

/* The same for a whole number with no unit. */
enum number_fault count_parse(const char *text, uint64_t *count);

/* Completes a sentence about the value: "is negative". */
const char *size_fault_text(enum number_fault fault);

#endif
