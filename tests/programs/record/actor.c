/* Does what its arguments say, one verb after another: actor hold 80 calls 10 signal 9. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static void *volatile held;
static char **rest;
static pthread_key_t key;
static int stalls;

static void check(int holds)
{
    if (!holds)
        abort();
}

static void multiply(int m, int n, int k)
{
    double a[64 * 64] = {0};
    double c[64 * 64];
    const int lead = 64;
    dgemm_("N", "N", &m, &n, &k, &(double){1}, a, &lead, a, &lead, &(double){0}, c, &lead);
}

static void calls(long count)
{
    for (long i = 0; i < count; i++)
        multiply(4, 4, 1 + (int)(i % 60));
}

static void product(long order)
{
    const int n = (int)order;
    double *a = calloc((size_t)n * n, sizeof *a);
    double *c = calloc((size_t)n * n, sizeof *c);
    dgemm_("N", "N", &n, &n, &n, &(double){1}, a, &n, a, &n, &(double){0}, c, &n);
    free(a);
    free(c);
}

static void in_destructor(void *value)
{
    (void)value;
    multiply(3, 3, 3);
}

static void *worker(void *argument)
{
    pthread_setspecific(key, &key);
    multiply(2, 2, 2);
    return argument;
}

static void threads(long count)
{
    pthread_key_create(&key, in_destructor);
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        check(pthread_create(&thread, NULL, worker, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
}

static void hold(long mib)
{
    held = malloc(mib * MIB); /* site: hold */
    memset(held, 1, mib * MIB);
}

static void untouched(long mib)
{
    held = malloc(mib * MIB);
}

static void grow(long mib)
{
    held = realloc(held, mib * MIB);
}

/* Frees the first of two allocations, which leaves a gap before the second. */
static void gap(long mib)
{
    untouched(mib);
    void *first = held;
    untouched(mib);
    free(first);
}

static void small(long mib)
{
    for (long i = 0; i < mib * 1024; i++) {
        held = malloc(1008);
        memset(held, 1, 1008);
    }
}

static void map(long mib)
{
    held = mmap(NULL, mib * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void pause_for_line(long unused)
{
    (void)unused;
    char byte = 0;
    check(write(STDOUT_FILENO, "ready\n", 6) == 6);
    while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
        continue;
}

/* The library calls this from inside a call with a bad argument. */
void xerbla_(void);
void xerbla_(void)
{
    if (stalls)
        pause_for_line(0);
}

static void bad_call(long stall)
{
    stalls = (int)stall;
    multiply(65, 7, 9);
}

static void sleep_ms(long ms)
{
    usleep((useconds_t)ms * 1000);
}

static void send_signal(long number)
{
    raise((int)number);
}

static void leave_at_once(int status)
{
    _exit(status);
}

static void exit_in_handler(long unused)
{
    (void)unused;
    signal(SIGUSR1, leave_at_once);
    raise(SIGUSR1);
}

static void leave_thread(long unused)
{
    (void)unused;
    printf("buffered\n");
    pthread_exit(NULL);
}

/* The child goes on with the verbs that follow. */
static void go_on_in_child(long unused)
{
    (void)unused;
    if (fork() > 0)
        exit(wait(NULL) < 0);
}

static void go_on_by_exec(long unused)
{
    (void)unused;
    rest[-1] = "actor";
    execv("/proc/self/exe", rest - 1);
}

static void close_from(long first)
{
    closefrom((int)first);
}

static void shut(long fd)
{
    close((int)fd);
}

/* Opens the file "data", prints which descriptor it got, and leaves it open. */
static void open_data(long unused)
{
    (void)unused;
    printf("%d\n", open("data", O_RDWR | O_CREAT, 0600));
}

static void plugin(long number)
{
    char path[32];
    char name[32];
    snprintf(path, sizeof path, "./plugin%ld.so", number);
    snprintf(name, sizeof name, "allocate%ld", number);
    void *library = dlopen(path, RTLD_NOW);
    check(library != NULL);
    held = ((void *(*)(size_t))dlsym(library, name))(number * 2 * MIB);
    dlclose(library);
}

static void release(long unused)
{
    (void)unused;
    free(held);
}

static const struct {
    const char *name;
    void (*act)(long number);
} verbs[] = {{"calls", calls},
             {"product", product},
             {"threads", threads},
             {"hold", hold},
             {"untouched", untouched},
             {"grow", grow},
             {"gap", gap},
             {"small", small},
             {"map", map},
             {"free", release},
             {"pause", pause_for_line},
             {"bad", bad_call},
             {"sleep", sleep_ms},
             {"signal", send_signal},
             {"_exit", exit_in_handler},
             {"leave", leave_thread},
             {"fork", go_on_in_child},
             {"exec", go_on_by_exec},
             {"close", close_from},
             {"open", open_data},
             {"plugin", plugin},
             {"shut", shut}};

int main(int argc, char **argv)
{
    (void)argc;
    for (rest = argv + 1; *rest;) {
        const char *verb = *rest++;
        const long number = *rest && strchr("0123456789", **rest) ? strtol(*rest++, NULL, 10) : 0;
        for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
            if (strcmp(verb, verbs[i].name) == 0)
                verbs[i].act(number);
        }
    }
}
