/* Each neighbour is a real process, which answers claims over a socket. */
#include "shim/budget/internal.h"
#include "tests/unit/seeded.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOB "SPILLWAY_JOB_LIMIT=12G SPILLWAY_JOB=a "
#define RANK(n) "OMPI_COMM_WORLD_LOCAL_SIZE=3 OMPI_COMM_WORLD_LOCAL_RANK=" #n

/* The test processes' own RSS counts too, and sanitizers make that large. */
#define assert_about(bytes, expected)                                                              \
    assert_in_range(bytes, (expected)-128 * MIB, (expected) + 128 * MIB)

enum act {
    ACT_ASK,
    ACT_TOUCH,
    ACT_CLOSE_DESCRIPTORS,
    ACT_BECOME_NOBODY,
    ACT_LOCK_JUNK,
    ACT_SHARE_DESCRIPTORS,
    ACT_END_MAIN_THREAD
};

struct order {
    enum act act;
    struct claim claim;
    uint64_t cgroup_id;
};

struct neighbour {
    pid_t pid;
    int socket;
};

static char host[64];
static struct neighbour started[32];
static size_t started_count;

static void set_variables(const char *words)
{
    static char copy[256];
    snprintf(copy, sizeof copy, "%s", words);
    clearenv();
    for (char *word = strtok(copy, " "); word; word = strtok(NULL, " "))
        putenv(word);
}

/* The new process keeps this one's locks, and so its claim, until the test closes the socket. */
static bool share_descriptors(void)
{
    const long child = RAW(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        alarm(60);
        RAW(SYS_ppoll, &(struct pollfd){.fd = STDIN_FILENO}, 1, NULL, NULL, 0);
        RAW(SYS_exit_group, 0);
    }
    return child > 0;
}

static struct shares obey(const struct order *order)
{
    struct snapshot snapshot;
    snapshot_take(&snapshot);
    snapshot.system_available_bytes = 48 * GIB;
    snapshot.cgroup_id = order->cgroup_id;
    snapshot.cgroup_available_bytes = order->cgroup_id ? 24 * GIB : UNBOUNDED;
    snapshot.cgroup_dirty_bytes = GIB;
    if (order->act == ACT_ASK)
        return limit_sharing_shares(&snapshot, &order->claim);
    bool done = true;
    if (order->act == ACT_TOUCH)
        done = mmap(NULL, order->claim.promised_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED;
    if (order->act == ACT_CLOSE_DESCRIPTORS)
        closefrom(STDERR_FILENO + 1);
    if (order->act == ACT_BECOME_NOBODY)
        done = setuid(65534) == 0;
    if (order->act == ACT_LOCK_JUNK)
        done = fcntl(open(host, O_RDONLY), F_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0;
    if (order->act == ACT_SHARE_DESCRIPTORS)
        done = share_descriptors();
    if (!done)
        _exit(1);
    return (struct shares){0};
}

static _Noreturn void *take_orders(void *earlier_thread)
{
    static pthread_t self;
    if (earlier_thread)
        pthread_join(*(pthread_t *)earlier_thread, NULL);
    struct shares shares = {0};
    struct order order;
    while (write(STDIN_FILENO, &shares, sizeof shares) > 0 &&
           read(STDIN_FILENO, &order, sizeof order) > 0) {
        if (order.act == ACT_END_MAIN_THREAD) {
            self = pthread_self();
            pthread_create(&(pthread_t){0}, NULL, take_orders, &self);
            RAW(SYS_exit, 0);
        }
        shares = obey(&order);
    }
    _exit(0);
}

static _Noreturn void serve(const char *variables)
{
    alarm(60);
    set_variables(variables);
    setenv(SNAPSHOT_ROOT_VARIABLE, host, 1);
    settings_load();
    limit_sharing_start();
    take_orders(NULL);
}

static struct shares answer_of(const struct neighbour *neighbour)
{
    struct shares shares;
    assert_int_equal(read(neighbour->socket, &shares, sizeof shares), sizeof shares);
    return shares;
}

static struct neighbour *start(const char *variables)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    const pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        close(ends[0]);
        dup2(ends[1], STDIN_FILENO);
        serve(variables);
    }
    close(ends[1]);
    struct neighbour *neighbour = &started[started_count++];
    *neighbour = (struct neighbour){pid, ends[0]};
    answer_of(neighbour);
    return neighbour;
}

static struct shares tell(const struct neighbour *neighbour, struct order order)
{
    assert_int_equal(write(neighbour->socket, &order, sizeof order), sizeof order);
    return answer_of(neighbour);
}

static struct shares ask(const struct neighbour *neighbour, uint64_t promised_bytes, bool spilled)
{
    const struct claim claim = {.promised_bytes = promised_bytes,
                                .spilled_bytes = spilled ? 99 * GIB : 0};
    return tell(neighbour, (struct order){.claim = claim, .cgroup_id = 1});
}

