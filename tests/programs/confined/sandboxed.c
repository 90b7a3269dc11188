/* sandboxed SCENARIO HOW: programs that install a seccomp filter, under a limit of 32M. */
#include "shim/os/sandbox/own_calls.h"

/* The scenarios have their own. Their CHECK is never compiled out, as the product's may be. */
#undef CHECK
#undef KIB
#undef MIB

#include "../guest/product.h"
#include "../swap/pressure.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define STATUS 7
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ADD(...) (code[length++] = (struct sock_filter)__VA_ARGS__)

/* What these programs need without Spillway. */
#define BASICS SYS_write, SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_getrandom, SYS_exit_group

static char **arguments;
static struct sock_filter code[1024] = {LOAD(nr)};
static unsigned short length = 1;

static bool is_variant(const char *name)
{
    return strcmp(arguments[2], name) == 0;
}

static void answer(int number, unsigned action)
{
    ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1));
    ADD(BPF_STMT(BPF_RET | BPF_K, action));
}

static void install(unsigned otherwise)
{
    ADD(BPF_STMT(BPF_RET | BPF_K, otherwise));
    const struct sock_fprog filter = {length, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (is_variant("prctl"))
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    else
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) ==
              0);
}

static void allow_only(const int *numbers)
{
    for (; *numbers >= 0; numbers++)
        answer(*numbers, SECCOMP_RET_ALLOW);
    install(SECCOMP_RET_KILL_PROCESS);
}

#define ALLOW_ONLY(...) allow_only((const int[]){__VA_ARGS__, -1})

/* Long enough for a thread of Spillway's to wake, had one stayed. */
static void spin(void)
{
    for (volatile long i = 0; i < 100000000; i++)
        ;
}

static _Noreturn void succeed(void)
{
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    exit(STATUS);
}

static void exits(void)
{
    ALLOW_ONLY(BASICS);
    succeed();
}

static void exits_at_once(void)
{
    ALLOW_ONLY(BASICS);
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    _exit(STATUS);
}

static void is_strict(void)
{
    char *spilled = filled(40 * MIB, 1);
    /* From now on Spillway would read the clock in write(), which strict mode forbids. */
    CHECK(setsockopt(socket(AF_UNIX, SOCK_STREAM, 0), SOL_SOCKET, SO_RCVTIMEO,
                     &(struct timeval){1, 0}, sizeof(struct timeval)) == 0);
    need(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    static char *volatile resized;
    CHECK(holds(spilled, 40 * MIB, 1) && (resized = realloc(spilled, 40 * MIB)) != NULL);
    spin();
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    syscall(SYS_exit, STATUS);
}

static void allocates(void)
{
    char *small[4000];
    for (size_t i = 0; i < 4000; i++)
        small[i] = filled(4000, i);
    char *on_heap = filled(4 * MIB, 1);
    char *grows = filled(40 * MIB, 2);
    char *is_freed = filled(40 * MIB, 3);
    ALLOW_ONLY(BASICS);
    free(is_freed);
    grows = realloc(grows, 60 * MIB);
    on_heap = realloc(on_heap, 8 * MIB);
    CHECK(holds(grows, 40 * MIB, 2) && holds(on_heap, 4 * MIB, 1));
    CHECK(is_zero(calloc(40, MIB), 40 * MIB));
    for (size_t i = 0; i < 4000; i++) {
        CHECK(holds(small[i], 4000, i));
        free(small[i]);
        small[i] = filled(4000, i);
    }
    free(grows);
    free(on_heap);
    spin();
    succeed();
}

static void discards_and_remaps(void)
{
    const bool is_plain = !getenv("LD_PRELOAD");
    char *spilled = fill(aligned_alloc(PAGE, 40 * MIB), 40 * MIB, 1);
    char *moves = fill(mapped(8 * MIB), 8 * MIB, 2);
    char *is_cleared = is_plain ? mapped(4 * MIB) : swapped(4 * MIB, 3);
    if (!is_plain)
        press_out(moves, 8 * MIB);
    CHECK(madvise(moves + MIB, MIB, MADV_DONTNEED) == 0);
    ALLOW_ONLY(BASICS, SYS_madvise);
    CHECK(madvise(is_cleared, 4 * MIB, MADV_DONTNEED) == 0 && is_zero(is_cleared, 4 * MIB));
    CHECK(syscall(SYS_madvise, spilled + MIB, MIB, MADV_DONTNEED) == 0);
    CHECK(holds(spilled, MIB, 1) && is_zero(spilled + MIB, MIB));
    char *moved = mremap(moves, 8 * MIB, 16 * MIB, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED && holds(moved, MIB, 2) && is_zero(moved + MIB, MIB));
    CHECK(((uint64_t *)moved)[MIB - 1] == pattern_word(MIB - 1, 2));
    CHECK(is_zero(moved + 8 * MIB, 8 * MIB));
    succeed();
}

static void multiplies_first_inside(void)
{
    struct product product = product_make(2500, 2000, 2, 2500);
    ALLOW_ONLY(BASICS);
    product_add(&product);
    CHECK(product_is_right(&product));
    for (int i = 0; i < 200; i++)
        multiply_and_check(8, 8, 8, 8);
    succeed();
}

static void multiplies_again(void)
{
    multiply_and_check(2500, 2000, 2, 2500);
    multiply_and_check(8, 8, 8, 8);
    multiplies_first_inside();
}

static atomic_int products;

static void *keep_multiplying(void *unused)
{
    for (;; products++)
        multiply_and_check(2500, 2000, 2, 2500);
    return unused;
}

static void binds_a_busy_thread(void)
{
    start_thread(keep_multiplying, NULL);
    while (products == 0)
        sleep_ms(1);
    ALLOW_ONLY(BASICS, SYS_futex, SYS_mprotect, SYS_madvise);
    for (const int seen = products; products < seen + 2;)
        ;
    succeed();
}

static void loads_libraries(void)
{
    be_paused();
    ALLOW_ONLY(BASICS, SYS_openat, SYS_read, SYS_pread64, SYS_close, SYS_fstat, SYS_newfstatat,
               SYS_mprotect, SYS_futex);
    for (int flags = 0; flags <= RTLD_DEEPBIND; flags += RTLD_DEEPBIND) {
        void *library = dlopen("libz.so.1", RTLD_NOW | flags);
        CHECK(library && dlsym(library, "crc32") && !dlsym(RTLD_DEFAULT, "no_such_name"));
        CHECK(dlclose(library) == 0);
    }
    char *pages = fill(mapped(8 * MIB), 8 * MIB, 1);
    CHECK(munmap(pages, 8 * MIB) == 0);
    succeed();
}

static void forks(void)
{
    char *spilled = filled(40 * MIB, 1);
    ALLOW_ONLY(BASICS, SYS_clone, SYS_wait4, SYS_set_robust_list);
    const pid_t child = fork();
    if (child == 0) {
        CHECK(holds(spilled, 40 * MIB, 1));
        fill(spilled, 40 * MIB, 2);
        multiply_and_check(8, 8, 8, 8);
        exit(0);
    }
    CHECK(succeeds(child) && holds(spilled, 40 * MIB, 1));
    succeed();
}

static void works(void)
{
    multiply_and_check(2500, 2000, 2, 2500);
    char *large = filled(40 * MIB, 1);
    const pid_t child = fork();
    if (child == 0)
        exit(!holds(large, 40 * MIB, 1));
    CHECK(succeeds(child));
    press();
    free(large);
    succeed();
}

/* The new program has an environment of its own making. */
static void execs(void)
{
    char *variables[64] = {0};
    for (size_t i = 0; environ[i] && i < 63; i++)
        variables[i] = environ[i];
    ALLOW_ONLY(BASICS, SYS_execve, SYS_openat, SYS_read, SYS_pread64, SYS_close, SYS_fstat,
               SYS_newfstatat, SYS_faccessat, SYS_mprotect, SYS_set_tid_address, SYS_rseq,
               SYS_set_robust_list, SYS_prlimit64, SYS_clone, SYS_wait4, SYS_clock_nanosleep,
#ifdef __x86_64__
               SYS_access, SYS_arch_prctl,
#endif
               SYS_futex);
    CHECK(execle("/proc/self/exe", arguments[0], "works", "none", NULL, variables) == 0);
}

static void allows_what_is_needed(void)
{
    for (size_t i = 0; i < sizeof own_calls / sizeof *own_calls; i++) {
        const struct own_call *call = &own_calls[i];
        if (!call->has_argument) {
            answer(call->number, SECCOMP_RET_ALLOW);
            continue;
        }
        ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)call->number, 0, 4));
        ADD(BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                     offsetof(struct seccomp_data, args) + call->argument * sizeof(uint64_t)));
        ADD(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->value, 0, 1));
        ADD(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
        ADD(LOAD(nr));
    }
    ALLOW_ONLY(SYS_clone);
    works();
}

