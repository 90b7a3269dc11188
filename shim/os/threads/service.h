/*
 * A *service* is a thread of ours that stays for the life of the process. The kernel refuses some
 * things to a process with other threads, counts them against `ulimit -u`, and keeps some rights
 * for each thread apart. So all services can *step aside*: they end, and are started again later
 * by the program's thread, whose rights and namespaces they then have.
 */
#ifndef SPILLWAY_OS_SERVICE_H
#define SPILLWAY_OS_SERVICE_H

#include "shim/os/futex.h"
#include "shim/os/threads/thread.h"

struct service {
    const char *name; /* at most 15 characters */
    /* It returns when the program is over, or soon after service_must_end() is true. */
    void (*run)(void);

    /* The rest belongs to service.c. */
    struct thread thread;
    futex is_notified;
    futex state;
    atomic_bool is_listed;
    struct service *next;
};

/*
 * True if it is running. Otherwise it starts at a later call, or when the services come back.
 * Allocates, so never under a lock.
 */
bool service_start(struct service *service);
bool service_is_running(const struct service *service);

void service_wake(struct service *service);

/* These two are for the service's own thread. The sleep ends when it is woken, or has to end. */
void service_sleep(struct service *service, uint64_t most_ns);
bool service_must_end(void);

/*
 * For a thread of the program's, under no lock. The first waits a few seconds at most, and is true
 * if a thread has ended for it. The pair may overlap with other threads' pairs.
 */
bool services_step_aside(void);
void services_come_back(void);
bool services_are_aside(void);

void services_after_fork_in_child(void);

#endif
