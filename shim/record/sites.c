/* Allocation sites: one for each distinct stack. */
#include "shim/os/reentry_guard.h"
#include "shim/record/attach.h"
#include "shim/record/format/contents.h"
#include "shim/record/modules.h"
#include "shim/record/record.h"
#include "shim/record/store.h"
#include "shim/record/unwind.h"

#include <errno.h>
#include <string.h>

enum {
    INDEX_SLOTS = 2 * RECORD_SITES,
    MOST_OWN_FRAMES = 12,
    /* The last quarter of the table keeps fewer callers, so that deep recursion can't fill it. */
    CROWDED_SITES = RECORD_SITES * 3 / 4,
    CROWDED_CALLERS = 2
};

/* Open addressing over the sites' hashes. Guarded by the store's lock. */
static uint16_t site_index[INDEX_SLOTS];
/* Sites before this one may have frames in code that has gone, so they no longer match. */
static uint32_t first_matching_site;
static uint32_t modules_gone;

static uint16_t *slot_for(const struct stored_site *wanted)
{
    for (uint64_t probe = wanted->hash;; probe++) {
        uint16_t *slot = &site_index[probe % INDEX_SLOTS];
        const struct stored_site *site = &store.base->sites[*slot];
        if (*slot == 0 || (*slot >= first_matching_site && site->hash == wanted->hash &&
                           site->kind == wanted->kind))
            return slot;
    }
}

static uint32_t find_site(struct stored_site *wanted)
{
    wanted->hash = record_hash(wanted->frames, wanted->frame_count * sizeof *wanted->frames);
    store_lock();
    if (modules_gone != modules_unwound_and_gone()) {
        modules_gone = modules_unwound_and_gone();
        first_matching_site = store.base->site_count;
    }
    const uint32_t site = *slot_for(wanted);
    store_unlock();
    return site;
}

/* Finds the program's own frame, and marks the modules that the unwinder has learnt about. */
static bool place_frames(struct stored_site *site)
{
    store_lock();
    site->module_count = (uint16_t)store.base->module_count;
    for (uint16_t i = site->frame_count; i-- > 0;) {
        const struct stored_module *module = site_module(store.base, site, i);
        if (module)
            modules_mark_unwound(module);
        if (!module || !module_is_runtime(module))
            site->caller = i;
    }
    const bool is_crowded = store.base->site_count >= CROWDED_SITES;
    store_unlock();
    return is_crowded;
}

static uint32_t add_site(const struct stored_site *site)
{
    store_lock();
    uint16_t *slot = slot_for(site);
    const uint32_t count = store.base->site_count;
    if (*slot == 0 && count < RECORD_SITES) {
        store.base->sites[count] = *site;
        STORE_PUBLISH(store.base->site_count, count + 1);
        *slot = (uint16_t)count;
    }
    const uint32_t added = *slot;
    store_unlock();
    return added;
}

static uint32_t site_of(struct stored_site *site)
{
    uint32_t known = find_site(site);
    if (known == 0 && place_frames(site) && site->caller + CROWDED_CALLERS < site->frame_count) {
        site->frame_count = site->caller + CROWDED_CALLERS;
        known = find_site(site);
    }
    return known != 0 ? known : add_site(site);
}

static void read_stack(struct stored_site *site)
{
    void *frames[MOST_OWN_FRAMES + RECORD_FRAMES];
    const int count =
        unwind_stack(frames, sizeof frames / sizeof *frames, modules_unwound_and_gone() > 0);
    for (int i = 0; i < count && site->frame_count < RECORD_FRAMES; i++) {
        if (!modules_is_ours((uintptr_t)frames[i]))
            site->frames[site->frame_count++] = (uintptr_t)frames[i];
    }
}

static uint32_t site_for(enum site_kind kind, const void *address)
{
    if (!store.base || !unwind_enter())
        return 0;
    const struct reentry_guard guard = reentry_guard_begin();
    attach_file_if_due();
    modules_refresh();
    struct stored_site site = {.kind = (uint16_t)kind};
    if (kind == SITE_STACK)
        read_stack(&site);
    else
        site.frames[site.frame_count++] = (uintptr_t)address;
    const uint32_t found = site.frame_count > 0 ? site_of(&site) : 0;
    reentry_guard_end(guard);
    unwind_leave();
    return found;
}

void record_before_dlopen(void)
{
    if (!store.base || !unwind_enter())
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    unwind_load_all();
    reentry_guard_end(guard);
    unwind_leave();
}

uint32_t record_site_here(void)
{
    return site_for(SITE_STACK, NULL);
}

uint32_t record_site_static(const void *address)
{
    return site_for(SITE_STATIC, address);
}

void record_site_name(uint32_t site, char *text, size_t text_bytes)
{
    const int saved_errno = errno;
    if (store.base && site != 0 && site < store.base->site_count)
        site_label(store.base, &store.base->sites[site], text, text_bytes);
    else if (text_bytes > 0)
        text_copy(text, text_bytes, "an allocation");
    errno = saved_errno;
}
