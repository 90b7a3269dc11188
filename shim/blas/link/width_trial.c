#include "shim/blas/link/internal.h"

#include "shim/os/sandbox/sandbox.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    ORDER = 2,
    CELL_WORDS = 64,
    AMPLE_LENGTH = 1 << 16, /* of a work array, which an empty problem does not use */
    FILLER = 0x3f,          /* as bytes of a number, it makes an ordinary one in any precision */
    PATIENCE_SECONDS = 10,
    NOT_TRIED = 1
};

/* ORDER as a 32-bit integer, and far more as a 64-bit one. */
static const int64_t ambiguous_stride = (INT64_C(1) << 32) + ORDER;

/* A call that is being made up. Each argument has a cell of zeroes to point at. */
struct made_call {
    const struct width_trial *trial;
    int64_t cells[MOST_WORDS][CELL_WORDS];
    void *words[MOST_WORDS];
    size_t count;
};

static void add_word(struct made_call *call, const void *word)
{
    call->words[call->count++] = (void *)word;
}

static void set_integer(struct made_call *call, size_t index, int64_t value)
{
    call->cells[index][0] = value;
    call->words[index] =
        call->trial->convention == CONVENTION_CBLAS ? (void *)value : call->cells[index];
}

/* False if the parameter is not a flag. */
static bool add_flag(struct made_call *call, const struct parameter *parameter)
{
    static const struct {
        const char *name, *letter;
        intptr_t code;
    } flags[] = {{"TRANS", "N", CBLAS_TRANSPOSE},
                 {"UPLO", "U", CBLAS_UPLO},
                 {"DIAG", "N", CBLAS_DIAG},
                 {"SIDE", "L", CBLAS_SIDE}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        if (!parameter_starts_with(parameter, flags[i].name))
            continue;
        const bool by_value = call->trial->convention == CONVENTION_CBLAS;
        add_word(call, by_value ? (const void *)flags[i].code : flags[i].letter);
        return true;
    }
    if (parameter->value && *parameter->value != '1')
        add_word(call, parameter->value);
    return parameter->value && *parameter->value != '1';
}

/* How many of ALPHA and BETA CBLAS passes by address. The others are real, and come after them. */
static size_t scalars_by_address(const struct catalogue_entry *entry)
{
    const struct arguments nothing = {(void *const[MOST_WORDS]){0}, MOST_WORDS, NO_REALS};
    struct reader reader =
        reader_of((struct dialect){.element = entry->element, .by_value = true}, &nothing);
    entry->routine->read(&reader, &(struct problem){0});
    const size_t scalars = strstr(entry->routine->signature, "BETA") ? 2 : 1;
    return scalars - (size_t)(reader.real - nothing.reals);
}

/* Every size is `order`, and every number is 0. */
static void make_up(struct made_call *call, int64_t order)
{
    const struct catalogue_entry *entry = call->trial->entry;
    const bool by_value = call->trial->convention == CONVENTION_CBLAS;
    size_t scalars = by_value ? scalars_by_address(entry) : SIZE_MAX;
    if (by_value)
        add_word(call, (void *)(intptr_t)(CBLAS_ORDER + 1)); /* column-major */
    for (struct parameter it = {.rest = entry->routine->signature}; parameter_next(&it);) {
        if (!parameter_is_in(&it, entry->element) || add_flag(call, &it))
            continue;
        if (parameter_is(&it, "ALPHA") || parameter_is(&it, "BETA")) {
            if (scalars == 0)
                continue;
            scalars--;
        }
        const size_t index = call->count;
        add_word(call, call->cells[index]);
        if (it.value)
            set_integer(call, index, 1);
        else if (parameter_starts_with(&it, "L"))
            set_integer(call, index, parameter_starts_with(&it, "LD") ? ORDER : AMPLE_LENGTH);
        else if ((strchr("MNK", *it.name) && !it.name[1]) || parameter_is(&it, "NRHS"))
            set_integer(call, index, order);
    }
}

static void make_call(struct made_call *call)
{
    for (size_t i = 0; i < call->trial->entry->strings; i++)
        add_word(call, (void *)1); /* a flag's length */
    call_with(call->trial->function, &(struct arguments){call->words, call->count, NO_REALS});
}

/* Given an empty problem, LAPACK clears its last argument, INFO: the low half, or the whole. */
static uint32_t try_lapack(struct made_call *call)
{
    make_up(call, 0);
    if (call->count == 0)
        return 0;
    int64_t *info = call->cells[call->count - 1];
    *info = -1;
    make_call(call);
    if (*info == 0)
        return sizeof(int64_t);
    return (uint64_t)*info == (uint64_t)UINT32_MAX << 32 ? sizeof(int32_t) : 0;
}

