/* Who may unwind, around a fork. */
#include "shim/record/unwind.h"
#include "tests/unit/seeded.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t meeting;

static void *stay_inside(void *has_entered)
{
    *(bool *)has_entered = unwind_enter();
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    unwind_leave();
    return NULL;
}

/* If each walk waited for the thread that is gone, these would take over half an hour. */
static bool walks_and_never_unwinds(void)
{
    alarm(20);
    for (int i = 0; i < 10000; i++)
        if (unwind_before_walk())
            unwind_after_walk();
    return !unwind_enter();
}

static void a_child_does_not_wait_for_a_thread_that_was_unwinding(void **state)
{
    (void)state;
    pthread_t thread;
    bool has_entered = false;
    pthread_barrier_init(&meeting, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, stay_inside, &has_entered), 0);
    pthread_barrier_wait(&meeting);
    assert_true(has_entered);
    unwind_before_fork();
    const pid_t child = fork();
    unwind_after_fork(child == 0);
    if (child == 0)
        _exit(!walks_and_never_unwinds());
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_does_not_wait_for_a_thread_that_was_unwinding)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
