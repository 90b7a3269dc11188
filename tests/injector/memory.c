#include "tests/injector/memory.h"
#include "shim/alloc/alloc.h"
#include "shim/blas/schedule/schedule.h"
#include "tests/injector/events.h"
#include "tests/injector/scope.h"
#include "tests/injector/wrap.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

WRAPS(workspace_resize);
WRAPS(mmap);
WRAPS(residency_pin);
WRAPS(temporary_take);
WRAPS(allocate_spilled);
WRAPS(call_budget);
WRAPS(mover_create);
WRAPS(thread_start);
WRAPS(pthread_create);

/* The fault that would leave this thread without the workspace that it is asking for. */
static _Thread_local enum event shortage = EVENT_COUNT;
static _Thread_local bool refuses_shared;
static _Thread_local unsigned threads_to_refuse;
static void *(*heap_malloc)(size_t bytes);

static bool is_in(const struct stream *stream, const struct workspace *workspace)
{
    return workspace == &stream->slots[0].space || workspace == &stream->slots[1].space;
}

/* Whether the slot has a copy of pieces of columns, in a result that may own whole chunks. */
static bool has_strided_copy(const struct stage *stage, const struct slot *slot)
{
    return slot->space.bytes > 0 && !view_is_contiguous(slot->source) &&
           view_bytes(stage->owned) >= 2 * CHUNK_BYTES;
}

static enum event shortage_of(const struct workspace *workspace)
{
    const struct call *call = scope_call();
    if (scope_transfer())
        return EVENT_NO_BOUNCE;
    if (!call)
        return EVENT_COUNT;
    if (workspace == &call->stage.scratch.space)
        return EVENT_NO_SCRATCH;
    if (!is_in(&call->stage.result, workspace))
        return EVENT_NO_PANEL;
    /* This tile would share pages with one that is being stored, so it has a fault of its own. */
    const struct slot *slots = call->stage.result.slots;
    return has_strided_copy(&call->stage, &slots[workspace == &slots[0].space])
               ? EVENT_NO_TILE_BESIDE_A_COPY
               : EVENT_NO_TILE;
}

bool __wrap_workspace_resize(struct workspace *workspace, size_t bytes)
{
    const bool grows = bytes > workspace->bytes;
    const enum event event = shortage = shortage_of(workspace);
    const bool made = __real_workspace_resize(workspace, bytes);
    shortage = EVENT_COUNT;
    if (made && grows) /* NaNs, so that using what was never loaded shows */
        memset(workspace->start, 0xff, workspace->bytes);
    if (!made && event != EVENT_COUNT)
        event_count(event);
    return made;
}

static bool refuses_mapping(int flags)
{
    if (flags & MAP_SHARED)
        return refuses_shared;
    refuses_shared = event_is_due(shortage);
    return refuses_shared || event_strikes(EVENT_NO_PRIVATE_MEMORY);
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    /* Only the copy of a triangle is mapped like this while a call runs. */
    const bool is_triangle = shortage == EVENT_COUNT && scope_call() &&
                             scope_call()->binding->routine->kept_bytes &&
                             (flags & MAP_NORESERVE) && fd < 0;
    if (is_triangle ? !event_strikes(EVENT_NO_TRIANGLE)
                    : shortage == EVENT_COUNT || !refuses_mapping(flags))
        return __real_mmap(address, bytes, protection, flags, fd, offset);
    errno = ENOMEM;
    return MAP_FAILED;
}

/* Only what is missing gets populated, and that would otherwise depend on the governor's timing. */
bool __wrap_residency_pin(struct residency *cache, struct resident_range *range, uint32_t bytes)
{
    return __real_residency_pin(cache, range, bytes) &&
           !(scope_call() && event_is_due(EVENT_NO_POPULATE_READ));
}

bool refuses_advice(long advice)
{
    return (advice == MADV_POPULATE_WRITE && event_strikes(EVENT_NO_POPULATE_WRITE)) ||
           (advice == MADV_POPULATE_READ && event_strikes(EVENT_NO_POPULATE_READ));
}

static void *malloc_or_refuse(size_t bytes)
{
    return scope_call() && event_strikes(EVENT_NO_STEP_LIST) ? NULL : heap_malloc(bytes);
}

void watch_heap(void)
{
    if (heap_malloc)
        return;
    heap.free(NULL); /* the first use replaces all the pointers */
    heap_malloc = heap.malloc;
    heap.malloc = malloc_or_refuse;
}

/* While a temporary is taken: it is too large for the budget, and the disk has no room for it. */
static _Thread_local bool refuses_disk;

struct view __wrap_temporary_take(struct call *call, struct view shape)
{
    shape.base = NULL;
    if (event_strikes(EVENT_NO_TEMPORARY))
        return shape;
    refuses_disk = event_strikes(EVENT_NO_SPILLED_TEMPORARY);
    struct view temporary = __real_temporary_take(call, shape);
    refuses_disk = false;
    temporary.is_staged =
        temporary.is_staged || event_below(EVENT_NO_TEMPORARY, 2) == 0; /* small ones too */
    return temporary;
}

void *__wrap_allocate_spilled(size_t bytes)
{
    return refuses_disk ? NULL : __real_allocate_spilled(bytes);
}

struct budget __wrap_call_budget(const struct call *call, uint64_t wanted_bytes)
{
    struct budget budget = __real_call_budget(call, wanted_bytes);
    budget.selected_bytes = refuses_disk ? 0 : budget.selected_bytes;
    return budget;
}

struct mover *__wrap_mover_create(void)
{
    return event_strikes(EVENT_NO_MOVER) ? NULL : __real_mover_create();
}

bool __wrap_thread_start(struct thread *thread)
{
    if (!scope_call() || strcmp(thread->name, "spillway-move") != 0)
        return __real_thread_start(thread);
    threads_to_refuse = event_is_due(EVENT_NO_THREAD) ? 2 : event_strikes(EVENT_NO_SMALL_STACK);
    const bool started = __real_thread_start(thread);
    threads_to_refuse = 0;
    if (!started)
        event_count(EVENT_NO_THREAD);
    return started;
}

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument)
{
    if (threads_to_refuse == 0)
        return __real_pthread_create(id, attributes, run, argument);
    threads_to_refuse--;
    return EAGAIN;
}
