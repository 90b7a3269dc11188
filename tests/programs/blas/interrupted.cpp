/*
 * usage: interrupted SCENARIO ROUTINE
 *
 * Something happens in the middle of a call, at a different point each time. The program defines
 * xerbla, and is linked with -rdynamic.
 */
#include "tests/programs/guest/scenario.h"

#include <atomic>
#include <cmath>
#include <csetjmp>
#include <csignal>
#include <dirent.h>
#include <fstream>
#include <map>
#include <pthread.h>
#include <string>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <utility>

extern "C" {
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *,
            const int *, int *);
void dgesvd_(const char *, const char *, const int *, const int *, double *, const int *, double *,
             double *, const int *, double *, const int *, double *, const int *, int *);
void xerbla_(const char *, const int *);
}

namespace
{

const int ORDER = 2000, DEPTH = 24, SMALL_ORDER = 200, ROUNDS = 8;
const size_t RESULT_BYTES = sizeof(double) * ORDER * ORDER;
const double ONE = 1;

std::string routine;
double *result;
size_t result_bytes;
double factor[ORDER * DEPTH], values[SMALL_ORDER], work[100 * SMALL_ORDER];
std::atomic<bool> is_about_to_call, is_in_call;
std::atomic<int> interruptions;
sigjmp_buf back;
pid_t parent;

double given(size_t row, size_t column)
{
    return (double)((row * column + row + column) % 101) + (row == column);
}

void multiply(double *c, int order)
{
    dgemm_("N", "T", &order, &order, &DEPTH, &ONE, factor, &ORDER, factor, &ORDER, &ONE, c, &order);
}

void prepare()
{
    const size_t order = routine == "dgemm" ? ORDER : SMALL_ORDER;
    for (size_t i = 0; i < order * order; i++)
        result[i] = given(i % order, i / order);
}

void call()
{
    const int n = SMALL_ORDER, length = sizeof work / sizeof *work;
    int info = 0;
    is_in_call = true;
    is_about_to_call = false;
    if (routine == "dgemm")
        multiply(result, ORDER);
    else if (routine == "dsyev")
        dsyev_("V", "L", &n, result, &n, values, work, &length, &info);
    else
        dgesvd_("O", "N", &n, &n, result, &n, values, work, &n, work, &n, work, &length, &info);
    is_in_call = false;
    CHECK(info == 0);
}

/* A is symmetric, so its singular vectors are orthogonal, and A*u is as long as its value. */
void check_answer()
{
    if (routine == "dgemm") {
        for (size_t i = 0; i < (size_t)ORDER * ORDER; i++)
            CHECK(result[i] == given(i % ORDER, i / ORDER) + DEPTH);
        return;
    }
    for (size_t column = 0; column < SMALL_ORDER; column++) {
        double square = 0;
        for (size_t i = 0; i < SMALL_ORDER; i++) {
            double sum = 0;
            for (size_t j = 0; j < SMALL_ORDER; j++)
                sum += given(i, j) * result[j + column * SMALL_ORDER];
            square += sum * sum;
        }
        CHECK(fabs(sqrt(square) - fabs(values[column])) < 1e-8);
    }
}

void call_and_check()
{
    prepare();
    call();
    check_answer();
}

void set_timer(long microseconds)
{
    const itimerval once = {{0, 0}, {0, microseconds}};
    setitimer(ITIMER_REAL, &once, nullptr);
}

void (*action)();

void on_alarm(int)
{
    if (!is_in_call) {
        if (is_about_to_call) /* a busy machine has kept the thread waiting */
            set_timer(1000);
        return;
    }
    interruptions++;
    action();
}

int count_movers()
{
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    for (const dirent *thread; (thread = readdir(threads));) {
        std::string name;
        std::ifstream(std::string("/proc/self/task/") + thread->d_name + "/comm") >> name;
        count += name == "spillway-move";
    }
    closedir(threads);
    return count;
}

/* The thread is as it was, its memory can spill, and nothing writes to the result any more. */
void check_nothing_is_left()
{
    is_in_call = false;
    fill(result, result_bytes, 7);
    sigset_t mask;
    int cancel_state = 0;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel_state);
    CHECK(!sigismember(&mask, SIGINT) && cancel_state == PTHREAD_CANCEL_ENABLE);
    void *large = opaque(malloc(RESULT_BYTES));
    CHECK(is_on_disk(large));
    free(large);
    usleep(10000);
    CHECK(count_movers() == 0 && holds(result, result_bytes, 7));
}

