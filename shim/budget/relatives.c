#include "shim/budget/internal.h"

#include <string.h>
#include <unistd.h>

#define LEAST_MEMBER_BYTES (8 * MIB)
#define LEAST_LIFE_NS (20 * MILLISECOND_NS)

enum { REST_PER_MEASUREMENT = 20, MOST_MEASURED_CHILDREN = 8, MOST_TRIES = 3 };

/* A process of this job that is large enough to matter. */
struct member {
    pid_t pid;
    pid_t thread; /* that shows its memory in /proc */
    pid_t parent;
    bool is_forked;
    bool is_exiting;
    uint64_t rss_bytes;
    uint64_t shared_bytes;
    uint64_t shared_memory_bytes; /* in place of that, for one with no forked relative */
};

/* The processes that are members now. The first is this one. */
struct roll {
    struct peer *list[1 + CLAIMS_MOST];
    size_t count;
    uint64_t rss_bytes;
};

/* The last measurement. */
static struct {
    struct member list[1 + CLAIMS_MOST];
    size_t count;
    uint64_t good_until_ns;
} known;

static void call_roll(struct roll *roll, struct peer *self, struct peers peers)
{
    self->shared_bytes = 0;
    roll->list[0] = self;
    roll->count = 1;
    roll->rss_bytes = self->rss_bytes;
    for (struct peer *peer = peers.list; peer < peers.list + peers.count; peer++) {
        peer->shared_bytes = 0;
        if (peer->job_key != self->job_key || peer->rss_bytes < LEAST_MEMBER_BYTES)
            continue;
        roll->list[roll->count++] = peer;
        roll->rss_bytes += peer->rss_bytes;
    }
}

static const struct member *member_with(pid_t pid)
{
    for (size_t i = 0; i < known.count; i++)
        if (known.list[i].pid == pid)
            return &known.list[i];
    return NULL;
}

/* Compares with the last measurement, since one that comes or goes changes every other's part. */
static bool has_same_members(const struct roll *roll)
{
    for (size_t i = 0; i < roll->count; i++)
        if (!member_with(roll->list[i]->pid))
            return false;
    return roll->count == known.count;
}

static void read_stat(const char *folder, struct member *member)
{
    struct task_stat stat = {0};
    kernel_file_lines((struct kernel_file){folder, "/stat"}, kernel_take_stat, &stat);
    if (stat.state == '\0')
        return;
    member->parent = (pid_t)stat.parent;
    member->is_forked = (stat.flags & TASK_HAS_NOT_EXECUTED) != 0;
    member->is_exiting = (stat.flags & TASK_IS_EXITING) != 0;
}

static struct member member_of(const struct peer *peer)
{
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)peer->pid);
    struct member member = {.pid = peer->pid,
                            .thread = peer->thread ? peer->thread : peer->pid,
                            .rss_bytes = peer->rss_bytes};
    read_stat(folder, &member);
    return member;
}

static bool has_forked_child(const struct member *member)
{
    for (size_t i = 0; i < known.count; i++)
        if (known.list[i].is_forked && known.list[i].parent == member->pid)
            return true;
    return false;
}

static void measure(struct member *member)
{
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)member->thread);
    uint64_t own_part_bytes = UNBOUNDED;
    const struct kernel_field fields[] = {
        {"Rss", &member->rss_bytes}, {"Pss", &own_part_bytes}, {0}};
    kernel_file_fields((struct kernel_file){folder, "/smaps_rollup"}, fields);
    /* One that is ending gives up its pages before its claim, and the others have its part now. */
    if (own_part_bytes == UNBOUNDED) {
        kernel_path_with_number(folder, "/proc/", (uint64_t)member->pid);
        read_stat(folder, member);
        own_part_bytes = member->is_exiting ? 0 : UNBOUNDED;
    }
    member->shared_bytes = sub_u64(member->rss_bytes, own_part_bytes);
}

/* Linux gives a process's part of shared memory since 5.3. Before that, it has all that it maps. */
static void measure_shared_memory(struct member *member, uint64_t mapped_bytes)
{
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)member->thread);
    uint64_t own_part_bytes = UNBOUNDED;
    const struct kernel_field fields[] = {{"Pss_Shmem", &own_part_bytes}, {0}};
    kernel_file_fields((struct kernel_file){folder, "/smaps_rollup"}, fields);
    member->shared_memory_bytes = sub_u64(mapped_bytes, own_part_bytes);
}

/* In a crowd of workers, the rest are taken to share as little as any of the first few. */
static void measure_all(const struct roll *roll, bool wants_peers)
{
    const uint64_t start_ns = clock_now_ns();
    for (known.count = 0; known.count < roll->count; known.count++)
        known.list[known.count] = member_of(roll->list[known.count]);
    uint64_t least_bytes = UNBOUNDED;
    size_t children = 0;
    for (size_t i = 0; i < (wants_peers ? known.count : 1); i++) {
        struct member *member = &known.list[i];
        if (has_forked_child(member)) {
            measure(member);
        } else if (member->is_forked && children++ < MOST_MEASURED_CHILDREN) {
            measure(member);
            least_bytes = min_u64(least_bytes, member->shared_bytes);
        } else if (member->is_forked) {
            member->shared_bytes = least_bytes;
        } else if (wants_peers && roll->list[i]->shared_memory_bytes >= LEAST_MEMBER_BYTES) {
            measure_shared_memory(member, roll->list[i]->shared_memory_bytes);
        }
    }
    const uint64_t end_ns = clock_now_ns();
    known.good_until_ns =
        end_ns + max_u64(LEAST_LIFE_NS, REST_PER_MEASUREMENT * (end_ns - start_ns));
}

/* Pages that have left since the measurement are taken for shared ones, and new ones are not. */
static void set_shared_bytes(struct peer *peer)
{
    const struct member *member = member_with(peer->pid);
    if (member)
        peer->shared_bytes =
            min_u64(peer->rss_bytes,
                    sub_u64(member->shared_bytes, sub_u64(member->rss_bytes, peer->rss_bytes)) +
                        min_u64(member->shared_memory_bytes, peer->shared_memory_bytes));
}

struct peers relatives_read_peers(struct peer *self, struct relatives_query query)
{
    static struct roll roll;
    self->pid = getpid();
    for (int tries = 0;; tries++) {
        const struct peers peers = peer_claims_read();
        call_roll(&roll, self, peers);
        if (roll.count == 1 || roll.rss_bytes <= query.limit_bytes / 2)
            return peers;
        /* One that ends during a measurement would count beside those that took over its part. */
        const bool is_good = has_same_members(&roll) && known.list[0].pid == self->pid &&
                             (tries > 0 || clock_now_ns() < known.good_until_ns);
        if (is_good || tries == MOST_TRIES) {
            for (size_t i = 0; i < roll.count; i++)
                set_shared_bytes(roll.list[i]);
            return peers;
        }
        measure_all(&roll, query.wants_peers);
    }
}