static void end(struct neighbour *neighbour)
{
    if (neighbour->pid == 0)
        return;
    kill(neighbour->pid, SIGKILL);
    waitpid(neighbour->pid, NULL, 0);
    close(neighbour->socket);
    neighbour->pid = 0;
}

static int make_host(void **state)
{
    (void)state;
    snprintf(host, sizeof host, "/tmp/spillway-host-XXXXXX");
    return mkdtemp(host) ? 0 : -1;
}

/* Fails if anything was left in the folder. */
static int end_host(void **state)
{
    (void)state;
    while (started_count > 0)
        end(&started[--started_count]);
    return rmdir(host);
}

static void a_lone_process_gets_its_workspace_and_dirty_pages_back(void **state)
{
    (void)state;
    const struct claim claim = {.held_bytes = 2 * GIB,
                                .promised_bytes = 100 * GIB,
                                .workspace_bytes = 3 * GIB,
                                .spill_bytes = 4 * GIB,
                                .spilled_bytes = 9 * GIB};
    const struct shares shares = tell(start(JOB), (struct order){.claim = claim, .cgroup_id = 1});
    assert_int_equal(shares.system_bytes, 51 * GIB);
    assert_int_equal(shares.cgroup_bytes, 28 * GIB);
    assert_int_equal(shares.job_bytes, 10 * GIB);
    assert_int_equal(shares.heap_bytes, 10 * GIB);
}

static void promises_count_where_a_limit_is_shared(void **state)
{
    (void)state;
    ask(start(JOB), GIB, false);
    ask(start(JOB "SPILLWAY_JOB=b"), 2 * GIB, false);
    tell(start(""), (struct order){.claim.promised_bytes = 4 * GIB, .cgroup_id = 2});
    const struct shares shares = ask(start(JOB), 0, false);
    assert_about(shares.job_bytes, 11 * GIB);
    assert_about(shares.cgroup_bytes, 21 * GIB);
    assert_about(shares.system_bytes, 41 * GIB);
}

static void a_promise_that_was_touched_counts_once(void **state)
{
    (void)state;
    const struct neighbour *other = start("");
    ask(other, GIB, false);
    tell(other, (struct order){.act = ACT_TOUCH, .claim.promised_bytes = 64 * MIB});
    assert_in_range(ask(start(""), 0, false).cgroup_bytes, 23 * GIB + 60 * MIB,
                    23 * GIB + 99 * MIB);
}

static void a_process_counts_after_its_main_thread_has_ended(void **state)
{
    (void)state;
    const struct neighbour *other = start(JOB);
    const struct neighbour *asker = start(JOB);
    ask(other, GIB, false);
    tell(other, (struct order){.act = ACT_END_MAIN_THREAD});
    assert_about(ask(asker, 0, false).job_bytes, 11 * GIB);
    ask(other, 0, false);
    const uint64_t before_bytes = ask(asker, 0, false).job_bytes;
    tell(other, (struct order){.act = ACT_TOUCH, .claim.promised_bytes = 64 * MIB});
    assert_in_range(before_bytes - ask(asker, 0, false).job_bytes, 60 * MIB, 99 * MIB);
}

