#include "shim/loader/image.h"

#include "shim/loader/internal.h"

#include <pthread.h>
#include <stdalign.h>

static pthread_mutex_t *_Atomic list_lock;

struct search {
    __typeof__(dl_iterate_phdr) *walk;
    int self; /* as the owner of a mutex */
    pthread_mutex_t *candidate;
    unsigned count_before;
};

static int check_count(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)info, (void)size;
    const struct search *search = argument;
    return search->candidate->__data.__count == search->count_before + 1 ? 1 : -1;
}

/* The lock is recursive, so it is the one whose count a walk within this walk raises. */
static int search_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    const struct image image = image_of(info);
    const struct image_symbol variables =
        image_define(&image, &(struct reference){.name = "_rtld_global"});
    if (!variables.address)
        return 0;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= variables.entry->st_size;
         at += alignof(pthread_mutex_t)) {
        search->candidate = (void *)((char *)variables.address + at);
        const struct __pthread_mutex_s *state = &search->candidate->__data;
        search->count_before = state->__count;
        if (state->__kind == PTHREAD_MUTEX_RECURSIVE && state->__lock != 0 &&
            search->walk(check_count, search) > 0 && state->__count == search->count_before &&
            state->__owner == search->self)
            list_lock = search->candidate;
    }
    return 1;
}

void list_lock_find(__typeof__(dl_iterate_phdr) *walk)
{
    /* Locking one of our own gives the thread's number, and needs no system call. */
    pthread_mutex_t own = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&own);
    struct search search = {walk, .self = own.__data.__owner};
    pthread_mutex_unlock(&own);
    walk(search_object, &search);
}

bool list_lock_reset(void)
{
    pthread_mutex_t *lock = list_lock;
    if (!lock || lock->__data.__lock == 0)
        return false;
    lock->__data = (struct __pthread_mutex_s){.__kind = PTHREAD_MUTEX_RECURSIVE};
    return true;
}
