#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_bool is_deferred;
static pthread_mutex_t attach_lock;
static _Thread_local bool has_locked_for_fork;
static bool has_failed; /* a forked child need not try again */

/* The file takes the old base's address, since other threads read `store.base` with no lock. */
static void replace_base(struct record_base *in_file)
{
    struct record_base *in_memory = store.base;
    store_lock();
    in_memory->start = (struct record_start){
        .magic = RECORD_MAGIC,
        .version = RECORD_VERSION,
        .flags = in_file->start.flags,
        .process_hash = stored_process_hash(&in_memory->process),
    };
    in_memory->start.run_id = in_memory->start.process_hash;
    layout_describe(&in_memory->layout);
    in_memory->oom_kills = UNBOUNDED;
    memcpy(in_file->modules, in_memory->modules,
           in_memory->module_count * sizeof *in_memory->modules);
    memcpy(in_file->sites, in_memory->sites, in_memory->site_count * sizeof *in_memory->sites);
    memcpy(in_file->script_frames, in_memory->script_frames,
           in_memory->script_frame_count * sizeof *in_memory->script_frames);
    memcpy(in_file, in_memory, offsetof(struct record_base, retired));
    if (mremap(in_file, sizeof *in_file, sizeof *in_file, MREMAP_MAYMOVE | MREMAP_FIXED,
               in_memory) != in_memory)
        store.base = in_file;
    store_unlock();
}

static void move_to_file(void)
{
    static char path[PATH_MAX];
    process_describe(store.base);
    struct record_base *in_file = NULL;
    if (process_file_name(&store.base->process, settings()->record, path))
        in_file = file_create(path);
    else
        message("the name of the record is too long. The job runs on without one.");
    has_failed = !in_file;
    store.wants_file = !has_failed;
    if (in_file) {
        replace_base(in_file);
        file_take_name(path);
        run_notes_record_opened(store.pid);
        modules_add_all(); /* a diagnosis asks which runtime the program has */
    }
}

void attach_file_at_start(bool forked)
{
    const bool is_wanted = settings()->record[0] && !has_failed;
    store.wants_file = is_wanted;
    /* After an exec(), the last program's record would look like that of a killed process. */
    is_deferred = is_wanted && settings()->record_is_temporary &&
                  (forked || !run_notes_has_record(store.pid));
    if (is_wanted && !is_deferred && store_is_open())
        move_to_file();
}

void attach_file_if_due(void)
{
    if (!is_deferred || !store_is_open())
        return;
    signal_hold_begin();
    pthread_mutex_lock(&attach_lock);
    const bool is_first = atomic_load(&is_deferred);
    if (is_first)
        move_to_file();
    is_deferred = false;
    pthread_mutex_unlock(&attach_lock);
    if (is_first)
        sampler_start();
    signal_hold_end();
}

void attach_before_fork(void)
{
    /* The holder of this lock may be waiting for the store's. */
    has_locked_for_fork = store_is_ours() && !store_is_locked_here();
    if (has_locked_for_fork)
        pthread_mutex_lock(&attach_lock);
}

void attach_after_fork(bool in_child)
{
    if (in_child)
        attach_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    else if (has_locked_for_fork)
        pthread_mutex_unlock(&attach_lock);
}
