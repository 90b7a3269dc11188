#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

/* The loader's own way to fail, which jumps back into dlopen(). It copies both texts. */
typedef void loader_failure(int error, const char *path, const char *occasion, const char *reason);

static struct {
    struct image image;
    loader_failure *_Atomic fail; /* set last */
} loader;

/* This thread's dlopen(), until it is vetted. */
static _Thread_local struct opening {
    uint64_t time;
    int flags;
} opening;

/* The times between which the admitted libraries arrived. The loader's lock guards them. */
static uint64_t admitted_after, admitted_until;

/*
 * Makes our __gmon_start__ an indirect function. Nearly every object refers to it, so the loader
 * then calls it while it binds the object. It can't be one from the start, when others are bound
 * before us.
 */
static void begin_once(const struct object_list *object_list, void *fail)
{
    static bool has_begun;
    const struct member *ours = object_list_at(&loader);
    const struct member *theirs = object_list_at((const void *)_r_debug.r_brk);
    if (has_begun || !ours || !theirs)
        return;
    has_begun = true;
    namesakes_expect_later(object_list);
    const struct image_symbol hook =
        image_define(&ours->image, &(struct reference){.name = "__gmon_start__"});
    loader.image = theirs->image;
    loader.fail = fail;
    if (hook.address && fail && loader_walk_is_safe_while_binding())
        image_make_indirect(&ours->image, &hook);
}

void vetting_begin(void)
{
    if (!loader.fail)
        object_list_glance(begin_once, next_function("_dl_signal_error").address);
}

void vetting_expect(uint64_t time, int flags)
{
    opening = (struct opening){time, flags};
}

bool vetting_is_asked_by(const void *caller)
{
    return loader.fail && image_holds(&loader.image, caller);
}

struct vetting {
    struct opening opening;
    const struct object_list *object_list;
    const struct member *member;
    uint64_t last_arrival;
    bool imports_dlvsym;
    unsigned dangers; /* that memory can't be made safe from */
    /* Of a library to turn away. Both last until dlopen() ends. */
    const char *path;
    const char *missing, *mistaken;
};

static bool is_ours(const char *name)
{
    const struct image ours = image_of_ourselves();
    const bool is_mangled = name[0] == '_' && name[1] == 'Z';
    return !is_mangled && image_define(&ours, &(struct reference){.name = name}).address;
}

static bool is_ours_or_dlvsym(const char *name)
{
    return arrivals_is_dlvsym(name) || is_ours(name);
}

static bool is_defined_by_others(const struct object_list *object_list,
                                 const struct reference *reference)
{
    for (const struct member *member = object_list->first; member < object_list->end; member++)
        if (!image_holds(&member->image, &loader) &&
            image_define(&member->image, reference).address)
            return true;
    return false;
}

/* A slot that leads into its own object waits for a first call, after another thread's dlopen(). */
static bool is_bound_now(const struct vetting *vetting, const struct reference *reference)
{
    return !reference->may_wait ||
           (object_list_binds_now(vetting->opening.flags) && reference->slot &&
            !image_holds(&vetting->member->image, *reference->slot));
}

static bool vet_import(const struct reference *reference, void *argument)
{
    struct vetting *vetting = argument;
    vetting->imports_dlvsym |= arrivals_is_dlvsym(reference->name);
    if (!reference->is_weak && is_bound_now(vetting, reference) &&
        !is_defined_by_others(vetting->object_list, reference))
        vetting->missing = reference->name;
    return vetting->missing != NULL;
}

static void forget_segment(const void *start, uint64_t bytes, void *unused)
{
    (void)bytes, (void)unused;
    code_scan_forget(start);
}

static void vet_symbols(const struct object_list *object_list, void *argument)
{
    struct vetting *vetting = argument;
    vetting->object_list = object_list;
    for (const struct member *member = object_list->first;
         member < object_list->end && !vetting->path; member++) {
        if (member->arrival <= vetting->opening.time)
            continue;
        vetting->member = member;
        vetting->last_arrival = member->arrival;
        image_each_code_segment(&member->image, forget_segment, NULL);
        vetting->mistaken = namesakes_find_mistaken(member, object_list);
        if (vetting->mistaken ||
            image_any_import(&member->image, is_ours_or_dlvsym, vet_import, vetting))
            vetting->path = member->image.path;
    }
}

static void vet_segment(const void *start, uint64_t bytes, void *argument)
{
    struct vetting *vetting = argument;
    if (!vetting->path && (code_scan_range(start, bytes) & vetting->dangers))
        vetting->path = vetting->member->image.path;
}

/* Vets only the new libraries, since the known dangers may all be those of one turned away. */
static void vet_code(const struct object_list *object_list, void *argument)
{
    struct vetting *vetting = argument;
    for (const struct member *member = object_list->first; member < object_list->end; member++) {
        vetting->member = member;
        if (member->arrival > vetting->opening.time)
            image_each_code_segment(&member->image, vet_segment, vetting);
    }
}

static void glance(object_list_callback *callback, struct vetting *vetting)
{
    const struct reentry_guard guard = reentry_guard_begin();
    object_list_glance(callback, vetting);
    reentry_guard_end(guard);
}

static void vet(struct vetting *vetting)
{
    glance(vet_symbols, vetting);
    if (vetting->path || !vetting->last_arrival)
        return;
    vetting->dangers = raw_code_admit();
    if (vetting->dangers)
        glance(vet_code, vetting);
    if (!vetting->path && vetting->imports_dlvsym && !arrivals_cover_glibc() &&
        !bypass_by_version())
        vetting->path = "";
}

static __attribute__((noinline)) void turn_away(const struct vetting *vetting)
{
    struct text reason = {.length = 0};
    if (vetting->missing)
        text_add(&reason, "undefined symbol: %s", vetting->missing);
    else if (vetting->mistaken)
        text_add(&reason, "Spillway has a function with the name of its thread-local variable %s",
                 vetting->mistaken);
    else
        text_add(&reason, "Spillway can't make memory on disk safe from it");
    const bool lacks_memory = !vetting->missing && !vetting->mistaken;
    if (lacks_memory)
        raw_code_explain(true);
    loader.fail(lacks_memory ? ENOMEM : 0, vetting->path, NULL, reason.bytes);
}

void vetting_run(void)
{
    struct vetting vetting = {.opening = opening};
    opening.time = 0;
    if (!vetting.opening.time || reentry_guard_is_active())
        return;
    object_list_note_binding(true);
    vet(&vetting);
    object_list_note_binding(false);
    if (vetting.path)
        turn_away(&vetting);
    admitted_after = vetting.opening.time;
    admitted_until = vetting.last_arrival;
}

static void test_admission(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    const void **library = argument;
    const struct member *member = object_list_at(*library);
    if (member && member->arrival > admitted_after && member->arrival <= admitted_until)
        *library = NULL;
}

bool vetting_has_admitted(const void *library)
{
    if (admitted_until) {
        const struct reentry_guard guard = reentry_guard_begin();
        object_list_glance(test_admission, (void *)&library);
        reentry_guard_end(guard);
    }
    return !library;
}
