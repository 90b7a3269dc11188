#include "shim/budget/internal.h"

#include "shim/record/record.h"

#include <errno.h>
#include <string.h>

/* A rank that has not shown itself by then has ended, or was never started. */
#define LATE_RANK_NS (10 * SECOND_NS)

enum scope { SCOPE_SYSTEM, SCOPE_CGROUP, SCOPE_JOB };

/* What the shares of all scopes are worked out from. */
struct standing {
    const struct claim *claim;
    struct peer self;
    struct peers peers;
    uint64_t ceiling_bytes; /* the least of this process's limits */
    bool expects_late_ranks;
    /* The least of the limits that have been divided so far, and our place in its queue. */
    uint64_t least_shared_bytes;
    struct queue_place place;
};

/* Those that draw on one limit. The first is this process. */
struct table {
    struct sharer sharers[1 + CLAIMS_MOST + LAUNCH_MOST_RANKS];
    struct peer self;
    const struct peer *peers[1 + CLAIMS_MOST];
    size_t count;
    uint16_t seat_of_rank[LAUNCH_MOST_RANKS]; /* a rank's first process; 0 if it has none here */
    uint64_t others_anonymous_bytes;
};

static struct {
    uint64_t started_ns; /* 0 until the launch has been read */
    struct launch launch;
    bool rank_was_seen[LAUNCH_MOST_RANKS];
} process;

static void read_launch_once(void)
{
    if (process.started_ns == 0) {
        process.launch = launch_read();
        process.started_ns = clock_now_ns();
    }
}

static struct peer identity(uint64_t cgroup_id)
{
    return (struct peer){.job_key = peer_claims_key(process.launch.job_digest),
                         .cgroup_key = peer_claims_key(cgroup_id),
                         .ranks = process.launch.ranks,
                         .rank = process.launch.rank};
}

void limit_sharing_start(void)
{
    const int saved_errno = errno;
    read_launch_once();
    peer_claims_forget();
    struct snapshot snapshot = {0};
    if (process.launch.ranks > 0)
        snapshot_take(&snapshot);
    if (process.launch.ranks > 0 || settings()->job_limit_bytes != UNBOUNDED) {
        const struct peer self = identity(snapshot.cgroup_id);
        peer_claims_post(&self);
    }
    errno = saved_errno;
}

static bool is_in_scope(const struct peer *peer, const struct peer *self, enum scope scope)
{
    if (scope == SCOPE_JOB)
        return peer->job_key == self->job_key;
    return scope == SCOPE_SYSTEM || peer->cgroup_key == self->cgroup_key;
}

static bool is_other_rank(const struct peer *peer, const struct peer *self)
{
    return self->ranks > 0 && peer->ranks == self->ranks && peer->rank != self->rank;
}

/* Takes off a relative's shared part. We can't tell which pages those are, so all kinds lose it. */
static uint64_t counted_part(const struct peer *peer, uint64_t bytes)
{
    if (peer->shared_bytes == 0)
        return bytes;
    const double shared = (double)peer->shared_bytes / (double)peer->rss_bytes;
    return sub_u64(bytes, (uint64_t)((double)bytes * shared));
}

/* job_limit bounds RSS. The kernel's limits count only what it can't evict for itself. */
static struct sharer as_sharer(const struct peer *peer, enum scope scope)
{
    if (scope != SCOPE_JOB)
        return (struct sharer){sub_u64(peer->anonymous_bytes, peer->workspace_bytes) +
                                   peer->promised_bytes,
                               peer->workspace_bytes, peer->wanted_bytes};
    const uint64_t resident_bytes =
        max_u64(peer->rss_bytes, peer->anonymous_bytes + peer->spill_bytes);
    const uint64_t elastic_bytes = peer->workspace_bytes + peer->spill_bytes;
    return (struct sharer){
        counted_part(peer, sub_u64(resident_bytes, elastic_bytes)) + peer->promised_bytes,
        counted_part(peer, elastic_bytes), counted_part(peer, peer->wanted_bytes)};
}

static void seat_peers(struct table *table, const struct standing *standing, enum scope scope)
{
    const struct claim *claim = standing->claim;
    const uint64_t held_bytes =
        scope == SCOPE_JOB ? counted_part(&standing->self, claim->held_bytes) : claim->held_bytes;
    table->sharers[0] = (struct sharer){add_u64(held_bytes, claim->promised_bytes), 0, UNBOUNDED};
    table->self = standing->self;
    table->peers[0] = &table->self;
    table->count = 1;
    table->others_anonymous_bytes = 0;
    memset(table->seat_of_rank, 0, standing->self.ranks * sizeof *table->seat_of_rank);
    for (size_t i = 0; i < standing->peers.count; i++) {
        const struct peer *peer = &standing->peers.list[i];
        if (is_other_rank(peer, &standing->self))
            process.rank_was_seen[peer->rank] = true;
        if (!is_in_scope(peer, &standing->self, scope))
            continue;
        table->others_anonymous_bytes += peer->anonymous_bytes;
        const struct sharer sharer = as_sharer(peer, scope);
        /* Of a wrapper and its program, the one that has spilled or holds more stands for both. */
        if (is_other_rank(peer, &standing->self)) {
            uint16_t *seat = &table->seat_of_rank[peer->rank];
            const struct sharer *seated = &table->sharers[*seat];
            if (*seat == 0 || sharer.wanted_bytes != 0 ||
                (seated->wanted_bytes == 0 && sharer.kept_bytes > seated->kept_bytes))
                *seat = (uint16_t)table->count;
        }
        table->peers[table->count] = peer;
        table->sharers[table->count++] = sharer;
    }
}

