#include "shim/record/summary/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Each divides all that the holders have. */
enum {
    OWN_LINE_PART = 10, /* a caller that has this much is not merged with the place's others */
    NOISE_PART = 100    /* an estimate below this gets no line */
};

enum { MOST_GATHERING_DEPTH = 4 };

static void absorb(struct holder *holder, const struct holder *part)
{
    holder->bytes = add_u64(holder->bytes, part->bytes);
    holder->spilled_bytes = add_u64(holder->spilled_bytes, part->spilled_bytes);
    holder->estimated_bytes = add_u64(holder->estimated_bytes, part->estimated_bytes);
}

static void merge_small_callers(struct holders *holders, uint64_t least_bytes)
{
    struct holder *end = holders->all + holders->count;
    for (struct holder *first = holders->all; first < end; first++) {
        if (first->bytes == 0 || first->bytes >= least_bytes || first->gathered)
            continue;
        for (struct holder *other = first + 1; other < end; other++) {
            if (other->bytes == 0 || other->bytes >= least_bytes || other->gathered ||
                !places_are_same(&first->place, &other->place))
                continue;
            absorb(first, other);
            first->has_caller = false;
            other->bytes = 0;
        }
    }
}

static bool is_minor(const struct holder *holder, uint64_t all_bytes)
{
    return holder->bytes > 0 && holder->bytes < all_bytes / NOISE_PART && !holder->gathered;
}

static bool is_in_function(const struct place *place, const struct place *function)
{
    return strcmp(place->function, function->function) == 0 &&
           strcmp(place->module, function->module) == 0;
}

static bool is_under(const struct holder *holder, const struct place *function, size_t most_depth)
{
    const size_t depths = min_u64(contents_depth(holder->contents, holder->site), most_depth + 1);
    for (size_t depth = 0; depth < depths; depth++) {
        const struct place place = contents_place(holder->contents, holder->site, depth);
        if (is_in_function(&place, function))
            return true;
    }
    return false;
}

/* Makes one holder of the minor ones under a caller of `sample`, if that is worth a line. */
static void gather_under(struct holders *holders, struct holder *sample, size_t depth,
                         uint64_t all_bytes)
{
    struct holder *end = holders->all + holders->count;
    struct holder group = {.place = contents_place(sample->contents, sample->site, depth)};
    bool is_member[MOST_HOLDERS];
    for (struct holder *one = holders->all; one < end; one++) {
        is_member[one - holders->all] =
            one->gathered ? is_in_function(&one->place, &group.place)
                          : is_minor(one, all_bytes) && is_under(one, &group.place, depth);
        if (is_member[one - holders->all]) {
            absorb(&group, one);
            group.gathered += one->gathered ? one->gathered : 1;
        }
    }
    if (group.bytes < all_bytes / OWN_LINE_PART)
        return;
    for (struct holder *one = holders->all; one < end; one++) {
        if (is_member[one - holders->all])
            *one = (struct holder){.bytes = 0};
    }
    group.place.line = 0;
    group.place.offset = 0;
    *sample = group;
}

