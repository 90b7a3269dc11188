#include "shim/record/internal.h"

enum { BUCKETS = 8192, SAMPLES_PER_SLAB = 2048, TAG_OF_SEVERAL = 255 };

struct sample {
    const void *block;
    struct sample *next;
    uint64_t weight_bytes;
    uint32_t site;
};

_Atomic uint8_t sample_tags[1U << SAMPLE_SLOT_BITS];
_Atomic size_t sample_slot_mask;

/* Guarded by the store's lock. All the samples of one slot are in one bucket. */
static struct sample *buckets[BUCKETS];
static struct sample *free_samples;

static uint8_t tag_of(const void *block)
{
    return (uint8_t)(1 + ((uintptr_t)block >> (4 + SAMPLE_SLOT_BITS)) % (TAG_OF_SEVERAL - 1));
}

bool sample_table_may_hold(const void *block)
{
    const uint8_t tag =
        atomic_load_explicit(&sample_tags[sample_slot(block)], memory_order_relaxed);
    return tag == TAG_OF_SEVERAL || tag == tag_of(block);
}

static void retag(size_t slot)
{
    uint8_t tag = 0;
    for (const struct sample *sample = buckets[slot % BUCKETS]; sample; sample = sample->next)
        if (sample_slot(sample->block) == slot)
            tag = tag ? TAG_OF_SEVERAL : tag_of(sample->block);
    sample_tags[slot] = tag;
}

static void take_out(const void *block)
{
    struct sample **link = &buckets[sample_slot(block) % BUCKETS];
    while (*link && (*link)->block != block)
        link = &(*link)->next;
    struct sample *sample = *link;
    if (!sample)
        return;
    usage_estimate(sample->site, -(int64_t)sample->weight_bytes);
    *link = sample->next;
    sample->next = free_samples;
    free_samples = sample;
}

static void add_free_samples(void)
{
    const int saved_errno = errno;
    free_samples = pages_map(SAMPLES_PER_SLAB * sizeof *free_samples);
    for (size_t i = 0; free_samples && i + 1 < SAMPLES_PER_SLAB; i++)
        free_samples[i].next = &free_samples[i + 1];
    errno = saved_errno;
}

void sample_table_add(const void *block, uint32_t site, uint64_t weight_bytes)
{
    store_lock();
    if (sample_slot_mask == 0)
        sample_slot_mask = (1U << SAMPLE_SLOT_BITS) - 1;
    take_out(block); /* its last owner may have freed it behind our back */
    if (!free_samples)
        add_free_samples();
    struct sample *sample = free_samples;
    if (sample) {
        struct sample **bucket = &buckets[sample_slot(block) % BUCKETS];
        free_samples = sample->next;
        *sample = (struct sample){block, *bucket, weight_bytes, site};
        *bucket = sample;
        usage_estimate(site, (int64_t)weight_bytes);
    }
    retag(sample_slot(block));
    store_unlock();
}

void sample_table_remove(const void *block)
{
    store_lock();
    take_out(block);
    retag(sample_slot(block));
    store_unlock();
}