void start_call(int round)
{
    prepare();
    is_about_to_call = true;
    set_timer(1000 + 2500 * round);
    call();
}

template <class Attempt> void leave_again_and_again(Attempt attempt)
{
    for (int round = 0; round < ROUNDS; round++) {
        attempt(round);
        check_nothing_is_left();
    }
    CHECK(interruptions > 0);
    set_timer(0);
    call_and_check();
}

void jump_back()
{
    siglongjmp(back, 1);
}

void jumps()
{
    action = jump_back;
    leave_again_and_again([](int round) {
        if (!sigsetjmp(back, 1))
            start_call(round);
    });
}

void jumps_from_another_stack()
{
    static char room[64 * KIB];
    const stack_t stack = {room, 0, sizeof room};
    CHECK(sigaltstack(&stack, nullptr) == 0);
    jumps();
}

/* glibc would run no cleanup handler for a jump from this stack. */
void jumps_from_a_stack_in_a_frame()
{
    const stack_t stack = {alloca(64 * KIB), 0, 64 * KIB};
    CHECK(sigaltstack(&stack, nullptr) == 0);
    jumps();
    stack_t after;
    CHECK(sigaltstack(nullptr, &after) == 0 && after.ss_sp == stack.ss_sp && after.ss_flags == 0);
}

void throws()
{
    action = [] { throw 1; };
    leave_again_and_again([](int round) {
        try {
            start_call(round);
        } catch (int) {
        }
    });
}

std::atomic<bool> call_has_returned;

/* This thread has the alarm blocked, and the one that it starts does not. */
template <void (*Stop)(pthread_t)> void in_threads()
{
    static sigset_t alarm;
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, nullptr);
    leave_again_and_again([](int round) {
        pthread_t thread;
        const auto run = [](void *argument) -> void * {
            pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr);
            start_call(*static_cast<int *>(argument));
            call_has_returned = true;
            pthread_testcancel();
            return nullptr;
        };
        call_has_returned = false;
        CHECK(pthread_create(&thread, nullptr, run, &round) == 0);
        Stop(thread);
        CHECK(pthread_join(thread, nullptr) == 0);
    });
}

void let_be(pthread_t)
{
}

void ends_its_thread()
{
    action = [] { pthread_exit(nullptr); };
    in_threads<let_be>();
}

void cancel_in_call(pthread_t thread)
{
    static int seen;
    while (interruptions == seen && !call_has_returned) /* it may be over before the alarm */
        usleep(200);
    seen = interruptions;
    pthread_cancel(thread);
}

void is_cancelled()
{
    action = [] {};
    in_threads<cancel_in_call>();
}

/* Other threads have the budget, so the call that is left is often still in the queue. */
void jumps_beside_other_calls()
{
    static std::atomic<bool> is_over;
    const auto run = [](void *) -> void * {
        auto *c = static_cast<double *>(calloc(1, RESULT_BYTES));
        int rounds = 0;
        for (; !is_over; rounds++)
            multiply(c, ORDER);
        for (size_t i = 0; i < (size_t)ORDER * ORDER; i++)
            CHECK(c[i] == rounds * DEPTH);
        free(c);
        return nullptr;
    };
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_t threads[2];
    pthread_sigmask(SIG_BLOCK, &alarm, nullptr);
    for (pthread_t &thread : threads)
        CHECK(pthread_create(&thread, nullptr, run, nullptr) == 0);
    pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr);
    action = jump_back;
    while (interruptions < ROUNDS) {
        if (!sigsetjmp(back, 1)) {
            set_timer(10000);
            call();
        }
        is_in_call = false;
    }
    is_over = true;
    for (const pthread_t thread : threads)
        CHECK(pthread_join(thread, nullptr) == 0);
    check_nothing_is_left();
    call_and_check();
}

void jumps_by_context()
{
    static ucontext_t before;
    static bool has_started;
    action = [] { setcontext(&before); };
    leave_again_and_again([](int round) {
        has_started = false;
        CHECK(getcontext(&before) == 0);
        if (!std::exchange(has_started, true))
            start_call(round);
    });
}

void goes_on_after(void (*what)());

