/* Allocates on stacks that an unwinder can't trust. The argument names the scenario. */
#include <dlfcn.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum { PAGE = 4096, STACK_BYTES = 64 * PAGE, LARGE_BYTES = 2 << 20 };

static void *volatile held;
static atomic_bool is_over;
static char **arguments;

void __register_frame(void *frames);

static void check(int holds)
{
    if (!holds)
        abort();
}

static void *map(size_t bytes, int protection)
{
    void *start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(start != MAP_FAILED);
    return start;
}

static KEPT void allocate(void)
{
    free(held);
    held = malloc(LARGE_BYTES);
    held = memset(held, 1, PAGE);
}

static KEPT void allocate_all_kinds(void)
{
    allocate();
    for (int i = 0; i < 100; i++)
        *(volatile char *)malloc(100000) = 1;
    munmap(map(LARGE_BYTES, PROT_READ | PROT_WRITE), LARGE_BYTES);
}

/* Its tables say that its caller's frame lies wherever `lie` points. */
void call_and_lie(void (*work)(void), uintptr_t lie);
__asm__(".text\n.type call_and_lie, @function\ncall_and_lie:\n.cfi_startproc\n"
        "push %rbp\nmov %rsi, %rbp\n.cfi_def_cfa %rbp, 16\ncall *%rdi\npop %rbp\nret\n"
        ".cfi_endproc\n.size call_and_lie, . - call_and_lie\n");

static void wrong_tables(void)
{
    const uintptr_t lies[] = {0, 0x41414140, -64, (uintptr_t)map(PAGE, PROT_NONE),
                              (uintptr_t)1 << 47};
    for (size_t i = 0; i < sizeof lies / sizeof *lies; i++)
        call_and_lie(allocate_all_kinds, lies[i]);
}

/* Generated code, and tables for it with an encoding that does not exist. */
static void generated_code(void)
{
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3};
    static _Alignas(8) unsigned char tables[64] = {
        20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x0d, [24] = 20, [28] = 28};
    void *start = memcpy(map(PAGE, PROT_READ | PROT_WRITE | PROT_EXEC), code, sizeof code);
    __register_frame(tables);
    ((__typeof__(call_and_lie) *)start)(allocate_all_kinds, 0x41414140);
}

static void run_as_coroutine(void (*work)(void), char *stack)
{
    ucontext_t outer;
    ucontext_t inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    inner.uc_link = &outer;
    makecontext(&inner, work, 0);
    swapcontext(&outer, &inner);
}

static KEPT void large_frame(void)
{
    volatile char room[5 * PAGE];
    room[0] = 1;
    allocate();
    room[1] = room[0];
}

static KEPT void outermost(void)
{
    large_frame();
    __asm__ volatile("");
}

static void coroutine(void)
{
    run_as_coroutine(outermost, map(STACK_BYTES, PROT_READ | PROT_WRITE));
}

/* Runs the last scenario where process_vm_readv() is fatal. */
static void filtered_coroutine(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    execvp(arguments[0], arguments);
    abort();
}

static char *neighbour;

static void *come_and_go(void *unused)
{
    for (unsigned turn = 0; !is_over; turn++)
        mprotect(neighbour, PAGE, turn % 2 ? PROT_NONE : PROT_READ);
    return unused;
}

static void lie_often(void)
{
    for (int i = 0; i < 20000; i++)
        call_and_lie(allocate, (uintptr_t)neighbour);
}

static void vanishing_neighbour(void)
{
    char *stack = map(STACK_BYTES + PAGE, PROT_READ | PROT_WRITE);
    neighbour = stack + STACK_BYTES;
    pthread_t thread;
    check(pthread_create(&thread, NULL, come_and_go, NULL) == 0);
    run_as_coroutine(lie_often, stack);
    is_over = true;
    pthread_join(thread, NULL);
}

static void *load_and_unload(void *unused)
{
    while (!is_over) {
        void *library = dlopen(arguments[0], RTLD_NOW);
        check(library != NULL);
        *(void *volatile *)neighbour = (char *)dlsym(library, "allocate1") + 1;
        dlclose(library);
    }
    return unused;
}

/* The false frame returns into a library that comes and goes. */
static void vanishing_library(void)
{
    void *volatile frame[2] = {NULL, NULL};
    neighbour = (char *)&frame[1];
    pthread_t thread;
    check(pthread_create(&thread, NULL, load_and_unload, NULL) == 0);
    for (int i = 0; i < 20000; i++)
        call_and_lie(allocate, (uintptr_t)frame);
    is_over = true;
    pthread_join(thread, NULL);
}

static KEPT void on_signal(int number)
{
    (void)number;
    large_frame();
    __asm__ volatile("");
}

static KEPT void signal_stack(void)
{
    sigaltstack(&(stack_t){map(STACK_BYTES, PROT_READ | PROT_WRITE), 0, STACK_BYTES}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    __asm__ volatile("");
}

static KEPT void aligned_frame(size_t bytes)
{
    _Alignas(256) volatile char aligned[256];
    volatile char *more = __builtin_alloca(bytes);
    more[0] = aligned[0] = 1;
    allocate();
    more[1] = aligned[0];
}

static KEPT void *in_thread(void *unused)
{
    aligned_frame(100000);
    __asm__ volatile("");
    return unused;
}

static int wait_for_thread(struct dl_phdr_info *info, size_t bytes, void *unused)
{
    (void)info, (void)bytes;
    pthread_t thread;
    check(pthread_create(&thread, NULL, in_thread, unused) == 0);
    pthread_join(thread, NULL);
    return 1;
}

static void locked_loader(void)
{
    dl_iterate_phdr(wait_for_thread, NULL);
}

int main(int count, char **words)
{
    check(count > 1);
    arguments = words + 2;
#define SCENARIO(name)                                                                             \
    if (strcmp(words[1], #name) == 0)                                                              \
    name()
    SCENARIO(wrong_tables);
    SCENARIO(generated_code);
    SCENARIO(coroutine);
    SCENARIO(filtered_coroutine);
    SCENARIO(vanishing_neighbour);
    SCENARIO(vanishing_library);
    SCENARIO(signal_stack);
    SCENARIO(locked_loader);
    puts("done");
    return 0;
}