/* One that waits for its turn has no use for memory, beyond what is never swapped. */
static void pass_over_waiting(struct table *table)
{
    for (size_t i = 0; i < table->count; i++)
        if (ticket_waits(table->peers[i]->ticket))
            table->sharers[i].wanted_bytes =
                add_u64(table->sharers[i].kept_bytes, LEAST_FLOOR_BYTES + LEAST_BATCH_BYTES);
}

/* Has every rank want what we could, since they run the same program under the same options. */
static void make_ranks_want(struct table *table, const struct standing *standing)
{
    for (uint32_t rank = 0; rank < standing->self.ranks; rank++) {
        if (table->seat_of_rank[rank] != 0)
            table->sharers[table->seat_of_rank[rank]].wanted_bytes = standing->ceiling_bytes;
        else if (rank != standing->self.rank && standing->expects_late_ranks &&
                 !process.rank_was_seen[rank])
            table->sharers[table->count++] =
                (struct sharer){.wanted_bytes = standing->ceiling_bytes};
    }
}

/*
 * `bytes` is the limit itself for a job, and otherwise what this process could have if it were
 * alone. Lowers `heap_bytes` to this scope's part. What the kernel has available counts shared
 * pages once already.
 */
static uint64_t share_in(struct standing *standing, enum scope scope, uint64_t bytes,
                         uint64_t *heap_bytes)
{
    static struct table table;
    if (bytes == UNBOUNDED)
        return UNBOUNDED;
    const uint64_t held_bytes = standing->claim->held_bytes;
    seat_peers(&table, standing, scope);
    if (scope != SCOPE_JOB)
        bytes = add_u64(bytes, add_u64(held_bytes, table.others_anonymous_bytes));
    if (bytes < standing->least_shared_bytes) {
        standing->least_shared_bytes = bytes;
        standing->place = turn_queue_find_place(bytes, table.peers, table.sharers, table.count);
    }
    pass_over_waiting(&table);
    table.peers[0] = NULL; /* it lies on the caller's stack */
    const uint64_t elastic_bytes = share_with_window(bytes, table.sharers, table.count);
    make_ranks_want(&table, standing);
    const uint64_t kept_bytes =
        min_u64(elastic_bytes, share_by_level(bytes, table.sharers, table.count));
    const uint64_t shared_bytes = scope == SCOPE_JOB ? standing->self.shared_bytes : 0;
    *heap_bytes = min_u64(*heap_bytes, bound_less(add_u64(kept_bytes, shared_bytes), held_bytes));
    return bound_less(add_u64(elastic_bytes, shared_bytes), held_bytes);
}

static struct standing standing_of(const struct snapshot *snapshot, const struct claim *claim)
{
    const struct own_limits limits = own_limits();
    read_launch_once();
    struct standing standing = {
        .claim = claim,
        .self = identity(snapshot->cgroup_id),
        .ceiling_bytes = min_u64(budget_limit_beside(min_u64(limits.each_bytes, limits.job_bytes),
                                                     snapshot->rss_shared_memory_bytes),
                                 snapshot->cgroup_limit_bytes),
        .least_shared_bytes = UNBOUNDED,
        .expects_late_ranks = clock_now_ns() - process.started_ns < LATE_RANK_NS};
    if (snapshot->rss_anonymous_bytes != UNBOUNDED)
        standing.self.anonymous_bytes = snapshot->rss_anonymous_bytes;
    if (snapshot->rss_bytes != UNBOUNDED)
        standing.self.rss_bytes = snapshot->rss_bytes;
    if (snapshot->rss_shared_memory_bytes != UNBOUNDED)
        standing.self.shared_memory_bytes = snapshot->rss_shared_memory_bytes;
    /* At most, all of its spilled data is resident, with a copy of it in workspace. */
    if (claim->spilled_bytes + claim->demand_bytes > 0)
        standing.self.wanted_bytes =
            min_u64(standing.ceiling_bytes,
                    add_u64(add_u64(claim->held_bytes, claim->promised_bytes) + claim->demand_bytes,
                            mul_u64(2, claim->spilled_bytes)));
    standing.self.ticket = turn_queue_ticket();
    standing.self.promised_bytes = claim->promised_bytes;
    standing.self.workspace_bytes = claim->workspace_bytes + claim->swappable_bytes;
    standing.self.spill_bytes = claim->spill_bytes;
    return standing;
}

void limit_sharing_post(const struct snapshot *snapshot, const struct claim *claim)
{
    const int saved_errno = errno;
    const struct standing standing = standing_of(snapshot, claim);
    peer_claims_post(&standing.self);
    errno = saved_errno;
}