static bool is_untouched(const char *start, size_t bytes)
{
    return start[0] == FILLER && memcmp(start, start + 1, bytes - 1) == 0;
}

/*
 * With alpha and beta 0, the BLAS clears its result, whose stride is its last argument. The second
 * column then lies either just after the first, or in a page that is far away.
 */
static uint32_t try_blas(struct made_call *call)
{
    const size_t column_bytes = (size_t)ORDER * call->trial->entry->element->bytes;
    const size_t distance = (size_t)(ambiguous_stride - ORDER) * call->trial->entry->element->bytes;
    const size_t bytes = page_bytes();
    char *const far = pages_map(bytes);
    char *const near = !far ? MAP_FAILED
                            : mmap(far - distance, bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!far || near != far - distance)
        return 0;
    memset(near, FILLER, bytes);
    memset(far, FILLER, bytes);
    make_up(call, ORDER);
    call->words[call->count - 2] = near;
    set_integer(call, call->count - 1, ambiguous_stride);
    make_call(call);
    const bool wrote_near = !is_untouched(near + column_bytes, bytes - column_bytes);
    const bool wrote_far = !is_untouched(far, bytes);
    /* Compiled with -fdefault-real-8, sgemm has numbers twice as long as its name says. */
    const bool wrote_too_much =
        !is_untouched(near + ORDER * column_bytes, bytes - ORDER * column_bytes);
    if (is_untouched(near, column_bytes) || wrote_near == wrote_far || wrote_too_much)
        return 0;
    return wrote_far ? sizeof(int64_t) : sizeof(int32_t);
}

static _Noreturn void exit_trial(void)
{
    for (;;)
        RAW(SYS_exit_group, 0);
}

/* A trial may print, stop or crash. None of that may show, and no exit handler may run. */
static void isolate(void)
{
    if (atexit(exit_trial) != 0)
        exit_trial();
    RAW(SYS_prctl, PR_SET_DUMPABLE, 0);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        RAW(SYS_close, fd);
    static const int fatal[] = {SIGALRM, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        (void)signal(fatal[i], SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(PATIENCE_SECONDS);
}

static _Noreturn void try_from(struct width_trial *trial, const struct width_trial *end,
                               any_function *prepare)
{
    isolate();
    if (prepare)
        prepare();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}); /* so that no trial can write to a file */
    for (; trial < end; trial++) {
        trial->integer_bytes = 0;
        struct made_call call = {.trial = trial};
        trial->integer_bytes =
            trial->entry->interfaces == INTERFACES_BLAS ? try_blas(&call) : try_lapack(&call);
    }
    exit_trial();
}

/* False if another copy would get no further. Its end sends no signal, and no fork handler runs. */
static bool try_in_copy(struct width_trial *first, const struct width_trial *end,
                        any_function *prepare)
{
    const long child = sandbox_forbids(FOR_PROCESS) ? -1 : RAW(SYS_clone, 0);
    if (child == 0)
        try_from(first, end, prepare);
    int status = 0;
    while (child > 0 && waitpid((pid_t)child, &status, __WALL) < 0 && errno == EINTR)
        ;
    return first->integer_bytes != NOT_TRIED &&
           !(WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM);
}

/* An empty problem says nothing of LAPACK's numbers, but they are those of the BLAS beside it. */
static void distrust_lapack(struct width_trial *trials, size_t count, const struct element *element)
{
    for (size_t i = 0; i < count; i++)
        if (trials[i].entry->interfaces != INTERFACES_BLAS && trials[i].entry->element == element)
            trials[i].integer_bytes = 0;
}

void width_trials_run(struct width_trial *trials, size_t count, any_function *prepare)
{
    for (size_t i = 0; i < count; i++)
        trials[i].integer_bytes = NOT_TRIED;
    bool goes_on = true;
    for (size_t i = 0; i < count; i++) {
        if (goes_on && trials[i].integer_bytes == NOT_TRIED)
            goes_on = try_in_copy(&trials[i], trials + count, prepare);
        if (trials[i].integer_bytes == NOT_TRIED)
            trials[i].integer_bytes = 0;
    }
    for (size_t i = 0; i < count; i++)
        if (trials[i].entry->interfaces == INTERFACES_BLAS && trials[i].integer_bytes == 0)
            distrust_lapack(trials, count, trials[i].entry->element);
}
