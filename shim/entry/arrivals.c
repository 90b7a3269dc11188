#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/blas/blas.h"
#include "shim/swap/obstacles/obstacles.h"

#include <string.h>

atomic_bool arrivals_have_begun;

/* An arrival in the list of objects, which guards it. */
static uint64_t examined;

struct examination {
    const void *constructing;
    uint64_t pending;
    uint64_t arrival; /* of an object that needs work, or 0 */
    bool has_weak_references, has_way_round, has_dlvsym;
    const struct object_list *object_list;
    const struct member *referrer;
};

static void find_pending(const struct object_list *object_list, void *argument)
{
    struct examination *examination = argument;
    const struct member *caller =
        examination->constructing ? object_list_at(examination->constructing) : NULL;
    for (const struct member *member = object_list->first; member < object_list->end; member++)
        if (member->arrival > examined &&
            (member->came_at_start || !caller || !caller->came_at_start))
            examination->pending = member->arrival;
}

uint64_t arrivals_pending(const void *constructing)
{
    struct examination examination = {.constructing = constructing};
    object_list_glance(find_pending, &examination);
    return examination.pending;
}

bool arrivals_is_dlvsym(const char *name)
{
    return name[0] == 'd' && strcmp(name, "dlvsym") == 0;
}

bool arrivals_is_way_round(const char *name)
{
    return arrivals_is_dlvsym(name) || is_exit_of_glibc(name);
}

static bool is_of_interest(const char *name)
{
    return arrivals_is_way_round(name) || has_old_version(name) || is_byte_stream_function(name);
}

static bool examine_reference(const struct reference *reference, void *argument)
{
    struct examination *examination = argument;
    examination->has_weak_references |= scope_may_clear(reference);
    examination->has_way_round |= arrivals_is_way_round(reference->name);
    examination->has_dlvsym |= arrivals_is_dlvsym(reference->name);
    void *const old_wrapper = old_version_for(reference);
    if (old_wrapper && reference_leads_to_us(reference, examination->object_list))
        image_rebind(&examination->referrer->image, reference->slot, old_wrapper);
    void *const stand_in =
        byte_stream_stand_in(reference, examination->referrer, examination->object_list);
    if (stand_in && !has_withdrawn())
        image_rebind(&examination->referrer->image, reference->slot, stand_in);
    return false;
}

static void cover_numpy(const struct image *image)
{
    numpy_api_cover(image);
    numpy_copies_note(image);
}

/* It stops at the first object that needs work, which can't be done during a visit to the list. */
static void examine_objects(const struct object_list *object_list, void *argument)
{
    struct examination *examination = argument;
    *examination =
        (struct examination){.pending = examination->pending, .object_list = object_list};
    for (const struct member *member = object_list->first;
         member < object_list->end && member->arrival <= examination->pending; member++) {
        if (member->arrival <= examined)
            continue;
        examined = member->arrival;
        if (image_holds(&member->image, &examined))
            continue;
        namesakes_restore(member, object_list);
        exits_rebind_if_needed(&member->image);
        liburing_cover(member, object_list);
        if (!member->came_at_start)
            cover_numpy(&member->image);
        examination->referrer = member;
        image_any_import(&member->image, is_of_interest, examine_reference, examination);
        if (examination->has_weak_references || examination->has_way_round) {
            examination->arrival = member->arrival;
            return;
        }
    }
}

static void begin(void)
{
    if (!arrivals_have_begun) {
        own_references_mend();
        load_order_settle();
        old_versions_find();
        exits_start();
    }
    arrivals_have_begun = true;
}

bool arrivals_examine(uint64_t pending)
{
    if (!pending)
        return false;
    begin();
    bool may_pass = false;
    struct examination examination = {.pending = pending};
    for (object_list_glance(examine_objects, &examination); examination.arrival;
         object_list_glance(examine_objects, &examination)) {
        if (examination.has_way_round && !arrivals_cover_glibc())
            may_pass |= examination.has_dlvsym;
        if (examination.has_weak_references)
            scope_clear_weak_references(examination.arrival);
    }
    return may_pass;
}

bool arrivals_cover_glibc(void)
{
    if (has_withdrawn()) /* it was done beforehand, or nothing was ever spilled or swapped */
        return true;
    const struct reentry_guard guard = reentry_guard_begin();
    begin();
    const bool is_complete = glibc_redirect();
    exits_cover();
    reentry_guard_end(guard);
    return is_complete;
}

/* The hook would run before a sanitizer has started. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

/*
 * The C runtime's _init(), in nearly every object, calls this if anyone defines it. It is meant for
 * gprof, and is the only call that comes between an object's relocation and its constructors. An
 * object that makes none is examined with the next that does, or at the next dlsym().
 *
 * The loader also calls it to learn its address (vetting.c).
 */
EXPORTED void *__gmon_start__(void);

static void arrive(const void *library)
{
    if (!vetting_has_admitted(library))
        raw_code_admit_anyway(library);
    const struct reentry_guard guard = reentry_guard_begin();
    /* What we load for ourselves may come at any moment, and can wait. */
    const bool may_pass = !guard.nested && arrivals_examine(arrivals_pending(library));
    reentry_guard_end(guard);
    if (may_pass && !bypass_by_version())
        raw_code_explain(false);
}

static void *start_object(void)
{
    if (vetting_is_asked_by(CALLER))
        vetting_run();
    else
        arrive(CALLER);
    return start_object;
}

__typeof__(start_object) __gmon_start__ __attribute__((alias("start_object")));

#endif
