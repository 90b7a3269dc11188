#include "shim/record/attach.h"

#include "config/settings.h"
#include "shim/os/message.h"
#include "shim/record/file.h"
#include "shim/record/process.h"
#include "shim/record/sampler.h"
#include "shim/record/store.h"

#include <string.h>
#include <sys/mman.h>

static atomic_bool is_put_off;
static pthread_mutex_t catching_up;
static bool has_failed; /* a forked child need not try again */

/* The file takes the draft's address, since other threads read `store.base` with no lock. */
static void replace_draft(struct record_base *filed)
{
    struct record_base *draft = store.base;
    store_lock();
    draft->start = (struct record_start){
        .magic = RECORD_MAGIC,
        .version = RECORD_VERSION,
        .flags = filed->start.flags,
        .process_hash = record_hash(&draft->process, sizeof draft->process),
    };
    draft->start.run_id = draft->start.process_hash;
    draft->oom_kills = UNBOUNDED;
    memcpy(filed->modules, draft->modules, draft->module_count * sizeof *draft->modules);
    memcpy(filed->sites, draft->sites, draft->site_count * sizeof *draft->sites);
    memcpy(filed, draft, offsetof(struct record_base, retired));
    if (mremap(filed, sizeof *filed, sizeof *filed, MREMAP_MAYMOVE | MREMAP_FIXED, draft) != draft)
        store.base = filed;
    store_unlock();
}

static void move_to_file(void)
{
    static char path[PATH_MAX];
    process_describe(store.base);
    struct record_base *filed = NULL;
    if (process_file_name(&store.base->process, settings()->record, path))
        filed = file_create(path);
    else
        message("the name of the record is too long. The job runs on without one.");
    has_failed = !filed;
    if (filed) {
        replace_draft(filed);
        file_take_name(path);
    }
}

void attach_file_at_start(void)
{
    const bool is_wanted = settings()->record[0] && !has_failed;
    catching_up = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_put_off = is_wanted && settings()->record_is_temporary;
    if (is_wanted && !is_put_off)
        move_to_file();
}

void attach_file_if_due(void)
{
    if (!is_put_off)
        return;
    pthread_mutex_lock(&catching_up);
    const bool is_first = atomic_load(&is_put_off);
    if (is_first)
        move_to_file();
    is_put_off = false;
    pthread_mutex_unlock(&catching_up);
    if (is_first)
        sampler_start();
}
