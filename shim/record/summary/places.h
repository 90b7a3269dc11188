/* The places in a program that a site's frames stand for, and how they are written. */
#ifndef SPILLWAY_RECORD_FORMAT_PLACES_H
#define SPILLWAY_RECORD_FORMAT_PLACES_H

#include "shim/os/text.h"
#include "shim/record/format/contents.h"

/* One native frame, with no source line. */
struct place site_place(const struct record_base *base, const struct stored_site *site,
                        size_t frame);

size_t site_script_depth(const struct stored_site *site);
struct place site_script_place(const struct record_base *base, const struct stored_site *site,
                               size_t depth);

/* A site's places from the program's own allocation outwards, as far as they are known. */
size_t contents_depth(const struct contents *contents, uint32_t site);
struct place contents_place(const struct contents *contents, uint32_t site, size_t depth);

/* The depth of the next caller that is worth naming, or 0 if there is none. */
size_t contents_caller_after(const struct contents *contents, uint32_t site, size_t depth);

/* True for a frame that only allocates on its caller's behalf. */
bool place_is_wrapper(const struct place *place);

bool places_are_same(const struct place *a, const struct place *b);

/* "solver.f90:41 in assemble", or else "solver+0x1a2b". The names in it come from outside. */
void place_add(struct text *text, const struct place *place);

/* The site's own place, and up to `most_callers` of its callers. */
void site_add(struct text *text, const struct contents *contents, uint32_t site,
              unsigned most_callers);

/* The site's own place, as far as the process itself can name it. */
void site_label(const struct record_base *base, const struct stored_site *site, char *text,
                size_t text_bytes);

#endif
