#include "tools/report/internal.h"

#include <stdlib.h>
#include <string.h>

/* An estimate may be off by this part. */
enum { ESTIMATE_ERROR_PART = 10 };

/* Each run may have had its own build, in its own folder. An edit moves the lines below it. */
static bool is_like(const struct place *a, const struct place *b, bool may_have_moved)
{
    return strcmp(a->function, b->function) == 0 &&
           strcmp(path_last_part(a->line ? a->file : a->module),
                  path_last_part(b->line ? b->file : b->module)) == 0 &&
           (may_have_moved || (a->line == b->line && (a->line > 0 || a->offset == b->offset)));
}

/* Takes what the first holder like that one has. */
static void take_like(struct holders *holders, struct site_change *change, bool may_have_moved)
{
    const struct holder *like = &change->holder;
    for (struct holder *one = holders->all; one < holders->all + holders->count; one++) {
        if (one->bytes > 0 && one->has_caller == like->has_caller &&
            is_like(&one->place, &like->place, may_have_moved) &&
            (!one->has_caller || is_like(&one->caller, &like->caller, may_have_moved))) {
            change->bytes[0] = one->bytes;
            change->is_estimate |= holder_is_estimate(one);
            one->bytes = 0;
            return;
        }
    }
}

static double growth_of(const struct site_change *change)
{
    return (double)change->bytes[1] - (double)change->bytes[0];
}

static int by_falling_growth(const void *left, const void *right)
{
    return (growth_of(left) < growth_of(right)) - (growth_of(left) > growth_of(right));
}

static bool is_noise(const struct site_change *change)
{
    const uint64_t most_bytes = max_u64(change->bytes[0], change->bytes[1]);
    return most_bytes - min_u64(change->bytes[0], change->bytes[1]) <
           MIB + (change->is_estimate ? most_bytes / ESTIMATE_ERROR_PART : 0);
}

static struct site_change change_of(const struct holder *holder, size_t side)
{
    struct site_change change = {*holder, .is_estimate = holder_is_estimate(holder)};
    change.bytes[side] = holder->bytes;
    return change;
}

struct site_change *site_changes_between(const struct run runs[2], size_t *count)
{
    struct holders *sides = must_allocate(2, sizeof *sides);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < runs[side].count; i++) {
            struct record *record = runs[side].records[i];
            names_find(record, NAMING_BRIEF);
            /* A forked child that is about to exec() has all of its parent's sites. */
            if (!record->was_replaced || !record->base->process.forked)
                holders_add(&sides[side], &record->contents, AT_PEAK);
        }
    }
    struct site_change *changes =
        must_allocate(sides[0].count + sides[1].count + 1, sizeof *changes);
    size_t all = 0;
    for (; all < sides[1].count; all++) {
        changes[all] = change_of(&sides[1].all[all], 1);
        take_like(&sides[0], &changes[all], false);
    }
    for (size_t i = 0; i < all; i++) {
        if (changes[i].bytes[0] == 0)
            take_like(&sides[0], &changes[i], true);
    }
    for (size_t i = 0; i < sides[0].count; i++)
        changes[all++] = change_of(&sides[0].all[i], 0);
    free(sides);
    *count = 0;
    for (size_t i = 0; i < all; i++) {
        if (!is_noise(&changes[i]))
            changes[(*count)++] = changes[i];
    }
    qsort(changes, *count, sizeof *changes, by_falling_growth);
    return changes;
}