static void a_claim_that_outlasts_its_process_counts_for_nothing(void **state)
{
    (void)state;
    const struct neighbour *other = start(JOB);
    const struct neighbour *asker = start(JOB);
    ask(other, GIB, false);
    tell(other, (struct order){.act = ACT_SHARE_DESCRIPTORS});
    kill(other->pid, SIGKILL);
    assert_int_equal(waitid(P_PID, (id_t)other->pid, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
    assert_int_equal(ask(asker, 0, false).job_bytes, 12 * GIB);
}

static void spillers_split_the_limit_until_one_dies(void **state)
{
    (void)state;
    const struct neighbour *first = start(JOB);
    struct neighbour *second = start(JOB);
    ask(second, 2 * GIB, true);
    assert_about(ask(first, 0, true).job_bytes, 6 * GIB);
    assert_about(ask(first, 0, true).system_bytes, 36 * GIB); /* the other can't use over 12 */
    tell(second, (struct order){.claim.spilled_bytes = GIB});
    assert_about(ask(first, 0, true).job_bytes, 10 * GIB);
    ask(second, GIB, false);
    assert_about(ask(first, 0, true).job_bytes, 11 * GIB);
    end(second);
    assert_int_equal(ask(first, 0, true).job_bytes, 12 * GIB);
}

static void the_first_rank_leaves_heap_for_the_others(void **state)
{
    (void)state;
    start(JOB);         /* mpirun */
    start(JOB RANK(0)); /* a wrapper */
    const struct neighbour *first = start(JOB RANK(0));
    assert_about(ask(first, 0, false).heap_bytes, 4 * GIB);
    struct neighbour *wrapper = start(JOB RANK(1));
    struct neighbour *second = start(JOB RANK(1));
    ask(second, GIB, false);
    assert_about(ask(first, 4 * GIB, true).heap_bytes, 4 * GIB);
    assert_about(ask(first, 4 * GIB, true).job_bytes, 11 * GIB); /* spill pages can be given back */
    end(second);
    end(wrapper);
    assert_about(ask(first, 4 * GIB, true).heap_bytes, 6 * GIB);
}

static void a_crowd_is_counted_whole(void **state)
{
    (void)state;
    for (int i = 0; i < 24; i++)
        ask(start(""), GIB, false);
    assert_about(ask(start(""), 0, false).system_bytes, 24 * GIB);
}

static void a_claim_returns_after_descriptors_are_closed(void **state)
{
    (void)state;
    const struct neighbour *other = start("");
    ask(other, GIB, false);
    tell(other, (struct order){.act = ACT_CLOSE_DESCRIPTORS});
    ask(other, 2 * GIB, false);
    assert_about(ask(start(""), 0, false).system_bytes, 46 * GIB);
}

static void a_lock_that_is_no_claim_is_ignored(void **state)
{
    (void)state;
    tell(start(""), (struct order){.act = ACT_LOCK_JUNK});
    assert_int_equal(ask(start(""), 0, false).system_bytes, 48 * GIB);
}

static void another_user_does_not_shrink_the_budget(void **state)
{
    (void)state;
    if (getuid() != 0)
        skip();
    const struct neighbour *other = start(JOB);
    tell(other, (struct order){.act = ACT_BECOME_NOBODY});
    ask(other, 10 * GIB, true);
    assert_int_equal(ask(start(JOB), 0, false).heap_bytes, 12 * GIB);
}

static void ranks_are_read_from_each_launcher(void **state)
{
    (void)state;
    static const struct {
        const char *variables;
        uint32_t ranks, rank;
    } cases[] = {
        {RANK(2) " SLURM_STEP_TASKS_PER_NODE=1 SLURM_NODEID=0 SLURM_LOCALID=0", 3, 2},
        {"MPI_LOCALNRANKS=8 MPI_LOCALRANKID=5", 8, 5},
        {"SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_NODEID=1 SLURM_LOCALID=1", 4, 1},
        {"SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_NODEID=2 SLURM_LOCALID=1", 3, 1},
        {"SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_NODEID=3 SLURM_LOCALID=1", 0, 0},
        {"SLURM_TASKS_PER_NODE=4 SLURM_NODEID=0 SLURM_LOCALID=0", 0, 0},
        {RANK(3), 0, 0},
        {"MPI_LOCALNRANKS=99999 MPI_LOCALRANKID=5", 0, 0},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        set_variables(cases[i].variables);
        assert_int_equal(launch_read().ranks, cases[i].ranks);
        assert_int_equal(launch_read().rank, cases[i].rank);
    }
}

static uint64_t job_under(const char *variables)
{
    set_variables(variables);
    return launch_read().job_digest;
}

static void a_job_is_the_run_else_the_slurm_job_else_the_session(void **state)
{
    (void)state;
    assert_int_equal(job_under("SPILLWAY_JOB=a SLURM_JOB_ID=1"), job_under("SPILLWAY_JOB=a"));
    assert_int_not_equal(job_under("SLURM_JOB_ID=1"), job_under("SLURM_JOB_ID=2"));
    assert_int_equal(job_under(""), getsid(0));
}

#define HOST_TEST(name) cmocka_unit_test_setup_teardown(name, make_host, end_host)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(a_lone_process_gets_its_workspace_and_dirty_pages_back),
        HOST_TEST(promises_count_where_a_limit_is_shared),
        HOST_TEST(a_promise_that_was_touched_counts_once),
        HOST_TEST(a_process_counts_after_its_main_thread_has_ended),
        HOST_TEST(a_claim_that_outlasts_its_process_counts_for_nothing),
        HOST_TEST(spillers_split_the_limit_until_one_dies),
        HOST_TEST(the_first_rank_leaves_heap_for_the_others),
        HOST_TEST(a_crowd_is_counted_whole),
        HOST_TEST(a_claim_returns_after_descriptors_are_closed),
        HOST_TEST(a_lock_that_is_no_claim_is_ignored),
        HOST_TEST(another_user_does_not_shrink_the_budget),
        cmocka_unit_test(ranks_are_read_from_each_launcher),
        cmocka_unit_test(a_job_is_the_run_else_the_slurm_job_else_the_session),
    };
    return cmocka_run_group_tests_name("neighbours", tests, NULL, NULL);
}
