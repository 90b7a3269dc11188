/* Ways to change or use swapped memory that pass by malloc(), madvise() and /proc. */
#include "pressure.h"
#include "shim/os/raw.h"

#include <dlfcn.h>
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <stddef.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define BYTES (4 * MIB)

enum { PIDFD_OPEN = 434, PROCESS_MADVISE = 440, USER_MODE_ONLY = 1 };

/* For own_calls.c. */
char *discarded_early;
size_t discarded_early_bytes = BYTES;

/* For binding/plugin.c. */
void *block_for_constructor;

static const char *variant;

static bool is_variant(const char *name)
{
    return strcmp(variant, name) == 0;
}

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library != NULL);
    return library;
}

static void discard_with(void *library, char *data)
{
    void (*discard)(char *, size_t) = NULL;
    *(void **)&discard = dlsym(library, "discard");
    discard(data, BYTES);
    CHECK(is_zero(data, BYTES));
}

static void discard_after_pressure(void *library)
{
    char *data = fill(mapped(BYTES), BYTES, 1);
    press();
    press();
    discard_with(library, data);
}

static void loads_first(void)
{
    discard_after_pressure(load(variant));
}

static void loads_deleted(void)
{
    void *library = load(variant);
    CHECK(unlink(variant) == 0);
    discard_after_pressure(library);
}

static void loads_late(void)
{
    char *kept = swapped(BYTES, 1);
    char *data = swapped(BYTES, 2);
    discarded_early = swapped(BYTES, 3);
    void *library = load(variant);
    CHECK(is_zero(discarded_early, BYTES));
    discard_with(library, data);
    discard_after_pressure(library);
    CHECK(holds(kept, BYTES, 1));
}

static void end_swap_first(const char *obstacle)
{
    int device = -1;
    if (strcmp(obstacle, "ring") == 0)
        need(syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0}) >= 0);
    else
        CHECK((device = open(obstacle, O_PATH)) >= 0);
    for (int i = 0; i < 2; i++, sleep_ms(300))
        press();
    close(device); /* the swap stays over, but no page can be pinned any more */
}

static void discard_past_wrappers(char *data)
{
    __typeof__(madvise) *advise = NULL;
    if (is_variant("namespace"))
        *(void **)&advise = dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), "madvise");
    else if (is_variant("handle"))
        *(void **)&advise = dlsym(load("libc.so.6"), "madvise");
    else
        *(void **)&advise = dlsym(dlopen(variant, RTLD_NOW | RTLD_DEEPBIND), "plugin_discard");
    CHECK(advise && advise(data, BYTES, MADV_DONTNEED) == 0 && is_zero(data, BYTES));
}

static void goes_round_late(void)
{
    char *kept = swapped(BYTES, 1);
    discard_past_wrappers(swapped(BYTES, 2));
    CHECK(holds(kept, BYTES, 1));
}

static void goes_round_with_aligned_block(void)
{
    discard_past_wrappers(mapped(BYTES));
    discard_past_wrappers(fill(aligned_alloc(PAGE, 40 * MIB), BYTES, 1));
}

/* A ring may have pinned a page that has changed, so that one must not be replaced. */
static void loads_after_obstacle(void)
{
    const char *obstacle = getenv("OBSTACLE");
    char *kept = swapped(BYTES, 1), *data = swapped(BYTES, 2), *changed = kept;
    while (swapped_bytes(changed, PAGE) == 0)
        changed += PAGE;
    CHECK(obstacle);
    end_swap_first(obstacle);
    fill(kept, BYTES, 3);
    const pid_t child = getenv("FORKS") ? fork() : 0;
    if (child != 0)
        _exit(!succeeds(child));
    void *library = load(variant);
    discard_with(library, data);
    CHECK(holds(kept, BYTES, 3));
    CHECK(swapped_bytes(changed, PAGE) == (strcmp(obstacle, "ring") == 0 ? PAGE : 0));
    discard_with(library, kept);
}

static void loads_late_in_child(void)
{
    char *data = swapped(BYTES, 1);
    const pid_t child = fork();
    if (child == 0) {
        discard_with(load(variant), data);
        exit(0);
    }
    CHECK(succeeds(child) && holds(data, BYTES, 1));
}

static void is_swapped_with_library(void)
{
    load(variant);
    be_paused();
}

/* Above half of the limit, so that there is a helper. */
static void fits(void)
{
    load(variant);
    const int watch = inotify_init1(IN_NONBLOCK);
    need(inotify_add_watch(watch, variant, IN_ACCESS) >= 0);
    fill(mapped(18 * MIB), 18 * MIB, 1);
    for (int tries = 0; helper_of(getpid()) == 0; tries++, sleep_ms(10))
        CHECK(tries < 1000);
    sleep_ms(300);
    CHECK(read(watch, (char[256]){0}, 256) == -1);
}