/* Merges those that are too small for lines of their own. Gives what all hold together. */
static uint64_t condense(struct holders *holders)
{
    uint64_t all_bytes = holders->unlisted_bytes;
    for (size_t i = 0; i < holders->count; i++)
        all_bytes = add_u64(all_bytes, holders->all[i].bytes);
    merge_small_callers(holders, all_bytes / OWN_LINE_PART);
    for (size_t depth = 0; depth < MOST_GATHERING_DEPTH; depth++) {
        uint64_t passed_bytes = 0;
        for (struct holder *one = holders->all; one < holders->all + holders->count; one++) {
            /* Trying one in each hundredth of the bytes is enough to find a tenth. */
            if (!is_minor(one, all_bytes) || (passed_bytes += one->bytes) < all_bytes / NOISE_PART)
                continue;
            passed_bytes = 0;
            if (depth < contents_depth(one->contents, one->site))
                gather_under(holders, one, depth, all_bytes);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < holders->count; i++) {
        if (holders->all[i].bytes > 0)
            holders->all[kept++] = holders->all[i];
    }
    holders->count = kept;
    return all_bytes;
}

static void add_holder(struct holders *holders, const struct holder *new)
{
    for (struct holder *known = holders->all; known < holders->all + holders->count; known++) {
        if (known->has_caller == new->has_caller && !known->gathered &&
            places_are_same(&known->place, &new->place) &&
            (!new->has_caller || places_are_same(&known->caller, &new->caller))) {
            absorb(known, new);
            return;
        }
    }
    if (holders->count == MOST_HOLDERS && holders->unlisted == 0)
        condense(holders);
    if (holders->count < MOST_HOLDERS) {
        holders->all[holders->count++] = *new;
    } else {
        holders->unlisted++;
        holders->unlisted_bytes = add_u64(holders->unlisted_bytes, new->bytes);
    }
}

void holders_add(struct holders *holders, const struct contents *contents, enum moment moment)
{
    const struct account account = account_at(contents->base, moment);
    for (uint32_t i = 0; i < contents->site_count; i++) {
        const uint32_t number = contents->sites_by_peak[i];
        const struct stored_site *site = &contents->base->sites[number];
        const struct holding held = account_site(contents->base, &account, site);
        const uint64_t bytes = add_u64(held.heap_bytes, held.spilled_bytes);
        if (bytes == 0)
            continue;
        const size_t caller = contents_caller_after(contents, number, 0);
        add_holder(holders,
                   &(struct holder){contents_place(contents, number, 0),
                                    contents_place(contents, number, caller), caller > 0, bytes,
                                    held.spilled_bytes, site_is_estimated(site) ? bytes : 0,
                                    contents, .site = number});
    }
}

bool holder_is_estimate(const struct holder *holder)
{
    return holder->estimated_bytes > holder->bytes / NOISE_PART;
}

void holder_add_name(struct text *text, const struct holder *holder)
{
    if (holder->gathered)
        text_add(text, "%" PRIu32 " sites under ", holder->gathered);
    place_add(text, &holder->place);
    if (holder->has_caller) {
        text_add(text, ", from ");
        place_add(text, &holder->caller);
    }
}

static void write_holder(struct output *out, const struct holder *holder)
{
    char size[32];
    struct text text = {.length = 0};
    snprintf(size, sizeof size, "%s%s", holder_is_estimate(holder) ? "~" : "", SIZE(holder->bytes));
    holder_add_name(&text, holder);
    if (holder->spilled_bytes == holder->bytes)
        text_add(&text, " (spilled)");
    else if (holder->spilled_bytes > 0)
        text_add(&text, " (%s spilled)", SIZE(holder->spilled_bytes));
    output_add(out, "%*s%11s  ", LABEL_COLUMNS - 1, "", size);
    output_shown(out, text.bytes);
    output_add(out, "%s\n", holder_is_estimate(holder) ? " (estimated)" : "");
}

/* NULL if none is left that deserves a line. */
static struct holder *largest_of(struct holders *holders, uint64_t noise_bytes)
{
    struct holder *largest = NULL;
    for (struct holder *one = holders->all; one < holders->all + holders->count; one++) {
        if (one->bytes > (holder_is_estimate(one) ? noise_bytes : noise_bytes / NOISE_PART) &&
            (!largest || one->bytes > largest->bytes))
            largest = one;
    }
    return largest;
}

void holders_write(struct output *out, struct holders *holders, size_t most)
{
    const uint64_t all_bytes = condense(holders);
    uint64_t rest_bytes = all_bytes;
    for (struct holder *next = NULL;
         most-- > 0 && (next = largest_of(holders, max_u64(all_bytes / NOISE_PART, MIB)));) {
        write_holder(out, next);
        rest_bytes = sub_u64(rest_bytes, next->bytes);
        next->bytes = 0;
    }
    size_t rest = holders->unlisted;
    for (size_t i = 0; i < holders->count; i++)
        rest += holders->all[i].bytes > 0 ? max_u64(holders->all[i].gathered, 1) : 0;
    if (rest > 0)
        output_add(out, "%*s%10s  %zu more site%s\n", LABEL_COLUMNS, "", SIZE(rest_bytes), rest,
                   plural(rest));
    holders->count = holders->unlisted = 0;
    holders->unlisted_bytes = 0;
}
