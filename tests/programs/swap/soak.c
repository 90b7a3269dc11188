/*
 * soak SEED STEPS
 *
 * Threads do all that a program can to their memory, and compare it with a model that holds one
 * number for each page. With 0 steps, they go on until SIGTERM. A helper that is killed can't mend
 * the calls that it has cut, so CALLS_MAY_BE_CUT allows those.
 */
#include "pressure.h"

#include <malloc.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum { WORKERS = 3, REGIONS = 10, PAGES_MOST = 1024, SENT_PAGES_MOST = 160 };

struct region {
    char *start;
    size_t pages;
    bool is_mapped;            /* or else it is from malloc() */
    uint64_t seed[PAGES_MOST]; /* of each page's pattern, or 0 for zeroes */
};

struct span {
    struct region *region;
    size_t first;
    size_t pages;
};

static struct worker {
    pthread_t thread;
    uint64_t random;
    struct region regions[REGIONS];
    pid_t child;
    int child_fd; /* a byte here makes the child check its snapshot */
} workers[WORKERS];

static long steps;
static bool calls_may_be_interrupted;
static atomic_bool must_end;
static atomic_int workers_done;
static atomic_long signals_taken;
static atomic_bool signals_have_ended;

static uint64_t draw(struct worker *worker)
{
    worker->random = worker->random * 6364136223846793005U + 1442695040888963407U;
    return worker->random >> 24;
}

static size_t draw_below(struct worker *worker, size_t end)
{
    return draw(worker) % end;
}

static struct span draw_span(struct worker *worker, struct region *region)
{
    const size_t first = draw_below(worker, region->pages);
    const size_t most = draw_below(worker, 4) ? region->pages - first : 1;
    return (struct span){region, first, 1 + draw_below(worker, most)};
}

static struct span whole(struct region *region)
{
    return (struct span){region, 0, region->pages};
}

static char *start_of(struct span span)
{
    return span.region->start + span.first * PAGE;
}

static void check(struct span span)
{
    for (size_t page = span.first; page < span.first + span.pages; page++) {
        char *start = span.region->start + page * PAGE;
        const uint64_t seed = span.region->seed[page];
        CHECK(seed ? holds(start, PAGE, seed) : is_zero(start, PAGE));
    }
}

static void rewrite(struct worker *worker, struct span span, size_t stride)
{
    for (size_t page = span.first; page < span.first + span.pages; page += stride) {
        span.region->seed[page] = draw(worker) | 1U;
        fill(span.region->start + page * PAGE, PAGE, span.region->seed[page]);
    }
}

static void expect_zeroes(struct span span)
{
    memset(span.region->seed + span.first, 0, span.pages * sizeof *span.region->seed);
}

static void resize(struct worker *worker, struct region *region)
{
    const size_t pages = 1 + draw_below(worker, PAGES_MOST);
    const struct span added = {region, region->pages,
                               pages > region->pages ? pages - region->pages : 0};
    if (!region->is_mapped)
        region->start = realloc(region->start, pages * PAGE);
    else if (region->start)
        region->start = mremap(region->start, region->pages * PAGE, pages * PAGE, MREMAP_MAYMOVE);
    else
        region->start = mmap(NULL, pages * PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(region->start != NULL && region->start != MAP_FAILED);
    region->pages = pages;
    expect_zeroes(added);
    if (region->is_mapped)
        check(added);
    rewrite(worker, added, region->is_mapped ? 1 + draw_below(worker, 2) : 1);
}

static void replace(struct worker *worker, struct region *region)
{
    check(whole(region));
    if (region->is_mapped)
        CHECK(munmap(region->start, region->pages * PAGE) == 0);
    else
        free(region->start);
    region->start = NULL;
    region->pages = 0;
    resize(worker, region);
}

static void advise(struct worker *worker, struct span span)
{
    const size_t bytes = span.pages * PAGE;
    const size_t way = draw_below(worker, 4);
    if (!span.region->is_mapped) {
        malloc_trim(0);
    } else if (way == 0) {
        CHECK(madvise(start_of(span), bytes, MADV_FREE) == 0);
        rewrite(worker, span, 1);
    } else if (way == 1) {
        CHECK(mprotect(span.region->start, span.region->pages * PAGE, PROT_READ) == 0);
        check(span);
        CHECK(mprotect(span.region->start, span.region->pages * PAGE, READ_WRITE) == 0);
    } else {
        CHECK((way == 2 ? madvise(start_of(span), bytes, MADV_DONTNEED)
                        : syscall(SYS_madvise, start_of(span), bytes, MADV_DONTNEED)) == 0);
        expect_zeroes(span);
    }
}

static void finish_child(struct worker *worker)
{
    if (worker->child == 0)
        return;
    CHECK(write(worker->child_fd, "", 1) == 1 && succeeds(worker->child));
    close(worker->child_fd);
    worker->child = 0;
}

/* A child of _Fork() shares the pools with its parent, so it checks only what is not in one. */
static void start_child(struct worker *worker)
{
    const bool runs_handlers = draw_below(worker, 2);
    int ends[2];
    CHECK(pipe(ends) == 0);
    worker->child = runs_handlers ? fork() : _Fork();
    CHECK(worker->child >= 0);
    if (worker->child == 0) {
        close(ends[1]);
        CHECK(read(ends[0], &(char){0}, 1) == 1);
        for (struct region *region = worker->regions; region < worker->regions + REGIONS;
             region++) {
            if (!runs_handlers && !region->is_mapped)
                continue;
            check(whole(region));
            rewrite(worker, whole(region), 7);
        }
        _exit(0);
    }
    close(ends[0]);
    worker->child_fd = ends[1];
}

struct transfer {
    int fd;
    char *start;
    size_t bytes;
};

static void move_all(struct transfer transfer, bool sends)
{
    for (size_t done = 0; done < transfer.bytes;) {
        char *rest = transfer.start + done;
        const ssize_t moved = sends ? write(transfer.fd, rest, transfer.bytes - done)
                                    : recv(transfer.fd, rest, transfer.bytes - done, MSG_WAITALL);
        CHECK(moved == (ssize_t)transfer.bytes || (calls_may_be_interrupted && moved > 0));
        done += (size_t)moved;
    }
}

static void *receive(void *argument)
{
    const struct transfer *transfer = argument;
    const int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, transfer->fd, &event) == 0);
    CHECK(epoll_wait(poller, &event, 1, -1) == 1 || calls_may_be_interrupted);
    close(poller);
    sleep_ms(2);
    move_all(*transfer, false);
    return NULL;
}

