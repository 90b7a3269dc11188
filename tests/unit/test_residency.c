/* The residency cache and its advice, against a model that keeps a plain array in order. */
#include "tests/unit/seeded.h"

#include "planner/residency.h"

#include <string.h>

enum { RANGES = 12, FULL_BYTES = 8, NONE = -1 };

struct model {
    struct {
        uint32_t bytes, pins;
        bool pinned_before, preferred, uncached;
        enum miss_reason absence;
    } of[RANGES];
    int order[RANGES]; /* unheld resident ranges, the next to go first */
    int listed;
    struct residency counts;
};

static void take_out(struct model *model, int range)
{
    int kept = 0;
    for (int i = 0; i < model->listed; i++)
        if (model->order[i] != range)
            model->order[kept++] = model->order[i];
    model->listed = kept;
}

static void requeue(struct model *model, int range)
{
    take_out(model, range);
    if (model->of[range].bytes == 0 || model->of[range].pins > 0)
        return;
    const int place = model->of[range].uncached ? 0 : model->listed;
    memmove(&model->order[place + 1], &model->order[place],
            (size_t)(model->listed++ - place) * sizeof(int));
    model->order[place] = range;
}

static void model_observe(struct model *model, int range, uint32_t bytes)
{
    const uint32_t before = model->of[range].bytes;
    if (model->of[range].pins > 0)
        return;
    model->of[range].bytes = bytes;
    if (before > 0 && bytes == 0)
        model->of[range].absence = MISS_EVICTED;
    if (bytes > before || bytes == 0)
        requeue(model, range);
}

static bool model_pin(struct model *model, int range)
{
    const uint32_t before = model->of[range].bytes;
    if (before == FULL_BYTES) {
        model->counts.hits++;
        model->counts.avoided_bytes += FULL_BYTES;
    } else {
        model->counts.misses++;
        model->counts.loaded_bytes += FULL_BYTES - before;
        model->counts.last_miss = before ? MISS_PARTLY_RESIDENT : model->of[range].absence;
    }
    if (model->of[range].pins++ == 0)
        model->of[range].preferred = model->of[range].pinned_before;
    model->of[range].pinned_before = true;
    model->of[range].bytes = FULL_BYTES;
    take_out(model, range);
    return before == FULL_BYTES;
}

static void model_remove(struct model *model, int range, enum miss_reason why)
{
    if (model->of[range].pins > 0)
        return;
    model->counts.evictions += why == MISS_EVICTED && model->of[range].bytes > 0;
    model_observe(model, range, 0);
    if (why == MISS_FREED)
        memset(&model->of[range], 0, sizeof model->of[range]);
    model->of[range].absence = why;
}

static int model_victim(struct model *model, uint64_t bound_bytes)
{
    uint64_t bytes = 0;
    for (int i = 0; i < model->listed; i++)
        bytes += model->of[model->order[i]].bytes;
    if (bytes <= bound_bytes || model->listed < 2)
        return NONE;
    while (model->of[model->order[0]].preferred) {
        model->of[model->order[0]].preferred = false;
        requeue(model, model->order[0]);
    }
    return model->order[0];
}

static void assert_agree(const struct model *model, const struct residency *cache,
                         const struct resident_range *ranges)
{
    const struct resident_range *older = NULL;
    const struct resident_range *entry = cache->oldest;
    for (int i = 0; i < model->listed; i++, older = entry, entry = entry->newer) {
        assert_ptr_equal(entry, &ranges[model->order[i]]);
        assert_ptr_equal(entry->older, older);
    }
    assert_null(entry);
    assert_ptr_equal(cache->newest, older);
    struct residency expected = model->counts;
    for (int range = 0; range < RANGES; range++) {
        expected.entries += model->of[range].bytes > 0;
        expected.retained_bytes += model->of[range].bytes;
        expected.pinned_bytes += model->of[range].pins > 0 ? model->of[range].bytes : 0;
    }
    assert_int_equal(cache->entries, expected.entries);
    assert_int_equal(cache->retained_bytes, expected.retained_bytes);
    assert_int_equal(cache->pinned_bytes, expected.pinned_bytes);
    assert_int_equal(cache->hits, expected.hits);
    assert_int_equal(cache->misses, expected.misses);
    assert_int_equal(cache->loaded_bytes, expected.loaded_bytes);
    assert_int_equal(cache->avoided_bytes, expected.avoided_bytes);
    assert_int_equal(cache->evictions, expected.evictions);
    assert_int_equal(cache->last_miss, expected.last_miss);
}

static void evict(struct model *model, struct residency *cache, struct resident_range *ranges,
                  uint64_t bound_bytes)
{
    for (int victim; (victim = model_victim(model, bound_bytes)) != NONE;) {
        assert_ptr_equal(residency_victim(cache, bound_bytes), &ranges[victim]);
        residency_remove(cache, &ranges[victim], MISS_EVICTED);
        model_remove(model, victim, MISS_EVICTED);
    }
    assert_null(residency_victim(cache, bound_bytes));
}

static void random_use_matches_the_model(void **state)
{
    (void)state;
    struct model model = {0};
    struct residency cache = {0};
    struct resident_range ranges[RANGES] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 100000; step++) {
        const int range = (int)seeded_below(&seed, RANGES);
        const uint32_t amount = (uint32_t)seeded_below(&seed, FULL_BYTES + 1);
        const uint64_t choice = seeded_below(&seed, 16);
        if (choice < 5) {
            residency_observe(&cache, &ranges[range], amount);
            model_observe(&model, range, amount);
        } else if (choice < 7) {
            assert_int_equal(residency_pin(&cache, &ranges[range], FULL_BYTES),
                             model_pin(&model, range));
        } else if (choice < 12) {
            residency_unpin(&cache, &ranges[range]);
            if (model.of[range].pins > 0 && --model.of[range].pins == 0)
                requeue(&model, range);
        } else if (choice < 14) {
            const bool uncached = amount < 3;
            residency_advise(&cache, &ranges[range], uncached ? HINT_UNCACHED : HINT_CACHED);
            if (model.of[range].uncached != uncached) {
                model.of[range].uncached = uncached;
                requeue(&model, range);
            }
        } else if (choice < 15) {
            residency_remove(&cache, &ranges[range], MISS_FREED);
            model_remove(&model, range, MISS_FREED);
        } else {
            evict(&model, &cache, ranges, (uint64_t)amount * FULL_BYTES);
        }
        assert_agree(&model, &cache, ranges);
    }
    assert_true(cache.evictions > 1000 && cache.hits > 1000);
}

static void the_last_hint_of_each_kind_decides(void **state)
{
    (void)state;
    static const enum hint sets[] = {HINT_READ_MOSTLY, HINT_PREFERRED, HINT_UNCACHED};
    static const enum hint clears[] = {HINT_CLEAR_READ_MOSTLY, HINT_CLEAR_PREFERRED, HINT_CACHED};
    struct hints hints = {0};
    bool expected[3] = {0};
    for (uint64_t seed = 2, step = 0; step < 1000; step++) {
        const uint64_t kind = seeded_below(&seed, 3);
        const bool set = seeded_below(&seed, 2);
        assert_int_equal(hints_fold(&hints, (set ? sets : clears)[kind]), set != expected[kind]);
        expected[kind] = set;
        assert_int_equal(hints.read_mostly, expected[0]);
        assert_int_equal(hints.preferred, expected[1]);
        assert_int_equal(hints.uncached, expected[2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_use_matches_the_model),
                                       cmocka_unit_test(the_last_hint_of_each_kind_decides)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