static long advise_process(int process, const struct iovec *ranges, size_t count)
{
    return is_variant("syscall")
               ? syscall(PROCESS_MADVISE, process, ranges, count, MADV_DONTNEED, 0)
               : process_madvise(process, ranges, count, MADV_DONTNEED, 0);
}

static void advises_own_process(void)
{
    const int self = (int)syscall(PIDFD_OPEN, getpid(), 0);
    need(advise_process(self, &(struct iovec){mapped(PAGE), PAGE}, 1) == PAGE);
    char *first = swapped(BYTES, 1), *second = swapped(BYTES, 2), *third = swapped(BYTES, 3);
    const struct iovec ranges[] = {{first, BYTES}, {second, BYTES}, {third + 1, PAGE}};
    CHECK(advise_process(self, ranges, 3) == 2 * BYTES);
    CHECK(advise_process(self, ranges + 2, 1) == -1 && errno == EINVAL);
    CHECK(advise_process(self, opaque(NULL), 1) == -1 && errno == EFAULT);
    const int parent = (int)syscall(PIDFD_OPEN, getppid(), 0);
    CHECK(advise_process(parent, &(struct iovec){third, BYTES}, 1) == -1);
    CHECK(is_zero(first, BYTES) && is_zero(second, BYTES) && holds(third, BYTES, 3));
}

static void lose_proc(void)
{
    if (strstr(variant, "chroot")) {
        need(chroot(".") == 0);
        return;
    }
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}) == 0);
    while (dup(STDIN_FILENO) >= 0)
        ;
}

static char *remap(char *start, size_t bytes, size_t new_bytes)
{
    char *moved = mremap(start, bytes, new_bytes, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED);
    return moved;
}

