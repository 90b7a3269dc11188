#include "tools/report/internal.h"

#include <string.h>

/* Text gives a site's own place and a caller or two. */
enum { BRIEF_PLACES = 4 };

static void note_missing_line(struct record *record, const struct stored_module *module)
{
    static const char *const notes[] = {
        [BINARY_SAME] = "a binary has no line numbers: build it with -g, which costs no speed",
        [BINARY_MISSING] = "a binary is not where it was in the run, so its sites are offsets",
        [BINARY_REBUILT] = "a binary was rebuilt since the run, so its sites are offsets"};
    if (module && !record->naming_note)
        record->naming_note = notes[debug_info_state(debug_info_of(module))];
}

static bool holds_much(const struct record_base *base, const struct stored_site *site)
{
    return site->peak_bytes > 0 &&
           site->peak_bytes >=
               (site_is_estimated(site) ? base->peak_demand_bytes : base->peak_tracked_bytes) / 10;
}

/*
 * Fills in the place of one frame, and adds those that were inlined there. An interpreter's source
 * lines take a tenth of a second to read, which a summary does not spend on a minor site.
 */
static size_t spell_out_frame(const struct stored_site *site, const struct stored_module *module,
                              bool is_minor, struct place *places)
{
    if (!module || (site->script[0] && (module_has(module, LIBRARY_ALLOCATES_FOR_CALLER) ||
                                        module_has(module, LIBRARY_IS_INTERPRETER) ||
                                        runtime_has(PATH_IS_INSTALLED, module->path))))
        return 1;
    if (!is_minor || !module_has(module, LIBRARY_IS_INTERPRETER))
        return debug_info_places(debug_info_of(module), places[0], places);
    places[0].function = debug_info_function(debug_info_of(module), places[0].offset);
    return 1;
}

/* Stops once it has `enough` places that are not wrappers. */
static size_t spell_out(const struct record_base *base, const struct stored_site *site,
                        size_t enough, struct place *places)
{
    places[0] = site_place(base, site, 0);
    if (site->kind == SITE_STATIC && site_module(base, site, 0))
        places[0].function = debug_info_static_arrays(debug_info_of(site_module(base, site, 0)));
    if (site->kind == SITE_STATIC || site->kind == SITE_UNKNOWN)
        return 1;
    /* The C library's start-up frames say nothing. */
    size_t end = site->frame_count;
    for (size_t frame = end; frame-- > site->caller + 1U && frame + 3 >= site->frame_count;) {
        const struct stored_module *module = site_module(base, site, frame);
        if (module && module_has(module, LIBRARY_ALLOCATES_FOR_CALLER) &&
            site->frame_count < RECORD_FRAMES)
            end = frame;
    }
    const bool is_minor = enough < SIZE_MAX && !holds_much(base, site);
    size_t count = 0;
    for (size_t frame = site->caller, found = 0; frame < end && found < enough; frame++) {
        const struct stored_module *module = site_module(base, site, frame);
        size_t at = count;
        places[count] = site_place(base, site, frame);
        count += spell_out_frame(site, module, is_minor, places + count);
        for (; enough < SIZE_MAX && at < count; at++)
            found += (places[at].line > 0 || !site->script[0]) && !place_is_wrapper(&places[at]);
    }
    return count;
}

/* Native frames come before a script's only if they are the user's own, and have source lines. */
static size_t add_script(const struct record_base *base, const struct stored_site *site,
                         struct place *places, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (places[i].line > 0 && !place_is_wrapper(&places[i]))
            places[kept++] = places[i];
    }
    for (size_t depth = 0; depth < site_script_depth(site); depth++)
        places[kept++] = site_script_place(base, site, depth);
    return kept;
}

static struct named_site copy_of(const struct place *places, size_t count)
{
    struct named_site named = {must_allocate(count, sizeof *places), count};
    memcpy(named.places, places, count * sizeof *places);
    return named;
}

static struct named_site name_site(const struct record_base *base, const struct stored_site *site,
                                   size_t enough)
{
    static struct place places[RECORD_FRAMES * MOST_INLINED + RECORD_SCRIPT_DEPTH];
    size_t count = spell_out(base, site, enough, places);
    if (site->script[0])
        return copy_of(places, add_script(base, site, places, count));
    size_t first = 0;
    while (first < count && place_is_wrapper(&places[first]))
        first++;
    if (first == count)
        first = 0;
    /* gfortran's main() only calls the main program. */
    if (count > first + 1 && strcmp(places[count - 1].function, "main") == 0 &&
        strcasestr(path_last_part(places[count - 1].file), ".f"))
        count--;
    return copy_of(places + first, count - first);
}

static struct named_site name_in_full(const struct record_base *base,
                                      const struct stored_site *site)
{
    return name_site(base, site, SIZE_MAX);
}

static struct named_site name_briefly(const struct record_base *base,
                                      const struct stored_site *site)
{
    return name_site(base, site, BRIEF_PLACES);
}

void names_find(struct record *record, enum naming naming)
{
    struct contents *contents = &record->contents;
    if (contents->names)
        return;
    contents->names = must_allocate(contents->site_count, sizeof *contents->names);
    contents->name_site = naming == NAMING_BRIEF ? name_briefly : name_in_full;
    for (uint32_t i = 0; i < contents->site_count && !record->naming_note; i++) {
        const struct stored_site *site = &record->base->sites[i];
        if (site->script[0] || !holds_much(record->base, site))
            continue;
        const struct place place = contents_place(contents, i, 0);
        if (place.offset != 0 && place.line == 0)
            note_missing_line(record, site_module(record->base, site, site->caller));
    }
}
