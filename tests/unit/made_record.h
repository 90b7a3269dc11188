/* A real record with a little of everything, and every way of showing one. */
#ifndef SPILLWAY_TESTS_UNIT_MADE_RECORD_H
#define SPILLWAY_TESTS_UNIT_MADE_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Has a child process write it, and gives its bytes. */
unsigned char *made_record(size_t *bytes);

/*
 * Spoils a copy as `edits` say, reads it, and writes all its reports. Those that are JSON go to
 * `json_fd`, one after another. False if the reader refused it.
 */
bool show_spoilt_record(const unsigned char *whole, size_t bytes, const uint8_t *edits,
                        size_t edit_bytes, int json_fd);

#endif