/* The kernel copies one region's pages to another's, while two threads block. */
static void send_through_socket(struct worker *worker, struct span from)
{
    const size_t next = (size_t)(from.region - worker->regions + 1) % REGIONS;
    struct span to = draw_span(worker, &worker->regions[next]);
    to.pages = to.pages < from.pages ? to.pages : from.pages;
    to.pages = to.pages < SENT_PAGES_MOST ? to.pages : SENT_PAGES_MOST;
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    struct transfer incoming = {ends[1], start_of(to), to.pages * PAGE};
    const pthread_t receiver = start_thread(receive, &incoming);
    sleep_ms(2);
    move_all((struct transfer){ends[0], start_of(from), incoming.bytes}, true);
    join(receiver);
    close(ends[0]);
    close(ends[1]);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    memcpy(to.region->seed + to.first, from.region->seed + from.first,
           to.pages * sizeof *to.region->seed);
}

static void take_step(struct worker *worker)
{
    struct region *region = &worker->regions[draw_below(worker, REGIONS)];
    const struct span span = draw_span(worker, region);
    const size_t choice = draw_below(worker, 100);
    check(draw_span(worker, region));
    if (choice < 45)
        rewrite(worker, span, choice < 30 ? 1 : 1 + draw_below(worker, 40));
    else if (choice < 60)
        resize(worker, region);
    else if (choice < 65)
        replace(worker, region);
    else if (choice < 83)
        advise(worker, span);
    else if (choice < 95)
        send_through_socket(worker, span);
    else if (choice < 99)
        finish_child(worker);
    else if (worker->child == 0)
        start_child(worker);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    for (size_t i = 0; i < REGIONS; i++) {
        worker->regions[i].is_mapped = i % 2;
        resize(worker, &worker->regions[i]);
    }
    for (long step = 0; steps ? step < steps : !must_end; step++)
        take_step(worker);
    finish_child(worker);
    for (size_t i = 0; i < REGIONS; i++)
        check(whole(&worker->regions[i]));
    workers_done++;
    while (!signals_have_ended)
        sleep_ms(1);
    sleep_ms(1);
    return NULL;
}

static void take_signal(int signal)
{
    if (signal == SIGTERM)
        must_end = true;
    else
        signals_taken++;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    steps = strtol(argv[2], NULL, 10);
    calls_may_be_interrupted = getenv("CALLS_MAY_BE_CUT") != NULL;
    handle(SIGRTMIN, take_signal, SA_RESTART);
    handle(SIGTERM, take_signal, SA_RESTART);
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i].random = strtoull(argv[1], NULL, 10) * WORKERS + i;
        workers[i].thread = start_thread(work, &workers[i]);
    }
    long signals_sent = 0;
    for (size_t turn = 0; workers_done < WORKERS; turn++) {
        signals_sent += pthread_kill(workers[turn % WORKERS].thread, SIGRTMIN) == 0;
        sleep_ms(1);
    }
    signals_have_ended = true;
    for (size_t i = 0; i < WORKERS; i++)
        join(workers[i].thread);
    CHECK(signals_taken == signals_sent);
    puts("nothing was lost");
    return 0;
}
