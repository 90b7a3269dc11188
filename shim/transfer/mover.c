#include "shim/transfer/internal.h"

#include "shim/os/memory/memory.h"
#include "shim/os/threads/threads.h"

enum { QUEUE_LENGTH = 8 };

struct mover {
    struct thread thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct transfer queue[QUEUE_LENGTH];
    uint64_t submitted;
    _Atomic uint64_t done;
    futex has_done_more;
    bool has_tried; /* to start the thread */
    bool running;
    bool closing;
    struct transfer_tools tools;
};

static void run(void *argument)
{
    struct mover *mover = argument;
    pthread_mutex_lock(&mover->lock);
    while (!mover->closing || mover->done < mover->submitted) {
        if (mover->done == mover->submitted) {
            pthread_cond_wait(&mover->changed, &mover->lock);
            continue;
        }
        const struct transfer *next = &mover->queue[mover->done % QUEUE_LENGTH];
        pthread_mutex_unlock(&mover->lock);
        transfer_run(next, &mover->tools);
        mover->done++;
        futex_notify(&mover->has_done_more);
        pthread_mutex_lock(&mover->lock);
    }
    pthread_mutex_unlock(&mover->lock);
}

struct mover *mover_create(void)
{
    struct mover *mover = heap.calloc(1, sizeof *mover);
    if (!mover)
        return NULL;
    mover->thread = (struct thread){
        .name = "spillway-move", .run = run, .argument = mover, .opens_nothing = true};
    pthread_mutex_init(&mover->lock, NULL);
    pthread_cond_init(&mover->changed, NULL);
    return mover;
}

uint64_t mover_submit(struct mover *mover, const struct transfer *transfer)
{
    if (!mover->has_tried)
        mover->running = thread_start(&mover->thread);
    mover->has_tried = true;
    if (!mover->running) {
        transfer_run(transfer, &mover->tools);
        mover->done = ++mover->submitted;
        return mover->submitted;
    }
    mover_wait(mover, sub_u64(mover->submitted + 1, QUEUE_LENGTH));
    pthread_mutex_lock(&mover->lock);
    CHECK(mover->submitted - mover->done < QUEUE_LENGTH);
    mover->queue[mover->submitted % QUEUE_LENGTH] = *transfer;
    const uint64_t ticket = ++mover->submitted;
    pthread_mutex_unlock(&mover->lock);
    pthread_cond_broadcast(&mover->changed);
    return ticket;
}

void mover_wait(struct mover *mover, uint64_t ticket)
{
    while (mover->done < min_u64(ticket, mover->submitted))
        futex_sleep(&mover->has_done_more, SECOND_NS);
}

void mover_stop(struct mover *mover)
{
    if (mover->running) {
        pthread_mutex_lock(&mover->lock);
        mover->closing = true;
        pthread_cond_broadcast(&mover->changed);
        pthread_mutex_unlock(&mover->lock);
        thread_join(&mover->thread);
    }
    CHECK(mover->done == mover->submitted);
    mover->has_tried = mover->running = mover->closing = false;
    transfer_tools_release(&mover->tools);
}

void mover_destroy(struct mover *mover)
{
    mover_stop(mover);
    pthread_cond_destroy(&mover->changed);
    pthread_mutex_destroy(&mover->lock);
    heap.free(mover);
}
