/*
 * Calls that start a thread or a program. If `ulimit -u` or a cgroup refuses one, our threads and
 * the helper may have taken the last places, so it is tried again without them.
 */
#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"

/* glibc keeps its record of a thread within this much of the top of the thread's stack. */
#define THREAD_RECORD_BYTES (16 * KIB)

static bool may_lack_place(int error)
{
    return error == EAGAIN && !has_withdrawn() && !reentry_guard_is_active();
}

/*
 * Takes glibc's record of a thread, at the top of a given stack, out of its pool. A forked child
 * writes to those before any handler of ours has run, which would change the parent's.
 */
static void keep_record_private(const pthread_attr_t *attributes)
{
    void *lowest = NULL;
    size_t bytes = 0;
    if (!attributes || pthread_attr_getstack(attributes, &lowest, &bytes) != 0)
        return;
    const size_t top_bytes = min_u64(bytes, THREAD_RECORD_BYTES);
    const char *top = (const char *)((uintptr_t)lowest + bytes);
    (void)spilled_pages_make_private(top - top_bytes, top_bytes);
}

EXPORTED int pthread_create(pthread_t *restrict id, const pthread_attr_t *restrict attributes,
                            void *(*run)(void *), void *restrict argument)
{
    if (!is_our_code(CALLER)) {
        start_before_first_thread();
        keep_record_private(attributes);
        thread_note_programs();
    }
    if (!sandbox_inherit())
        descriptors_make_room();
    record_before_thread();
    int error = NEXT(pthread_create)(id, attributes, run, argument);
    if (!may_lack_place(error) || is_our_code(CALLER))
        return error;
    if (services_step_aside())
        error = NEXT(pthread_create)(id, attributes, run, argument);
    services_come_back();
    return error;
}

int spawn_with(spawn_call *call, pid_t *child, const char *path,
               const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
               char *const arguments[], char *const environment[])
{
    int error = call(child, path, actions, attributes, arguments, environment);
    if (!may_lack_place(error))
        return error;
    if (services_step_aside())
        error = call(child, path, actions, attributes, arguments, environment);
    services_come_back();
    return error;
}

EXPORTED int posix_spawn(pid_t *restrict child, const char *restrict path,
                         const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *restrict attributes,
                         char *const arguments[restrict], char *const environment[restrict])
{
    return spawn_with(NEXT(posix_spawn), child, path, actions, attributes, arguments, environment);
}

EXPORTED int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const environment[])
{
    return spawn_with(NEXT(posix_spawnp), child, name, actions, attributes, arguments, environment);
}