static void only_refuses(void)
{
    answer(SYS_io_setup, SECCOMP_RET_ERRNO | EPERM);
    answer(SYS_mount, SECCOMP_RET_KILL_PROCESS);
    install(SECCOMP_RET_ALLOW);
    works();
}

static void punishes_tracing(void)
{
    answer(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
    install(SECCOMP_RET_ALLOW);
    works();
}

/* A sleep that a pause has interrupted goes on through restart_syscall. */
static void punishes_restarts(void)
{
    be_paused();
    answer(SYS_restart_syscall, SECCOMP_RET_KILL_PROCESS);
    install(SECCOMP_RET_ALLOW);
    char *untouched = mapped(BALLAST_BYTES);
    fill(untouched, BALLAST_BYTES, 1);
    works();
}

/* The calls by which libseccomp learns what the kernel has, and some that fail. */
static void probes(void)
{
    ADD(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS));
    const struct sock_fprog deadly = {length, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1 && errno == EINVAL);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, NULL) == -1 &&
          errno == EFAULT);
    CHECK(syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &(unsigned){SECCOMP_RET_LOG}) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1 << 20, &deadly) == -1 && errno == EINVAL);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PAGE) == -1 && errno == EFAULT);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, (void *)PAGE}) == -1);
    works();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(exits),
                                                SCENARIO(exits_at_once),
                                                SCENARIO(is_strict),
                                                SCENARIO(allocates),
                                                SCENARIO(discards_and_remaps),
                                                SCENARIO(multiplies_first_inside),
                                                SCENARIO(multiplies_again),
                                                SCENARIO(binds_a_busy_thread),
                                                SCENARIO(loads_libraries),
                                                SCENARIO(forks),
                                                SCENARIO(works),
                                                SCENARIO(execs),
                                                SCENARIO(allows_what_is_needed),
                                                SCENARIO(only_refuses),
                                                SCENARIO(punishes_tracing),
                                                SCENARIO(punishes_restarts),
                                                SCENARIO(probes),
                                                {0}};
    CHECK(argc == 3);
    arguments = argv;
    return run_scenario(scenarios, argc, argv);
}
