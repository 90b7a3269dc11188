/* Allocation sites: one for each distinct stack. */
#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/record/summary/summary.h"

#include <errno.h>
#include <string.h>

enum {
    INDEX_SLOTS = 2 * RECORD_SITES,
    /* Large allocations have one half of the table, and estimates the other. */
    SITES_IN_HALF = RECORD_SITES / 2,
    /* The last quarter of each keeps fewer callers, so that deep recursion can't fill it. */
    CROWDED_SITES = SITES_IN_HALF * 3 / 4,
    CROWDED_CALLERS = 2
};

/* Open addressing over the sites' hashes. Guarded by the store's lock. */
static uint16_t site_index[INDEX_SLOTS];
/* Sites before this one may have frames in code that has gone, so they no longer match. */
static uint32_t first_matching_site;
static uint32_t known_gone_count;
static uint32_t estimated_count;

static uint32_t count_in_half(const struct stored_site *site)
{
    return site_is_estimated(site) ? estimated_count : store.base->site_count - estimated_count;
}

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
    wanted->hash = stored_site_hash(wanted);
    store_lock();
    if (known_gone_count != modules_gone()) {
        known_gone_count = modules_gone();
        first_matching_site = store.base->site_count;
    }
    const uint32_t site = *slot_for(wanted);
    store_unlock();
    return site;
}

/* Finds the program's own frame. True if the table is crowded. */
static bool place_frames(struct stored_site *site)
{
    store_lock();
    site->module_count = (uint16_t)store.base->module_count;
    for (uint16_t i = site->frame_count; i-- > 0;) {
        const struct stored_module *module = site_module(store.base, site, i);
        if (!module || !module_has(module, LIBRARY_ALLOCATES_FOR_CALLER))
            site->caller = i;
    }
    const bool is_crowded = count_in_half(site) >= CROWDED_SITES;
    store_unlock();
    return is_crowded;
}

static uint32_t add_site(const struct stored_site *site)
{
    store_lock();
    uint16_t *slot = slot_for(site);
    const uint32_t count = store.base->site_count;
    if (*slot == 0 && count_in_half(site) < SITES_IN_HALF) {
        estimated_count += site_is_estimated(site);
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
    if (known == 0 && place_frames(site)) {
        site->frame_count = (uint16_t)min_u64(site->frame_count, site->caller + CROWDED_CALLERS);
        memset(site->script + CROWDED_CALLERS, 0,
               sizeof site->script - CROWDED_CALLERS * sizeof *site->script);
        known = find_site(site);
    }
    return known != 0 ? known : add_site(site);
}

static void read_stack(struct stored_site *site, const struct site_request *request)
{
    struct module_walk walk;
    modules_begin_walk(&walk);
    if (request->frame.pc)
        site->frame_count =
            (uint16_t)unwind_stack(&walk, request->frame, site->frames, RECORD_FRAMES);
    if (site->frame_count == 0 && request->address) {
        site->frames[site->frame_count++] = (uintptr_t)request->address;
        if (request->kind == SITE_STATIC)
            modules_add_at(&walk, site->frames[0]);
        else
            modules_with_code(&walk, site->frames[0] - 1);
    }
    modules_end_walk(&walk);
}

/*
 * A script's own frames say more than its interpreter's, so the native stack then ends there. It is
 * not inlined, so that its large frame is never on the stack beside the unwinder's.
 */
static __attribute__((noinline)) void read_script(struct stored_site *site)
{
    const struct stored_module *allocator = modules_find(site->frames[0]);
    struct script_stack stack;
    script_read(&stack, allocator && runtime_has(PATH_ALLOCATES_UNLOCKED, allocator->path));
    script_table_add(&stack, site->script);
    const struct stored_module *interpreter = modules_find((uintptr_t)script_interpreter());
    for (uint16_t i = 0; site->script[0] && interpreter && i < site->frame_count; i++)
        if (interpreter->start <= site->frames[i] && site->frames[i] < interpreter->end)
            site->frame_count = i > 0 ? i : 1;
}

uint32_t site_for(const struct site_request *request)
{
    struct stored_site site = {.kind = (uint16_t)request->kind};
    read_stack(&site, request);
    if (site.frame_count > 0 && request->reads_script && script_interpreter())
        read_script(&site);
    return site.frame_count > 0 ? site_of(&site) : 0;
}

static uint32_t site_of_large(const struct site_request *request)
{
    if (!store_is_open() || store_is_locked_here())
        return 0;
    const struct reentry_guard guard = reentry_guard_begin();
    attach_file_if_due();
    const uint32_t found = site_for(request);
    reentry_guard_end(guard);
    return found;
}

uint32_t record_site_here(void)
{
    return site_of_large(
        &(struct site_request){SITE_STACK, .frame = unwind_here(), .reads_script = true});
}

uint32_t record_site_static(const void *address)
{
    return site_of_large(&(struct site_request){SITE_STATIC, .address = address});
}

void record_site_name(uint32_t site, char *text, size_t text_bytes)
{
    const int saved_errno = errno;
    if (store_is_open() && site != 0 && site < store.base->site_count)
        site_label(store.base, &store.base->sites[site], text, text_bytes);
    else if (text_bytes > 0)
        text_copy(text, text_bytes, "an allocation");
    errno = saved_errno;
}
