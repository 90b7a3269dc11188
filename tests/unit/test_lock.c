/* The check of lock order, which this test compiles in whatever the build's flags are. */
#ifndef SPILLWAY_CHECKS
#define SPILLWAY_CHECKS
#endif
#include "shim/os/threads/lock.c" /* NOLINT(bugprone-suspicious-include) */

#include "tests/unit/seeded.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool aborts_on_taking(enum lock_rank first_rank, enum lock_rank second_rank)
{
    const pid_t child = fork();
    if (child == 0) {
        struct lock first = LOCK_INITIALIZER(first_rank);
        struct lock second = LOCK_INITIALIZER(second_rank);
        prctl(PR_SET_DUMPABLE, 0);
        close(STDERR_FILENO);
        lock_take(&first);
        lock_take(&second);
        lock_release(&first);
        lock_release(&second);
        _exit(!lock_none_is_held());
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || WTERMSIG(status) == SIGABRT);
    return status != 0;
}

static void test_only_a_later_lock_may_be_taken(void **state)
{
    (void)state;
    for (enum lock_rank first = LOCK_DISKS; first <= LOCK_PAGER; first++)
        for (enum lock_rank second = LOCK_DISKS; second <= LOCK_PAGER; second++)
            assert_int_equal(aborts_on_taking(first, second), second <= first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_only_a_later_lock_may_be_taken)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