/* As a scheduler of coroutines does. This one's stack lies above the call, in the thread's own. */
void visits_a_coroutine()
{
    static ucontext_t home, away;
    static char *stack;
    stack = static_cast<char *>(alloca(64 * KIB));
    goes_on_after([] {
        static bool has_left;
        has_left = false;
        CHECK(getcontext(&away) == 0);
        away.uc_stack = {stack, 0, 64 * KIB};
        away.uc_link = &home;
        makecontext(
            &away, [] {}, 0);
        CHECK(getcontext(&home) == 0);
        if (!std::exchange(has_left, true))
            setcontext(&away);
    });
    stack = nullptr;
}

/* Here none of our code runs. The call is lost, but fork() and exit() must still work. */
void jumps_unseen()
{
    static void *before[5];
    call_and_check();
    action = [] { __builtin_longjmp(before, 1); };
    if (__builtin_setjmp(before) == 0)
        start_call(4);
    CHECK(interruptions == 1);
    fill(alloca(256 * KIB), 256 * KIB, 1);
    const pid_t child = fork();
    int status = 0;
    CHECK(child == 0 || (child > 0 && wait(&status) == child && status == 0));
}

void exits()
{
    atexit([] {
        check_nothing_is_left();
        puts("ended");
    });
    action = [] { exit(0); };
    start_call(4);
    CHECK(!"the call was interrupted");
}

/* The handler acts every few milliseconds, up to a number of times, and the call goes on. */
void goes_on_after(void (*what)())
{
    static void (*step)();
    step = what;
    action = [] {
        step();
        if (interruptions < ROUNDS && getpid() == parent)
            set_timer(2000);
    };
    start_call(0);
    check_answer();
    CHECK(interruptions > 0);
    call_and_check();
}

void calls_the_blas()
{
    goes_on_after([] {
        const int order = 400;
        auto *c = static_cast<double *>(calloc((size_t)order * order, sizeof(double)));
        multiply(c, order);
        CHECK(c[0] == DEPTH && c[order * order - 1] == DEPTH);
        free(c);
    });
}

/* Every child finishes the call too, beside its parent. */
void forks()
{
    goes_on_after([] {
        if (interruptions % 3 == 1)
            CHECK(fork() >= 0);
    });
    int children = 0;
    for (int status = 0; getpid() == parent && wait(&status) > 0; children++)
        CHECK(status == 0);
    CHECK(getpid() != parent || children > 0);
}

/* Spillway takes a short WORK as far as the library, which refuses it. */
void leaves_xerbla()
{
    action = jump_back;
    leave_again_and_again([](int round) {
        const int n = SMALL_ORDER, length = 3 * n;
        int info = 0;
        if (round % 2)
            action = [] { throw 1; };
        else
            action = jump_back;
        prepare();
        try {
            if (!sigsetjmp(back, 1))
                dgesvd_("N", "N", &n, &n, result, &n, values, work, &n, work, &n, work, &length,
                        &info);
        } catch (int) {
        }
    });
}

} // namespace

void xerbla_(const char *, const int *)
{
    interruptions++;
    action();
}

int main(int, char **words)
{
    const std::map<std::string, void (*)()> scenarios = {
        {"jumps", jumps},
        {"jumps_from_another_stack", jumps_from_another_stack},
        {"jumps_from_a_stack_in_a_frame", jumps_from_a_stack_in_a_frame},
        {"jumps_beside_other_calls", jumps_beside_other_calls},
        {"jumps_by_context", jumps_by_context},
        {"visits_a_coroutine", visits_a_coroutine},
        {"jumps_unseen", jumps_unseen},
        {"throws", throws},
        {"ends_its_thread", ends_its_thread},
        {"is_cancelled", is_cancelled},
        {"exits", exits},
        {"calls_the_blas", calls_the_blas},
        {"forks", forks},
        {"leaves_xerbla", leaves_xerbla}};
    routine = words[2];
    parent = getpid();
    for (double &entry : factor)
        entry = 1;
    result = static_cast<double *>(malloc(RESULT_BYTES));
    result_bytes = routine == "dgemm" ? RESULT_BYTES : sizeof(double) * SMALL_ORDER * SMALL_ORDER;
    struct sigaction handling = {};
    handling.sa_handler = on_alarm;
    handling.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
    sigaction(SIGALRM, &handling, nullptr);
    scenarios.at(words[1])();
    return 0;
}
