#include "tools/report/names.h"

#include "tools/report/debug_info.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { FUNCTION_COLUMNS = 70 };

bool place_is_wrapper(const struct place *place)
{
    static const char *const wrappers[] = {
        "std::*",     "__gnu_cxx::*",    "operator new*", "*::operator new*", "*::allocate",
        "*[mc]alloc", "*[MC]alloc",      "*[mc]alloc_*",  "*[Rr]ealloc",      "*realloc_*",
        "*memalign*", "*aligned_alloc*", "Eigen::*",      "PyMem_*",          "PyDataMem_*",
        "Rf_alloc*",  "R_alloc"};
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++) {
        if (fnmatch(wrappers[i], place->function, 0) == 0)
            return true;
    }
    return strncmp(place->file, "/usr/include/", strlen("/usr/include/")) == 0 ||
           strstr(place->file, "/include/c++/");
}

static void note_missing_line(struct record *record, const struct stored_module *module)
{
    static const char *const notes[] = {
        [BINARY_SAME] = "a binary has no line numbers: build it with -g, which costs no speed",
        [BINARY_MISSING] = "a binary is not where it was in the run, so its sites are offsets",
        [BINARY_REBUILT] = "a binary was rebuilt since the run, so its sites are offsets"};
    if (module && !record->naming_note)
        record->naming_note = notes[debug_info_state(debug_info_of(module))];
}

static size_t spell_out(const struct record_base *base, const struct stored_site *site,
                        struct place *places)
{
    places[0] = site_place(base, site, 0);
    if (site->kind == SITE_STATIC && site_module(base, site, 0))
        places[0].function = debug_info_static_arrays(debug_info_of(site_module(base, site, 0)));
    if (site->kind != SITE_STACK)
        return 1;
    /* The C library's start-up frames say nothing. */
    size_t end = site->frame_count;
    for (size_t frame = end; frame-- > site->caller + 1U && frame + 3 >= site->frame_count;) {
        const struct stored_module *module = site_module(base, site, frame);
        if (module && module_is_runtime(module) && site->frame_count < RECORD_FRAMES)
            end = frame;
    }
    size_t count = 0;
    for (size_t frame = site->caller; frame < end; frame++) {
        const struct stored_module *module = site_module(base, site, frame);
        places[count] = site_place(base, site, frame);
        count +=
            module ? debug_info_places(debug_info_of(module), places[count], places + count) : 1;
    }
    return count;
}

static struct named_site name_site(struct record *record, const struct stored_site *site)
{
    static struct place places[RECORD_FRAMES * MOST_INLINED];
    size_t count = spell_out(record->base, site, places);
    size_t first = 0;
    while (first < count && place_is_wrapper(&places[first]))
        first++;
    if (first == count)
        first = 0;
    /* gfortran's main() only calls the main program. */
    if (count > first + 1 && strcmp(places[count - 1].function, "main") == 0 &&
        strcasestr(path_last_part(places[count - 1].file), ".f"))
        count--;
    if (site->kind == SITE_STACK && places[first].line == 0 &&
        site->peak_bytes >= record->base->peak_tracked_bytes / 10)
        note_missing_line(record, site_module(record->base, site, site->caller));
    struct named_site named = {must_allocate(count - first, sizeof *places), count - first};
    memcpy(named.places, places + first, named.place_count * sizeof *places);
    return named;
}

void names_find(struct record *record)
{
    if (record->contents.names)
        return;
    struct named_site *names = must_allocate(record->contents.site_count, sizeof *names);
    for (uint32_t i = 0; i < record->contents.site_count; i++)
        names[i] = name_site(record, &record->base->sites[i]);
    record->contents.names = names;
}

bool places_are_same(const struct place *a, const struct place *b)
{
    if (a->line != b->line || strcmp(a->function, b->function) != 0)
        return false;
    return a->line > 0 ? strcmp(a->file, b->file) == 0
                       : a->offset == b->offset && strcmp(a->module, b->module) == 0;
}

void place_write(struct output *out, const struct place *place)
{
    char function[FUNCTION_COLUMNS + sizeof "..."];
    snprintf(function, sizeof function, "%.*s%s", FUNCTION_COLUMNS, place->function,
             strlen(place->function) > FUNCTION_COLUMNS ? "..." : "");
    if (place->line == 0 && place->offset == 0) {
        output_shown(out, function);
        output_add(out, "%s", place->module[0] ? ", in " : "");
        output_shown(out, path_last_part(place->module));
        return;
    }
    output_shown(out, path_last_part(place->line > 0 ? place->file : place->module));
    if (place->line > 0)
        output_add(out, ":%" PRIu32, place->line);
    else
        output_add(out, "+0x%" PRIx64, place->offset);
    output_add(out, "%s", function[0] ? " in " : "");
    output_shown(out, function);
}
