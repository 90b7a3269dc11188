/* byte_streams SCENARIO: uses getc() and its relatives. Build it with -O0, so that each is called.
 */
#include <assert.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

int _IO_getc(FILE *stream);
int _IO_putc(int byte, FILE *stream);

enum call { GETC, FGETC, GETCHAR, OLD_GETC, UNGETC, FEOF, FERROR, PUTC, FPUTC, OLD_PUTC, CALLS };

static int make_call(enum call call, int byte)
{
    switch (call) {
    case GETC:
        return getc(stdin);
    case FGETC:
        return fgetc(stdin);
    case GETCHAR:
        return getchar();
    case OLD_GETC:
        return _IO_getc(stdin);
    case UNGETC:
        return ungetc(byte, stdin);
    case FEOF:
        return feof(stdin);
    case FERROR:
        return ferror(stdin);
    case PUTC:
        return putc(byte, stdout);
    case FPUTC:
        return fputc(byte, stdout);
    default:
        return _IO_putc(byte, stdout);
    }
}

enum { AS_OPENED = -1 };

static uint64_t digest;

static void note(long value)
{
    digest = digest * 1099511628211U + (uint64_t)value;
}

/* One stream is read and written in turns, up to its end and beyond. */
static void mix_calls(FILE *stream, int buffering, unsigned seed)
{
    static char buffer[128];
    const int bytes[] = {'a', '\n', 200, -56, 'a' + 256, 255, EOF};
    if (buffering != AS_OPENED)
        setvbuf(stream, buffer, buffering, sizeof buffer);
    stdin = stdout = stream;
    for (int turn = 0; turn < 400; turn++) {
        const int writes = turn % 2 == 0;
        note(fseek(stream, rand_r(&seed) % 300, SEEK_SET));
        int last = EOF;
        for (int left = rand_r(&seed) % 400; left > 0; left--) {
            const int call = writes ? FEOF + rand_r(&seed) % (CALLS - FEOF) : rand_r(&seed) % PUTC;
            const int result =
                make_call(call, call == UNGETC && left % 3 ? last : bytes[rand_r(&seed) % 7]);
            last = call < UNGETC && result != EOF ? result : last;
            note(result);
        }
        note(ftell(stream));
        if (turn % 50 == 49)
            clearerr(stream);
    }
    fclose(stream);
}

/* glibc maps such a file, and still has its last byte in the buffer once it has seen the end. */
static FILE *mapped_stream(void)
{
    FILE *const file = tmpfile();
    fprintf(file, "%300s", "");
    rewind(file);
    FILE *const stream = fdopen(dup(fileno(file)), "rm");
    fclose(file);
    return stream;
}

static void mix(void)
{
    const int bufferings[] = {_IOFBF, _IOLBF, _IONBF};
    static char memory[500];
    FILE *const output = stdout;
    for (unsigned i = 0; i < 3; i++) {
        mix_calls(tmpfile(), bufferings[i], i);
        mix_calls(fmemopen(memory, sizeof memory, "w+"), bufferings[i], i);
        mix_calls(fopen("/dev/zero", "r"), bufferings[i], i);
    }
    mix_calls(mapped_stream(), AS_OPENED, 0);
    stdout = output;
    note(ungetc(EOF, NULL));
    printf("%llx\n", (unsigned long long)digest);
}

/* Each call has been made before, and can be served from its stream's buffer. */
static void warm_up(void)
{
    for (int call = 0; call < CALLS; call++)
        make_call(call, 0);
}

static sigjmp_buf before_calls;

/* The locks are rightly taken while a thread is starting, so that is given some time. */
static void try_again(int signal)
{
    static int tries;
    if (++tries == 500)
        _exit(signal);
    poll(NULL, 0, 10);
    siglongjmp(before_calls, 1);
}

/* Whoever takes one of these locks has a fault. It prints whether glibc has had only one thread. */
static void lose_locks(void)
{
    stdin->_lock = stdout->_lock = NULL;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = try_again}, NULL);
    sigsetjmp(before_calls, 1);
    for (int call = 0; call < CALLS; call++)
        assert(make_call(call, 0) == 0);
    dprintf(STDOUT_FILENO, "%d\n", __libc_single_threaded);
    _exit(0);
}

static void read_thrice(void)
{
    FILE *const stream = fopen("/dev/zero", "r");
    for (int i = 0; i < 3; i++)
        assert(fgetc(stream) == 0);
    fclose(stream);
}

static atomic_int finished;

/* Each stays, so that every number of threads is tried. */
static void *call_and_stay(void *call)
{
    make_call((enum call)(intptr_t)call, 0);
    finished++;
    pause();
    return NULL;
}

static int call_in_c11_thread(void *call)
{
    return call_and_stay(call) != NULL;
}

/* Without `create`, the threads are C11's. Both kinds have the same type in glibc. */
static void wait_for_locks(__typeof__(pthread_create) *create)
{
    for (intptr_t call = 0; call < CALLS; call++) {
        pthread_t thread = 0;
        flockfile(stdin);
        flockfile(stdout);
        if (create)
            create(&thread, NULL, call_and_stay, (void *)call);
        else
            thrd_create(&thread, call_in_c11_thread, (void *)call);
        usleep(20000);
        assert(finished == call);
        funlockfile(stdout);
        funlockfile(stdin);
        while (finished == call)
            usleep(1000);
    }
    _exit(0);
}

/* Our libc does not count such threads. It locks these streams all the same. */
static void wait_in_other_namespace(void)
{
    static char input[64], output[64];
    stdin = fmemopen(input, sizeof input, "r");
    stdout = fmemopen(output, sizeof output, "w");
    warm_up();
    wait_for_locks(dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), "pthread_create"));
}

static void go_on_if_child(long child)
{
    int status = 0;
    if (child != 0)
        _exit(wait(&status) < 0 || status != 0);
}

/* The first child makes Spillway watch for others that it has not seen. */
static void go_on_in_child_of_unseen_child(void)
{
    if (syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0) == 0)
        _exit(0);
    wait(NULL);
    usleep(100000);
    long child = 0;
    __asm__ volatile("syscall" : "=a"(child) : "a"(SYS_fork) : "rcx", "r11", "memory");
    go_on_if_child(child);
    go_on_if_child(fork());
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    const char *scenario = argv[1];
    if (strcmp(scenario, "mixes") == 0) {
        mix();
    } else if (strcmp(scenario, "reads_thrice") == 0) {
        read_thrice();
    } else if (strcmp(scenario, "other_namespace") == 0) {
        wait_in_other_namespace();
    } else {
        stdin = fopen("/dev/zero", "r");
        stdout = fopen("/dev/null", "w");
        warm_up();
        if (strcmp(scenario, "loses_locks") == 0)
            lose_locks();
        if (strcmp(scenario, "unseen_fork") == 0)
            go_on_in_child_of_unseen_child();
        wait_for_locks(strcmp(scenario, "posix_threads") == 0 ? pthread_create : NULL);
    }
    return 0;
}
