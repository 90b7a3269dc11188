#include "shim/pager/internal.h"

#include "shim/budget/budget.h"

/* So many copies in a row show that it is a walk, which is worth a warning if it has no room. */
enum { SURE_COPIES = 3 };

/* What this thread has copied lately. */
static _Thread_local struct {
    struct strided_entries last;
    unsigned copies;    /* in a row, each one entry on from the one before */
    bool has_guessed;   /* that the last one began a walk */
    bool guessed_wrong; /* at any time */
} own;

static bool is_going_on(uint64_t now_ns)
{
    return now_ns < pager.band.end_ns;
}

static struct chunk_range chunks_of(const struct strided_entries *entries)
{
    return chunks_under((const void *)entries->first, strided_span_bytes(entries));
}

bool strided_walk_covers(const struct chunk *chunk, uint64_t now_ns)
{
    const struct strided_entries *entries = &pager.band.entries;
    const uint64_t start = (uintptr_t)chunk_address(chunk);
    return is_going_on(now_ns) && start + CHUNK_BYTES > entries->first &&
           start < entries->first + strided_span_bytes(entries);
}

uint64_t strided_walk_bound_bytes(uint64_t usual_bytes, const struct round_observation *seen)
{
    if (!is_going_on(seen->now_ns))
        return usual_bytes;
    const struct band *band = &pager.band;
    const uint64_t room_bytes = sub_u64(seen->allowed_bytes, band->bytes);
    uint64_t bytes = max_u64(band->plan.passing_bytes, min_u64(usual_bytes, room_bytes));
    const struct chunk_range chunks = chunks_of(&band->entries);
    for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++) {
        if (residency_is_listed(&chunk->range)) {
            residency_trim(&pager.cache, &chunk->range, chunk->range.bytes);
            bytes += chunk->range.bytes;
        }
    }
    return min_u64(bytes, max_u64(seen->allowed_bytes, LEAST_WINDOW_BYTES));
}

static struct page_set pages_in(const struct chunk *chunk, const struct band *band)
{
    return band_pages(&band->entries, band->plan.stretch_bytes, (uintptr_t)chunk_address(chunk),
                      page_bytes());
}

/* Evicts all but the band. A new walk keeps nothing, since read-around left it whole chunks. */
static void evict_old_pages(struct band band, bool is_new)
{
    const struct chunk_range chunks = chunks_of(&band.entries);
    lock_take(&pager.round_lock);
    pager_lock();
    for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++) {
        const struct page_set pages = pages_in(chunk, &band);
        band.bytes += (uint64_t)page_set_count(&pages) * page_bytes();
        read_around_expect_walk(chunk);
        if (chunk->range.pins == 0)
            evict_all_but(chunk, is_new ? page_set_first(0) : pages);
    }
    pager.band = band;
    pager_unlock();
    lock_release(&pager.round_lock);
}

/*
 * The band counts these pages as mapped, so before Linux 5.14 each has to be touched. The kernel
 * does that, since the program may have protected one: it reads the set, then rejects the request.
 */
static void map_in(const struct chunk *chunk, uint64_t offset, uint64_t bytes)
{
    char *start = chunk_address(chunk) + offset;
    if (pages_advise(start, bytes, ADVICE_POPULATE_READ) == 0 || errno != EINVAL)
        return;
    for (uint64_t at = 0; at < bytes; at += page_bytes())
        RAW(SYS_rt_sigprocmask, -1, start + at, NULL, sizeof(uint64_t));
}

/* The disk is asked for all the new pages first, and only then is each waited for. */
static void load_new_pages(const struct band *band)
{
    const struct chunk_range chunks = chunks_of(&band->entries);
    for (int waits = 0; waits < 2; waits++) {
        for (struct chunk *chunk = chunks.first; chunk < chunks.end; chunk++) {
            const struct page_set pages = pages_in(chunk, band);
            pager_lock();
            const struct page_set missing = page_set_without(pages, chunk->walk.mapped);
            pager_unlock();
            for (struct page_run run = {0}; page_set_next_run(&missing, &run);)
                (waits ? map_in : prefetch_now)(chunk, run_offset(run), run_bytes(run));
            if (!waits)
                continue;
            pager_lock();
            chunk->walk.mapped = pages;
            residency_observe(&pager.cache, &chunk->range,
                              (uint32_t)((size_t)page_set_count(&pages) * page_bytes()));
            pager_unlock();
        }
    }
}

static void move_band(const struct strided_entries *entries, struct band_plan plan, bool is_new)
{
    const struct band band = {*entries, plan, .owner = &own, .end_ns = UINT64_MAX};
    evict_old_pages(band, is_new);
    eviction_limit_probation(0);
    eviction_clean_backlog();
    if (is_new)
        governor_make_room();
    load_new_pages(&band);
    pager_lock();
    pager.band.end_ns = clock_now_ns() + RECENT_NS;
    pager_unlock();
}

static bool has_same_rows(const struct strided_entries *a, const struct strided_entries *b)
{
    return a->count == b->count && a->stride_bytes == b->stride_bytes &&
           a->first - b->first < a->stride_bytes;
}

static void note_copy(const struct strided_entries *entries)
{
    const bool follows = has_same_rows(entries, &own.last) &&
                         entries->first == own.last.first + entries->entry_bytes;
    own.copies = follows ? own.copies + 1 : 1;
    own.guessed_wrong |= own.has_guessed && !follows;
    own.has_guessed = false;
    own.last = *entries;
}

/* A walk shows at its second copy. But one that starts an array would spend long on its first. */
static bool looks_like_walk(const struct strided_entries *entries, const struct chunk *first)
{
    own.has_guessed = own.copies == 1 && !own.guessed_wrong && first->region == first &&
                      entries->first == (uintptr_t)chunk_address(first);
    return own.copies > 1 || own.has_guessed;
}

static void serve(const struct strided_entries *entries, const struct chunk *first)
{
    const uint64_t now_ns = clock_now_ns();
    pager_lock();
    struct band *band = &pager.band;
    const bool is_own =
        band->owner == &own && own.copies > 1 && has_same_rows(entries, &band->entries);
    const bool is_served = is_own && is_going_on(now_ns) &&
                           entries->first < band->entries.first + band->plan.stretch_bytes;
    const bool is_taken = band->owner != &own && is_going_on(now_ns);
    const bool needs_band = !is_served && !is_taken && looks_like_walk(entries, first);
    if (is_served)
        band->end_ns = now_ns + RECENT_NS;
    pager_unlock();
    if (!needs_band)
        return;
    const struct window window = budget_window();
    const struct band_plan plan = band_plan(entries, &window, page_bytes());
    if (plan.stretch_bytes > 0)
        move_band(entries, plan, !is_own);
    else if (plan.shortfall_bytes > 0 && own.copies >= SURE_COPIES)
        MESSAGE_ONCE("the program is transposing a matrix one column at a time, and memory has no "
                     "room for a page of each row. That can be very slow.\n  Fix: give it %s more, "
                     "or keep the matrix in Fortran order, as numpy.asfortranarray does.",
                     SIZE(round_up(plan.shortfall_bytes + plan.shortfall_bytes / 4, 8 * MIB)));
}

void strided_walk_expect(const struct strided_entries *entries)
{
    note_copy(entries);
    pool_gate_enter(VISIT_BRIEF);
    const struct chunk_range chunks = chunks_of(entries);
    if (chunks.first != chunks.end)
        serve(entries, chunks.first);
    pool_gate_exit(VISIT_BRIEF);
}
