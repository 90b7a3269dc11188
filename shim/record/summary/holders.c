#include "shim/record/summary/internal.h"

#include <stdio.h>

/* Each divides all that the holders have. */
enum {
    OWN_LINE_PART = 10, /* a caller that has this much is not merged with the place's others */
    NOISE_PART = 100    /* an estimate below this gets no line */
};

static void absorb(struct holder *holder, const struct holder *part)
{
    holder->bytes = add_u64(holder->bytes, part->bytes);
    holder->spilled_bytes = add_u64(holder->spilled_bytes, part->spilled_bytes);
    holder->estimated_bytes = add_u64(holder->estimated_bytes, part->estimated_bytes);
}

static void add_holder(struct holders *holders, const struct holder *new)
{
    for (struct holder *known = holders->all; known < holders->all + holders->count; known++) {
        if (known->has_caller == new->has_caller && places_are_same(&known->place, &new->place) &&
            (!new->has_caller || places_are_same(&known->caller, &new->caller))) {
            absorb(known, new);
            return;
        }
    }
    if (holders->count < MOST_HOLDERS)
        holders->all[holders->count++] = *new;
    else
        holders->unlisted_bytes = add_u64(holders->unlisted_bytes, new->bytes);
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
                                    held.spilled_bytes, site_is_estimated(site) ? bytes : 0});
    }
}

static void merge_small_callers(struct holders *holders, uint64_t least_bytes)
{
    struct holder *end = holders->all + holders->count;
    for (struct holder *first = holders->all; first < end; first++) {
        if (first->bytes == 0 || first->bytes >= least_bytes)
            continue;
        for (struct holder *other = first + 1; other < end; other++) {
            if (other->bytes == 0 || other->bytes >= least_bytes ||
                !places_are_same(&first->place, &other->place))
                continue;
            absorb(first, other);
            first->has_caller = false;
            other->bytes = 0;
        }
    }
}

static bool is_estimate(const struct holder *holder)
{
    return holder->estimated_bytes > holder->bytes / NOISE_PART;
}

static void write_holder(struct output *out, const struct holder *holder)
{
    char size[32];
    struct text text = {.length = 0};
    snprintf(size, sizeof size, "%s%s", is_estimate(holder) ? "~" : "", SIZE(holder->bytes));
    place_add(&text, &holder->place);
    if (holder->has_caller) {
        text_add(&text, ", from ");
        place_add(&text, &holder->caller);
    }
    if (holder->spilled_bytes == holder->bytes)
        text_add(&text, " (spilled)");
    else if (holder->spilled_bytes > 0)
        text_add(&text, " (%s spilled)", SIZE(holder->spilled_bytes));
    output_add(out, "%*s%11s  ", LABEL_COLUMNS - 1, "", size);
    output_shown(out, text.bytes);
    output_add(out, "%s\n", is_estimate(holder) ? " (estimated)" : "");
}

/* NULL if none is left that deserves a line. */
static struct holder *largest_of(struct holders *holders, uint64_t noise_bytes)
{
    struct holder *largest = NULL;
    for (struct holder *one = holders->all; one < holders->all + holders->count; one++) {
        if (one->bytes > (is_estimate(one) ? noise_bytes : noise_bytes / NOISE_PART) &&
            (!largest || one->bytes > largest->bytes))
            largest = one;
    }
    return largest;
}

void holders_write(struct output *out, struct holders *holders, size_t most)
{
    uint64_t all_bytes = holders->unlisted_bytes;
    for (size_t i = 0; i < holders->count; i++)
        all_bytes = add_u64(all_bytes, holders->all[i].bytes);
    merge_small_callers(holders, all_bytes / OWN_LINE_PART);
    uint64_t rest_bytes = all_bytes;
    for (struct holder *next = NULL;
         most-- > 0 && (next = largest_of(holders, max_u64(all_bytes / NOISE_PART, MIB)));) {
        write_holder(out, next);
        rest_bytes = sub_u64(rest_bytes, next->bytes);
        next->bytes = 0;
    }
    size_t rest = 0;
    for (size_t i = 0; i < holders->count; i++)
        rest += holders->all[i].bytes > 0;
    if (rest > 0)
        output_add(out, "%*s%10s  %zu more site%s\n", LABEL_COLUMNS, "", SIZE(rest_bytes), rest,
                   plural(rest));
    holders->count = 0;
    holders->unlisted_bytes = 0;
}
