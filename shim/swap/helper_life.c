#include "shim/swap/internal.h"

#include "shim/os/sandbox/sandbox.h"
#include "shim/pause/pause.h"
#include "shim/swap/obstacles/obstacles.h"

#include <string.h>
#include <sys/prctl.h>

struct credentials {
    uid_t users[3];
    gid_t groups[3];
};

static struct credentials at_start;
static atomic_bool has_own_tracer;
static bool was_proven;

static struct credentials credentials_now(void)
{
    struct credentials now = {{0}, {0}};
    RAW(SYS_getresuid, &now.users[0], &now.users[1], &now.users[2]);
    RAW(SYS_getresgid, &now.groups[0], &now.groups[1], &now.groups[2]);
    return now;
}

void helper_note_other_tracer(void)
{
    has_own_tracer = true;
}

static enum pause_obstacle start_helper(void)
{
    swap_state.proof = PROOF_PENDING;
    swap_state.obstacle = OBSTACLE_NONE;
    swap_state.must_exit = false;
    if (sandbox_forbids(FOR_PAUSE | FOR_PROCESS | FOR_HELPER))
        return OBSTACLE_PTRACE;
    if (helper_start(swapper_run) != 0)
        return OBSTACLE_NO_HELPER;
    for (uint32_t proof = 0; (proof = swap_state.proof) != PROOF_DONE;) {
        const pid_t pid = helper_pid();
        if (pid == 0) /* seccomp may kill a process that tries to trace */
            return swap_state.proof == PROOF_DONE ? swap_state.obstacle : OBSTACLE_PTRACE;
        /* Under Yama, a process can trace its parent only with the parent's permission. */
        if (proof == PROOF_WANTS_PERMISSION && !has_own_tracer && !sandbox_forbids(FOR_TRACER))
            RAW(SYS_prctl, PR_SET_PTRACER, pid);
        if (proof == PROOF_WANTS_PERMISSION)
            futex_set(&swap_state.proof, PROOF_PENDING);
        else
            futex_wait(&swap_state.proof, proof, 10 * MILLISECOND_NS);
    }
    return swap_state.obstacle;
}

static void start_anew_after_mpi_init(void)
{
    if (swap_state.obstacle != OBSTACLE_MPI_INIT || ranks_obstacle() == OBSTACLE_MPI_INIT)
        return;
    helper_stop();
    swap_state.obstacle = OBSTACLE_NONE;
}

enum pause_obstacle helper_ensure(bool for_stillness)
{
    const struct credentials now = credentials_now();
    /* A helper must not keep the rights that the program has given up. */
    if (was_proven && memcmp(&now, &at_start, sizeof now) != 0)
        return OBSTACLE_PTRACE;
    start_anew_after_mpi_init();
    const enum pause_obstacle last = swap_state.obstacle;
    /* In this order, a helper that an exiting program has stopped is never replaced. */
    if (was_proven && (helper_pid() != 0 || supervisor_is_ending()))
        return last;
    if (!is_lasting(last))
        obstacles_look();
    else if (last != OBSTACLE_MPI_INIT)
        obstacle_note(last);
    at_start = now;
    was_proven = true;
    enum pause_obstacle obstacle = is_lasting(last) ? last : obstacle_noted();
    if (obstacle == OBSTACLE_NONE)
        obstacle = ranks_obstacle();
    return obstacle == OBSTACLE_NONE || (for_stillness && can_stop_threads_despite(obstacle))
               ? start_helper()
               : obstacle;
}

void helper_end_swap(enum pause_obstacle obstacle, bool keeps_helper)
{
    swap_state.obstacle = obstacle;
    if (keeps_helper && can_stop_threads_despite(obstacle))
        return;
    swap_state.must_exit = true;
    helper_stop();
}

void helper_dismiss(void)
{
    helper_stop();
    was_proven = was_proven && is_lasting(swap_state.obstacle);
}

void helper_life_after_fork_in_child(void)
{
    was_proven = false;
    has_own_tracer = false;
    helper_after_fork_in_child();
}
