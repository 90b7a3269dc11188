#include "shim/os/threads/threads.h"

#include <sys/resource.h>

/* A service may be waiting for the disk, or for a lock that the asking thread has. */
#define ENDING_NS (5 * SECOND_NS)

enum { LEAST_PLACES = 64 };

enum state {
    STATE_UNWANTED,
    STATE_WANTED, /* and has no thread */
    STATE_STARTING,
    STATE_RUNNING,
    STATE_ASKED, /* to end */
    STATE_ENDED, /* and has yet to be joined */
    STATE_OVER   /* it has ended with the program */
};

static struct {
    struct service *_Atomic first; /* the list only grows */
    atomic_uint askers;
    atomic_uint starters;
    _Atomic pid_t process; /* that the threads belong to */
    pthread_mutex_t asking;
} services = {.asking = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct service *own_service;
static _Thread_local bool was_told_to_end;

static bool change(struct service *service, uint32_t from, enum state to)
{
    return atomic_compare_exchange_strong(&service->state, &from, to);
}

bool service_must_end(void)
{
    was_told_to_end = was_told_to_end || own_service->state == STATE_ASKED;
    return was_told_to_end;
}

void service_wake(struct service *service)
{
    futex_notify(&service->is_notified);
}

void service_sleep(struct service *service, uint64_t most_ns)
{
    if (!service_must_end())
        futex_sleep(&service->is_notified, most_ns);
}

/* Runs the service, and runs it again if whoever asked it to end has tired of waiting. */
static void serve(void *argument)
{
    struct service *service = argument;
    own_service = service;
    do {
        was_told_to_end = false;
        service->run();
        if (change(service, STATE_ASKED, STATE_ENDED)) {
            futex_wake(&service->state);
            return;
        }
    } while (was_told_to_end || !(change(service, STATE_STARTING, STATE_OVER) ||
                                  change(service, STATE_RUNNING, STATE_OVER)));
    thread_abandon(&service->thread);
}

/* A thread of ours that started another would cost the program 64 MiB of its `ulimit -v`. */
static bool would_take_addresses(void)
{
    return thread_is_ours_here() && addresses_are_limited();
}

/* We step aside for our own process, but can't for the job's others. Root has no such limit. */
static bool places_are_scarce(void)
{
    struct rlimit places = {0};
    return getrlimit(RLIMIT_NPROC, &places) == 0 && places.rlim_cur < LEAST_PLACES &&
           RAW(SYS_getuid) != 0;
}

static void start_if_wanted(struct service *service)
{
    if (service->state != STATE_WANTED || would_take_addresses() || places_are_scarce())
        return;
    services.starters++;
    if (services.askers == 0 && change(service, STATE_WANTED, STATE_STARTING)) {
        services.process = (pid_t)RAW(SYS_getpid);
        service->thread.name = service->name;
        service->thread.run = serve;
        service->thread.argument = service;
        change(service, STATE_STARTING,
               thread_start(&service->thread) ? STATE_RUNNING : STATE_WANTED);
    }
    services.starters--;
}

static void start_all_that_are_wanted(void)
{
    for (struct service *service = services.first; service; service = service->next)
        start_if_wanted(service);
}

bool service_is_running(const struct service *service)
{
    const uint32_t state = service->state;
    return state == STATE_STARTING || state == STATE_RUNNING;
}

bool service_start(struct service *service)
{
    if (!atomic_exchange(&service->is_listed, true)) {
        service->next = services.first;
        while (!atomic_compare_exchange_weak(&services.first, &service->next, service))
            ;
    }
    change(service, STATE_UNWANTED, STATE_WANTED);
    start_if_wanted(service);
    return service_is_running(service);
}

static bool has_ended_by(struct service *service, uint64_t end_ns)
{
    for (uint64_t now_ns = 0; service->state == STATE_ASKED && (now_ns = clock_now_ns()) < end_ns;)
        futex_wait(&service->state, STATE_ASKED, end_ns - now_ns);
    if (change(service, STATE_ASKED, STATE_RUNNING) || service->state != STATE_ENDED)
        return false;
    thread_join(&service->thread);
    service->state = STATE_WANTED;
    return true;
}

/* A child of vfork() or of a raw clone() sees the list, but has none of the threads. */
static bool is_other_process(void)
{
    return services.process != 0 && services.process != RAW(SYS_getpid);
}

bool services_step_aside(void)
{
    if (is_other_process())
        return false;
    const struct reentry_guard guard = reentry_guard_begin();
    const uint64_t end_ns = clock_now_ns() + ENDING_NS;
    services.askers++;
    while (services.starters > 0 && clock_now_ns() < end_ns)
        clock_sleep_ns(MILLISECOND_NS / 10);
    pthread_mutex_lock(&services.asking);
    for (struct service *service = services.first; service; service = service->next)
        if (change(service, STATE_RUNNING, STATE_ASKED))
            service_wake(service);
    bool has_ended_one = false;
    for (struct service *service = services.first; service; service = service->next)
        has_ended_one = has_ended_by(service, end_ns) || has_ended_one;
    pthread_mutex_unlock(&services.asking);
    reentry_guard_end(guard);
    return has_ended_one;
}

void services_come_back(void)
{
    if (is_other_process() || --services.askers > 0)
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    start_all_that_are_wanted();
    reentry_guard_end(guard);
}

bool services_are_aside(void)
{
    return services.askers > 0;
}

void services_after_fork_in_child(void)
{
    for (struct service *service = services.first; service; service = service->next)
        service->state = STATE_UNWANTED;
    services.askers = services.starters = 0;
    services.process = 0;
    services.asking = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
