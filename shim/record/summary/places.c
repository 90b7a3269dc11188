#include "shim/record/summary/internal.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { FUNCTION_COLUMNS = 70 };

struct place site_place(const struct record_base *base, const struct stored_site *site,
                        size_t frame)
{
    struct place place = {.function = "", .file = "", .module = ""};
    if (site->kind == SITE_UNKNOWN) {
        place.function = "(unknown site)";
        return place;
    }
    const struct stored_module *module = site_module(base, site, frame);
    if (module)
        place.module = module->path;
    if (site->kind == SITE_STATIC) {
        place.function = "static arrays";
        return place;
    }
    /* A return address may already belong to the next line. */
    place.offset = site->frames[frame] - 1 - (module ? module->bias : 0);
    return place;
}

size_t site_script_depth(const struct stored_site *site)
{
    size_t depth = 0;
    while (depth < RECORD_SCRIPT_DEPTH && site->script[depth] != 0)
        depth++;
    return depth;
}

struct place site_script_place(const struct record_base *base, const struct stored_site *site,
                               size_t depth)
{
    const struct stored_script_frame *frame = &base->script_frames[site->script[depth]];
    const char *file = path_is_notebook_cell(frame->file) ? "notebook cell" : frame->file;
    return (struct place){frame->function, file, frame->file, frame->line, 0};
}

static struct place unnamed_place(const struct record_base *base, const struct stored_site *site,
                                  size_t depth)
{
    return site->script[0] ? site_script_place(base, site, depth)
                           : site_place(base, site, site->caller + depth);
}

static const struct named_site *named(const struct contents *contents, uint32_t site)
{
    if (!contents->names[site].places)
        contents->names[site] = contents->name_site(contents->base, &contents->base->sites[site]);
    return &contents->names[site];
}

size_t contents_depth(const struct contents *contents, uint32_t site)
{
    const struct stored_site *stored = &contents->base->sites[site];
    if (contents->names)
        return named(contents, site)->place_count;
    return stored->script[0] ? site_script_depth(stored)
                             : max_u64(sub_u64(stored->frame_count, stored->caller), 1);
}

struct place contents_place(const struct contents *contents, uint32_t site, size_t depth)
{
    return contents->names ? named(contents, site)->places[depth]
                           : unnamed_place(contents->base, &contents->base->sites[site], depth);
}

size_t contents_caller_after(const struct contents *contents, uint32_t site, size_t depth)
{
    while (++depth < contents_depth(contents, site)) {
        const struct place place = contents_place(contents, site, depth);
        if (place.line == 0 && place.function[0] == '\0')
            return 0;
        if (place.offset == 0 || !place_is_wrapper(&place))
            return depth;
    }
    return 0;
}

bool place_is_wrapper(const struct place *place)
{
    static const char *const wrappers[] = {"*::allocate",  "*[mc]alloc",     "*[MC]alloc",
                                           "*[mc]alloc_*", "*[Rr]ealloc",    "*realloc_*",
                                           "*memalign*",   "*aligned_alloc*"};
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++) {
        if (fnmatch(wrappers[i], place->function, 0) == 0)
            return true;
    }
    return runtime_has(FUNCTION_ALLOCATES_FOR_CALLER, place->function) ||
           runtime_has(PATH_ALLOCATES_FOR_CALLER, place->file);
}

bool places_are_same(const struct place *a, const struct place *b)
{
    if (a->line != b->line || strcmp(a->function, b->function) != 0)
        return false;
    return a->line > 0 ? strcmp(a->file, b->file) == 0
                       : a->offset == b->offset && strcmp(a->module, b->module) == 0;
}

void place_add(struct text *text, const struct place *place)
{
    const char *ellipsis = strlen(place->function) > FUNCTION_COLUMNS ? "..." : "";
    if (place->line == 0 && place->offset == 0) {
        text_add(text, "%.*s%s%s%s", FUNCTION_COLUMNS, place->function, ellipsis,
                 place->function[0] && place->module[0] ? " of " : "",
                 path_last_part(place->module));
        return;
    }
    if (place->line > 0)
        text_add(text, "%s:%" PRIu32, path_last_part(place->file), place->line);
    else
        text_add(text, "%s+0x%" PRIx64, path_last_part(place->module), place->offset);
    text_add(text, "%s%.*s%s", place->function[0] ? " in " : "", FUNCTION_COLUMNS, place->function,
             ellipsis);
}

void site_add(struct text *text, const struct contents *contents, uint32_t site,
              unsigned most_callers)
{
    size_t depth = 0;
    do {
        const struct place place = contents_place(contents, site, depth);
        text_add(text, "%s", depth > 0 ? ", from " : "");
        place_add(text, &place);
    } while (most_callers-- > 0 && (depth = contents_caller_after(contents, site, depth)) > 0);
}

void site_label(const struct record_base *base, const struct stored_site *site, char *text,
                size_t text_bytes)
{
    const struct place place = unnamed_place(base, site, 0);
    struct text label = {.length = 0};
    place_add(&label, &place);
    snprintf(text, text_bytes, "%s", label.bytes);
}
