#include "shim/budget/internal.h"

#include "shim/os/threads/threads.h"

#include <stdio.h>
#include <unistd.h>

/* The numbers of a claim. Sizes are in KiB. Other versions read them: never reorder. */
enum { JOB, CGROUP, RANK, WANTED, ANONYMOUS, PROMISED, WORKSPACE, SPILL };

/* A reading costs some 20 us for each claim, so in a crowd it is kept for 1 ms for each. */
enum { CROWD = 16 };

static struct {
    struct peer list[CLAIMS_MOST];
    size_t count;
} seen;
static uint64_t seen_good_until_ns;

uint64_t peer_claims_key(uint64_t number)
{
    return number % CLAIM_NUMBER_MAX;
}

bool peer_claims_post(const struct peer *self)
{
    const uint64_t numbers[CLAIM_NUMBERS] = {
        [JOB] = self->job_key,
        [CGROUP] = self->cgroup_key,
        [RANK] =
            self->ticket ? self->ticket : (uint64_t)self->ranks * LAUNCH_MOST_RANKS + self->rank,
        [WANTED] = divide_up(self->wanted_bytes, KIB),
        [ANONYMOUS] = divide_up(self->anonymous_bytes, KIB),
        [PROMISED] = divide_up(self->promised_bytes, KIB),
        [WORKSPACE] = divide_up(self->workspace_bytes, KIB),
        [SPILL] = divide_up(self->spill_bytes, KIB),
    };
    return claim_locks_post(numbers);
}

/* False unless the process is alive and this user's. */
static bool read_status(pid_t pid, struct peer *peer)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", (int)pid);
    uint64_t user = UNBOUNDED;
    const struct kernel_field fields[] = {{"Uid", &user},
                                          {"VmRSS", &peer->rss_bytes},
                                          {"RssAnon", &peer->anonymous_bytes},
                                          {"RssShmem", &peer->shared_memory_bytes},
                                          {0}};
    return kernel_file_fields((struct kernel_file){folder, "/status"}, fields) && user == getuid();
}

static void take_if_it_has_memory(long tid, void *argument)
{
    struct peer *peer = argument;
    if (peer->thread != 0)
        return;
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)tid);
    uint64_t pages = 0;
    kernel_file_lines_here((struct kernel_file){folder, "/statm"}, kernel_take_number, &pages);
    if (pages != 0 && pages != UNBOUNDED)
        peer->thread = (pid_t)tid;
}

static void find_thread_with_memory(void *argument)
{
    struct peer *peer = argument;
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/", (uint64_t)peer->pid);
    kernel_path_append(path, "/task");
    kernel_path_numbers(path, take_if_it_has_memory, peer);
}

/*
 * A main thread that has ended shows no memory, though the others may go on. False if none of them
 * has any either, since a process that is ending gives up its memory before its claim.
 */
static bool read_memory(struct peer *peer)
{
    if (!read_status(peer->pid, peer))
        return false;
    if (peer->rss_bytes == 0)
        private_fd_run(find_thread_with_memory, peer);
    return (peer->thread == 0 || read_status(peer->thread, peer)) && peer->rss_bytes > 0;
}

static void take_claim(pid_t pid, const uint64_t numbers[CLAIM_NUMBERS])
{
    const uint64_t posted_anonymous_bytes = numbers[ANONYMOUS] * KIB;
    const uint64_t ticket = (numbers[RANK] & TICKET_MARK) ? numbers[RANK] : 0;
    const uint64_t rank = ticket ? 0 : numbers[RANK];
    struct peer peer = {.job_key = numbers[JOB],
                        .cgroup_key = numbers[CGROUP],
                        .ranks = (uint32_t)(rank / LAUNCH_MOST_RANKS),
                        .rank = (uint32_t)(rank % LAUNCH_MOST_RANKS),
                        .ticket = ticket,
                        .wanted_bytes = numbers[WANTED] * KIB,
                        .anonymous_bytes = posted_anonymous_bytes,
                        .workspace_bytes = numbers[WORKSPACE] * KIB,
                        .spill_bytes = numbers[SPILL] * KIB,
                        .pid = pid};
    if (!read_memory(&peer))
        return;
    /* A process posts nothing while it fills its arrays. What it has touched must count once. */
    const uint64_t touched_bytes = sub_u64(peer.anonymous_bytes, posted_anonymous_bytes);
    peer.promised_bytes = sub_u64(numbers[PROMISED] * KIB, touched_bytes);
    seen.list[seen.count++] = peer;
}

struct peers peer_claims_read(void)
{
    const uint64_t now_ns = clock_now_ns();
    if (now_ns >= seen_good_until_ns) {
        seen.count = 0;
        const size_t claims = claim_locks_read(take_claim);
        seen_good_until_ns = claims > CROWD ? now_ns + claims * MILLISECOND_NS : 0;
        if (claims == CLAIMS_MOST)
            MESSAGE_ONCE(
                "%d or more processes share memory on this host; the rest are not counted.",
                CLAIMS_MOST);
    }
    return (struct peers){seen.list, seen.count};
}

void peer_claims_forget(void)
{
    seen_good_until_ns = 0;
}