/* Each process's part of it, or what one maps, if those parts are not known. */
static uint64_t shared_memory_of_job(const struct standing *standing)
{
    uint64_t most_bytes = standing->self.shared_memory_bytes;
    uint64_t sum_bytes = sub_u64(most_bytes, standing->self.shared_bytes);
    for (size_t i = 0; i < standing->peers.count; i++) {
        const struct peer *peer = &standing->peers.list[i];
        if (!is_in_scope(peer, &standing->self, SCOPE_JOB))
            continue;
        most_bytes = max_u64(most_bytes, peer->shared_memory_bytes);
        sum_bytes += sub_u64(peer->shared_memory_bytes, peer->shared_bytes);
    }
    return max_u64(most_bytes, sum_bytes);
}

static void add_to_fullness(struct stored_fullest *sum, const struct peer *peer)
{
    const uint64_t shared_memory_bytes = peer->shared_memory_bytes;
    const uint64_t library_bytes =
        sub_u64(peer->rss_bytes, peer->anonymous_bytes + peer->spill_bytes + shared_memory_bytes);
    sum->rss_bytes += sub_u64(peer->rss_bytes, peer->shared_bytes);
    sum->library_bytes += peer->shared_bytes > shared_memory_bytes
                              ? counted_part(peer, library_bytes)
                              : library_bytes;
    const uint64_t wanted_bytes =
        sub_u64(max_u64(peer->rss_bytes, peer->wanted_bytes), shared_memory_bytes);
    sum->wanted_bytes += wanted_bytes;
    sum->largest_wanted_bytes = max_u64(sum->largest_wanted_bytes, wanted_bytes);
    sum->processes += peer->rss_bytes > 0;
}

static void tell_record(const struct standing *standing)
{
    struct peer alone = standing->self;
    alone.shared_bytes = 0;
    struct stored_fullest own = {.shared_memory_bytes = alone.shared_memory_bytes};
    struct stored_fullest job = {.shared_memory_bytes = shared_memory_of_job(standing)};
    add_to_fullness(&own, &alone);
    add_to_fullness(&job, &standing->self);
    for (size_t i = 0; i < standing->peers.count; i++)
        if (is_in_scope(&standing->peers.list[i], &standing->self, SCOPE_JOB))
            add_to_fullness(&job, &standing->peers.list[i]);
    record_fullness(&own, &job);
}

/* Ranks wait for each other at every step, and look busy meanwhile. */
static bool may_take_turns(void)
{
    static enum { UNKNOWN, IS_RANK, IS_NO_RANK } kind;
    if (kind == UNKNOWN)
        kind = launch_has_peers() ? IS_RANK : IS_NO_RANK;
    return kind == IS_NO_RANK;
}

struct shares limit_sharing_shares(const struct snapshot *snapshot, const struct claim *claim)
{
    const int saved_errno = errno;
    struct standing standing = standing_of(snapshot, claim);
    uint64_t job_limit_bytes = own_limits().job_bytes;
    if (peer_claims_post(&standing.self)) {
        const struct relatives_query query = {
            .limit_bytes = min_u64(job_limit_bytes, min_u64(snapshot->cgroup_limit_bytes,
                                                            snapshot->system_total_bytes)),
            .wants_peers = job_limit_bytes != UNBOUNDED};
        standing.peers = relatives_read_peers(&standing.self, query);
    } else if (job_limit_bytes != UNBOUNDED) {
        MESSAGE_ONCE("can't see the job's other processes (%s), so job_limit is split evenly among "
                     "the ranks.",
                     error_text(errno));
        job_limit_bytes /= max_u64(1, standing.self.ranks);
        standing.expects_late_ranks = false;
    }

    /* MemAvailable counts dirty file pages already, but a cgroup's allowance does not. */
    const uint64_t own_dirty_bytes = min_u64(claim->spill_bytes, snapshot->cgroup_dirty_bytes);
    const uint64_t elastic_bytes = claim->workspace_bytes + claim->swappable_bytes;
    const uint64_t system_bytes = add_u64(snapshot->system_available_bytes, elastic_bytes);
    const uint64_t cgroup_bytes =
        add_u64(snapshot->cgroup_available_bytes, add_u64(elastic_bytes, own_dirty_bytes));
    struct shares shares = {.heap_bytes = UNBOUNDED,
                            .shared_bytes = standing.self.shared_bytes,
                            .is_alone = standing.peers.count == 0};
    shares.system_bytes = share_in(&standing, SCOPE_SYSTEM, system_bytes, &shares.heap_bytes);
    shares.cgroup_bytes = share_in(&standing, SCOPE_CGROUP, cgroup_bytes, &shares.heap_bytes);
    job_limit_bytes = budget_limit_beside(job_limit_bytes, shared_memory_of_job(&standing));
    shares.job_bytes = share_in(&standing, SCOPE_JOB, job_limit_bytes, &shares.heap_bytes);
    tell_record(&standing);
    turn_queue_publish(!shares.is_alone && may_take_turns(), &standing.place);
    errno = saved_errno;
    return shares;
}