/* The program's own mappings of a file lie where swapped memory was. */
static void works_without_proc(void)
{
    char *grown = swapped(BYTES, 1), *holed = swapped(BYTES, 2), *reused = swapped(BYTES, 3);
    const int file = memfd_create("file", 0);
    CHECK(write(file, grown, MIB) == MIB);
    lose_proc();
    const pid_t child = strstr(variant, "child") ? fork() : 0;
    if (child != 0)
        _exit(!succeeds(child));
    grown = remap(remap(grown, BYTES, 2 * BYTES), 2 * BYTES, 3 * BYTES);
    CHECK(holds(grown, BYTES, 1) && is_zero(grown + BYTES, 2 * BYTES));
    CHECK(madvise(grown, 3 * BYTES, MADV_DONTNEED) == 0 && is_zero(grown, 3 * BYTES));

    CHECK(mprotect(holed, MIB, PROT_READ) == 0 && munmap(holed + MIB, MIB) == 0);
    CHECK(madvise(holed, BYTES, MADV_DONTNEED) != 0 && errno == ENOMEM);
    CHECK(is_zero(holed, MIB) && is_zero(holed + 2 * MIB, 2 * MIB));
    CHECK(pread(file, holed, 1, 0) == -1 && pread(file, holed + 2 * MIB, 1, 0) == 1);

    CHECK(mmap(reused, MIB, READ_WRITE, MAP_PRIVATE | MAP_FIXED, file, 0) == reused);
    CHECK(mmap(reused + MIB, MIB, READ_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == reused + MIB);
    CHECK(madvise(fill(reused, MIB, 4), BYTES, MADV_DONTNEED) == 0);
    CHECK(holds(reused, MIB, 1) && holds(reused + MIB, MIB, 1) &&
          is_zero(reused + 2 * MIB, 2 * MIB));
}

/* Whether every mapping in the range has the flag. */
static bool has_flag(const char *start, const char *flag)
{
    FILE *smaps = fopen("/proc/self/smaps", "re");
    bool is_inside = false, has = true;
    for (char line[4400]; fgets(line, sizeof line, smaps);) {
        char *rest = NULL;
        const uintptr_t first = strtoull(line, &rest, 16);
        if (*rest == '-')
            is_inside = first - (uintptr_t)start < BYTES;
        else if (is_inside && strncmp(line, "VmFlags:", 8) == 0)
            has = has && strstr(line, flag);
    }
    fclose(smaps);
    return has;
}

static void carries_attribute(void)
{
    if (is_variant(" ex"))
        need(personality(READ_IMPLIES_EXEC) != -1);
    char *data = fill(mapped(BYTES), BYTES, 1);
    const int advice = is_variant(" dc")   ? MADV_DONTFORK
                       : is_variant(" dd") ? MADV_DONTDUMP
                       : is_variant(" mg") ? MADV_MERGEABLE
                                           : MADV_NORMAL;
    need(madvise(data, BYTES, advice) == 0);
    press_out(data, BYTES);
    CHECK(has_flag(data, variant) && holds(data, BYTES, 1));
}

/* The filter answers as such a mount would. Spillway must not see it go in. */
static void start_again_on_noexec(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MAP_PRIVATE | MAP_NORESERVE, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {sizeof code / sizeof *code, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(RAW(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    CHECK(execl("/proc/self/exe", "unseen", "leaves_code_on_noexec", "again", NULL) == 0);
}

static void leaves_code_on_noexec(void)
{
    if (!is_variant("again"))
        start_again_on_noexec();
    char *code = fill(mapped(BYTES), BYTES, 1);
    CHECK(mprotect(code, BYTES, READ_WRITE | PROT_EXEC) == 0);
    be_paused();
    be_paused();
    CHECK(swapped_bytes(code, BYTES) == 0 && holds(code, BYTES, 1));
}

static void registers_for_faults(void)
{
    const int faults = (int)syscall(SYS_userfaultfd, USER_MODE_ONLY);
    need(faults >= 0 && ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    char *data = swapped(BYTES, 1);
    struct uffdio_register wish = {{(uintptr_t)data, BYTES}, UFFDIO_REGISTER_MODE_MISSING, 0};
    CHECK((is_variant("syscall") ? syscall(SYS_ioctl, faults, UFFDIO_REGISTER, &wish)
                                 : ioctl(faults, UFFDIO_REGISTER, &wish)) == 0);
    CHECK(ioctl(faults, UFFDIO_REGISTER, NULL) == -1 && errno == EFAULT);
    be_paused();
    CHECK(has_flag(data, " um") && holds(data, BYTES, 1));
}

/* The pipe must not hold pages of the swap file, whose space is reused once they are unmapped. */
static void splices_into_pipe(void)
{
    enum { SPLICED_BYTES = 64 << 10 };
    char *data = swapped(BYTES, 1), *part = data;
    while (swapped_bytes(part, SPLICED_BYTES) < SPLICED_BYTES)
        part += SPLICED_BYTES;
    CHECK(!is_variant("read_only") || mprotect(data, BYTES, PROT_READ) == 0);
    int ends[2];
    const struct iovec range = {part, SPLICED_BYTES};
    CHECK(pipe(ends) == 0);
    CHECK((is_variant("syscall") ? syscall(SYS_vmsplice, ends[1], &range, 1, 0)
                                 : vmsplice(ends[1], &range, 1, 0)) == SPLICED_BYTES);
    const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t entries[SPLICED_BYTES / PAGE];
    CHECK(pread(pagemap, entries, sizeof entries, (off_t)((uintptr_t)part / PAGE * 8)) > 0);
    for (size_t i = 0; i < SPLICED_BYTES / PAGE; i++)
        CHECK(!(entries[i] >> 61 & 1)); /* a page of a file */
    static char expected[SPLICED_BYTES], got[SPLICED_BYTES];
    memcpy(expected, part, SPLICED_BYTES);
    CHECK(munmap(data, BYTES) == 0);
    be_paused();
    CHECK(read(ends[0], got, SPLICED_BYTES) == SPLICED_BYTES);
    CHECK(memcmp(got, expected, SPLICED_BYTES) == 0);
}

/* It prints where the test is to look, and what it should find there. */
static void dumps_core(void)
{
    const size_t bytes = is_variant("swapped") ? BYTES : 40 * MIB;
    char *data = is_variant("swapped") ? swapped(bytes, 1) : filled(bytes, 1);
    CHECK(is_on_disk(data) != is_variant("swapped"));
    if (is_variant("frozen")) {
        const pid_t child = fork();
        if (child == 0)
            _exit(0);
        CHECK(succeeds(child) && swapped_bytes(data, bytes) > 0);
    }
    for (size_t at = 0; at < bytes; at += bytes / 16)
        printf("%p %lu\n", (void *)(data + at), pattern_word(at / sizeof(uint64_t), 1));
    fflush(stdout);
    abort();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(loads_first),
                                                SCENARIO(loads_deleted),
                                                SCENARIO(loads_late),
                                                SCENARIO(goes_round_late),
                                                SCENARIO(goes_round_with_aligned_block),
                                                SCENARIO(loads_after_obstacle),
                                                SCENARIO(loads_late_in_child),
                                                SCENARIO(is_swapped_with_library),
                                                SCENARIO(fits),
                                                SCENARIO(advises_own_process),
                                                SCENARIO(works_without_proc),
                                                SCENARIO(carries_attribute),
                                                SCENARIO(leaves_code_on_noexec),
                                                SCENARIO(registers_for_faults),
                                                SCENARIO(splices_into_pipe),
                                                SCENARIO(dumps_core),
                                                {0}};
    CHECK(argc == 3);
    variant = argv[2];
    return run_scenario(scenarios, argc, argv);
}
