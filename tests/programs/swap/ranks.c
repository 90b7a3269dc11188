/*
 * MPI ranks that write to each other's memory while it is swapped. Each knows what all of its own
 * memory should hold, and compares. Usage: ranks SCENARIO
 */
#include <mpi.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define MIB ((size_t)1 << 20)
#define BLOCK_BYTES ((size_t)256 << 10)

enum { BLOCK_WORDS = BLOCK_BYTES / 8, BLOCKS = 128 };
enum { PIECE_WORDS = 4096, PIECES = BLOCKS * BLOCK_WORDS / PIECE_WORDS };
enum { GROUP_BLOCKS = 16 };

static int rank, peer;
static int rounds = 2; /* an even number */
static pid_t peer_process;
static const char *program;
static _Atomic size_t direct_writes;

static void fail(int line, const char *what)
{
    fprintf(stderr, "rank %d, line %d: %s\n", rank, line, what);
    _exit(1);
}

/* Counts what MPI writes straight into the peer, and passes it on to Spillway or libc. */
ssize_t process_vm_writev(pid_t target, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count,
                          unsigned long flags)
{
    static __typeof__(process_vm_writev) *next;
    if (!next)
        *(void **)&next = dlsym(RTLD_NEXT, "process_vm_writev");
    direct_writes += target == peer_process;
    return next(target, local, local_count, remote, remote_count, flags);
}

static uint64_t word_of(uint64_t seed, size_t index)
{
    return (seed + 1) * UINT64_C(0x9e3779b97f4a7c15) + index;
}

static void fill(uint64_t *words, size_t bytes, uint64_t seed)
{
    for (size_t i = 0; i < bytes / 8; i++)
        words[i] = word_of(seed, i);
}

static bool holds(const uint64_t *words, size_t bytes, uint64_t seed, uint64_t added)
{
    for (size_t i = 0; i < bytes / 8; i++)
        if (words[i] != word_of(seed, i) + added)
            return false;
    return true;
}

/* Spillway does not place such memory in a pool, so it can only be swapped. */
static uint64_t *map(size_t bytes)
{
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

enum kind { ANONYMOUS, PRIVATE_FILE, SHARED_FILE };

static enum kind kind_in(pid_t process, const void *address)
{
    char line[1024];
    sprintf(line, "/proc/%d/maps", process);
    FILE *maps = fopen(line, "r");
    enum kind kind = ANONYMOUS;
    for (char *rest; fgets(line, sizeof line, maps);) {
        const uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (start <= (uintptr_t)address && (uintptr_t)address < end && strchr(rest, '/'))
            kind = rest[4] == 's' ? SHARED_FILE : PRIVATE_FILE;
    }
    fclose(maps);
    return kind;
}

static size_t blocks_on_disk(const uint64_t *memory, size_t blocks)
{
    size_t count = 0;
    for (size_t block = 0; block < blocks; block += 8)
        count += kind_in(getpid(), memory + block * BLOCK_WORDS) != ANONYMOUS;
    return count;
}

/* Takes twice the limit, slowly enough for a helper, and says whether any of that was swapped. */
static void press(const char *when, bool is_expected)
{
    enum { PRESSED_BLOCKS = 384 };
    uint64_t *memory = map(PRESSED_BLOCKS * BLOCK_BYTES);
    for (size_t block = 0; block < PRESSED_BLOCKS; block++) {
        fill(memory + block * BLOCK_WORDS, BLOCK_BYTES, block);
        usleep(1000);
    }
    for (size_t block = 0; block < PRESSED_BLOCKS; block++)
        CHECK(holds(memory + block * BLOCK_WORDS, BLOCK_BYTES, block, 0));
    /* On a busy machine the helper may be late. */
    for (int tries = 0; tries < 20 && blocks_on_disk(memory, PRESSED_BLOCKS) == 0; tries++)
        usleep(is_expected ? 500000 : 10000);
    printf("%d %s %s\n", rank, when, blocks_on_disk(memory, PRESSED_BLOCKS) ? "swapped" : "kept");
    CHECK(munmap(memory, PRESSED_BLOCKS * BLOCK_BYTES) == 0);
}

/* MPI's own waits spin, which would take a processor from the tests that run beside this. */
static void await(MPI_Request *request)
{
    for (int is_done = 0; MPI_Test(request, &is_done, MPI_STATUS_IGNORE), !is_done;)
        usleep(50);
}

static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    await(&request);
}

/* ---- the soak ---- */

static uint64_t seed_of(int owner, int round)
{
    return (uint64_t)owner * 1000 + (uint64_t)round;
}

/*
 * A write is at risk only while its own page is being swapped. So a block is written in pieces, and
 * each lies far from the last. The result is an offset in words.
 */
static size_t place_of(size_t piece)
{
    return piece * 37 % BLOCKS * BLOCK_WORDS + piece / BLOCKS * PIECE_WORDS;
}

static uint64_t *exposed;
static MPI_Win window;

/* `source` is one block, of which every block of the peer's gets a copy. */
static void put_and_accumulate(const uint64_t *source, const uint64_t *ones)
{
    MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
    for (size_t piece = 0; piece < PIECES; piece++)
        MPI_Put(source + place_of(piece) % BLOCK_WORDS, PIECE_WORDS, MPI_UINT64_T, peer,
                (MPI_Aint)place_of(piece), PIECE_WORDS, MPI_UINT64_T, window);
    MPI_Win_flush(peer, window);
    for (size_t block = 0; block < BLOCKS; block += 32)
        MPI_Accumulate(ones, BLOCK_WORDS, MPI_UINT64_T, peer, (MPI_Aint)(block * BLOCK_WORDS),
                       BLOCK_WORDS, MPI_UINT64_T, MPI_SUM, window);
    MPI_Win_unlock(peer, window);
}

/* Both ends of each message lie in memory that is on its way to the disk. */
static void send_and_reduce(uint64_t *memory, int round)
{
    enum { BYTES = GROUP_BLOCKS * BLOCK_BYTES, WORDS = BYTES / 8 };
    uint64_t *sent = memory, *received = memory + WORDS;
    fill(sent, BYTES, seed_of(rank, round));
    MPI_Sendrecv(sent, WORDS, MPI_UINT64_T, peer, 0, received, WORDS, MPI_UINT64_T, peer, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(holds(received, BYTES, seed_of(peer, round), 0));
    MPI_Allreduce(sent, received, WORDS, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (size_t i = 0; i < WORDS; i++)
        CHECK(received[i] == word_of(seed_of(0, round), i) + word_of(seed_of(1, round), i));
    MPI_Bcast(sent, WORDS, MPI_UINT64_T, round % 2, MPI_COMM_WORLD);
    CHECK(holds(sent, BYTES, seed_of(round % 2, round), 0));
}

/* These pass through MPI's own hooks, where it has any. */
static void discard_and_remap(uint64_t *memory, size_t bytes)
{
    CHECK(madvise(memory, bytes / 2, MADV_DONTNEED) == 0);
    for (size_t i = 0; i < bytes / 16; i += 64)
        CHECK(memory[i] == 0);
    const uint64_t last = memory[bytes / 8 - 1];
    uint64_t *moved = mremap(memory, bytes, 2 * bytes, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED && moved[bytes / 8 - 1] == last && moved[bytes / 8] == 0);
    CHECK(munmap(moved, 2 * bytes) == 0);
}

static _Atomic bool is_writer;

/* Keeps the helper busy while the peer writes. A writer that is paused itself does no harm. */
static void *churn(void *is_over)
{
    enum { BYTES = 24 * MIB };
    uint64_t *memory = map(BYTES);
    for (size_t step = 0; !*(_Atomic bool *)is_over; step++) {
        if (!is_writer)
            fill(memory + step % (BYTES / BLOCK_BYTES) * BLOCK_WORDS, BLOCK_BYTES, step);
        usleep(200);
    }
    discard_and_remap(memory, BYTES);
    return NULL;
}

/* Under UCX it is these that the sender writes itself, even while the receiver is paused. */
static void send_pieces(int writer, const uint64_t *source)
{
    static MPI_Request requests[PIECES];
    for (size_t piece = 0; piece < PIECES && writer == rank; piece++)
        MPI_Isend(source + place_of(piece) % BLOCK_WORDS, PIECE_WORDS, MPI_UINT64_T, peer, 0,
                  MPI_COMM_WORLD, &requests[piece]);
    meet();
    for (size_t piece = 0; piece < PIECES && writer != rank; piece++)
        MPI_Irecv(exposed + place_of(piece), PIECE_WORDS, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD,
                  &requests[piece]);
    for (size_t piece = 0; piece < PIECES; piece++)
        await(&requests[piece]);
}

/* Even rounds are put, and odd ones are sent. */
static size_t count_lost_blocks(int round)
{
    size_t lost = 0;
    for (size_t block = 0; block < BLOCKS; block++)
        lost += !holds(exposed + block * BLOCK_WORDS, BLOCK_BYTES, seed_of(rank, round),
                       round % 2 == 0 && block % 32 == 0);
    return lost;
}

static void run_rounds(void)
{
    uint64_t *messages = map(BLOCK_BYTES * 2 * GROUP_BLOCKS), *ones = map(BLOCK_BYTES);
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        ones[i] = 1;
    exposed = map(BLOCKS * BLOCK_BYTES);
    MPI_Win_create(exposed, BLOCKS * BLOCK_BYTES, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    _Atomic bool is_over = false;
    pthread_t churner;
    CHECK(pthread_create(&churner, NULL, churn, &is_over) == 0);
    size_t lost = 0, swapped = 0;
    for (int round = 0; round < rounds; round++) {
        for (int writer = 0; writer < 2; writer++) {
            is_writer = writer == rank;
            fill(messages, BLOCK_BYTES, seed_of(peer, round));
            if (round % 2 == 1)
                send_pieces(writer, messages);
            else if (writer == rank)
                put_and_accumulate(messages, ones);
            meet();
        }
        MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
        lost += count_lost_blocks(round);
        MPI_Win_unlock(rank, window);
        swapped += blocks_on_disk(exposed, BLOCKS);
        meet();
        send_and_reduce(messages, round);
    }
    is_over = true;
    pthread_join(churner, NULL);
    printf("%d writes %s\n", rank, direct_writes >= BLOCKS ? "direct" : "copied");
    printf("%d window %s\n%d lost %zu\n", rank, swapped ? "swapped" : "kept", rank, lost);
}

static void soak(void)
{
    run_rounds();
    MPI_Win_free(&window);
}

/* ---- a writer that stays in the gate ---- */

static volatile sig_atomic_t peer_is_in_gate;
static void *peer_block;

static void filter_call(unsigned number, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

/* The handler then runs in place of each write, and so inside the peer's gate. */
static void trap_writes(void (*handler)(int))
{
    signal(SIGSYS, handler);
    filter_call(SYS_process_vm_writev, SECCOMP_RET_TRAP);
}

static void note_peer_in_gate(int number)
{
    peer_is_in_gate = number;
}

static void stop_in_gate(int number)
{
    (void)number;
    kill(peer_process, SIGUSR2);
    for (;;)
        raise(SIGSTOP);
}

/* Rank 1 stops in the middle of MPI's write, and is killed there. Nobody can finalize then. */
static void killed(void)
{
    run_rounds();
    uint64_t *block = map(BLOCK_BYTES);
    fill(block, BLOCK_BYTES, seed_of(0, rounds - 1));
    if (rank == 1) {
        trap_writes(stop_in_gate);
        MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
        MPI_Put(block, BLOCK_WORDS, MPI_UINT64_T, peer, 0, BLOCK_WORDS, MPI_UINT64_T, window);
        MPI_Win_unlock(peer, window);
        MPI_Send(block, BLOCK_WORDS, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD);
        CHECK(!"MPI wrote nothing");
    }
    MPI_Request request;
    MPI_Irecv(block, BLOCK_WORDS, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD, &request);
    for (int is_done = 0; !peer_is_in_gate; usleep(50))
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): that message never comes
    press("held", false);
    CHECK(kill(peer_process, SIGKILL) == 0);
    press("after", true);
    CHECK(count_lost_blocks(rounds - 1) == 0);
    exit(0);
}

static void write_word(void *address)
{
    uint64_t word = 7;
    (void)process_vm_writev(peer_process, &(struct iovec){&word, sizeof word}, 1,
                            &(struct iovec){address, sizeof word}, 1, 0);
}

static void watch_from_gate(int number)
{
    (void)number;
    kill(peer_process, SIGUSR2);
    sleep(2);
    CHECK(kind_in(peer_process, peer_block) == SHARED_FILE);
}

/* A fork freezes a pool only once the writer has gone. */
static void forks(void)
{
    peer_block = rank == 0 ? memset(malloc(64 * MIB), 1, MIB) : NULL;
    MPI_Bcast(&peer_block, sizeof peer_block, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 1) {
        trap_writes(watch_from_gate);
        write_word(peer_block);
        return;
    }
    while (!peer_is_in_gate)
        usleep(50);
    const pid_t child = fork();
    if (child == 0) {
        press("child", true);
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(kind_in(getpid(), peer_block) == PRIVATE_FILE);
}

/* ---- the roll call ---- */

static void presses(void)
{
    press("after", !getenv("IN_VAIN"));
}

static void press_around(void (*change)(void))
{
    if (rank == 0)
        press("before", true);
    meet();
    if (rank == 1)
        change();
    meet();
    if (rank == 0)
        press("after", false);
}

static void make_spillway_withdraw(void)
{
    filter_call(SYS_sync_file_range, SECCOMP_RET_KILL_PROCESS);
}

static void sandbox(void)
{
    press_around(make_spillway_withdraw);
}

static void write_with_full_table(void)
{
    int fds[1024], count = 0;
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}) == 0);
    while ((fds[count] = dup(STDERR_FILENO)) >= 0)
        count++;
    write_word(peer_block);
    while (count > 0)
        close(fds[--count]);
}

static void full_table(void)
{
    static volatile uint64_t word;
    peer_block = (void *)&word;
    MPI_Bcast(&peer_block, sizeof peer_block, MPI_BYTE, 0, MPI_COMM_WORLD);
    press_around(write_with_full_table);
    CHECK(rank == 1 || word == 7);
}

static void spawn_alone(void)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, (char *[]){"spawned", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                   &children, MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
}

/* Rank 0 takes no part in that, but rank 1 could introduce the child to it. */
static void spawns(void)
{
    press_around(spawn_alone);
}

static void spawned(void)
{
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    press("spawned", false);
    MPI_Comm_disconnect(&parent);
}

static void opens_device(void)
{
    press("before", true);
    const char *device = getenv("DEVICE");
    CHECK(device && open(device, O_PATH) >= 0);
    press("after", false);
}

static void outlives(void)
{
    MPI_Finalize();
    char path[64]; /* it goes as the process ends, whether or not the launcher collects that */
    sprintf(path, "/proc/%d/exe", peer_process);
    while (rank == 0 && access(path, F_OK) == 0)
        usleep(1000);
    if (rank == 0)
        press("after", true);
    exit(0);
}

/* ---- MPI's hooks ---- */

static volatile int heard;

static void hear(void)
{
    heard++;
}

/* A cache of registrations has to hear of the munmap() that libc makes inside free(). */
static void hooks(void)
{
    enum { UCM_EVENT_VM_UNMAPPED = 1 << 17, BYTES = 768 << 10 };
    int (*in_open_mpi)(void (*)(void), void *), (*in_ucx)(int, int, void (*)(void), void *);
    *(void **)&in_open_mpi = dlsym(RTLD_DEFAULT, "opal_mem_hooks_register_release");
    *(void **)&in_ucx = dlsym(RTLD_DEFAULT, "ucm_set_event_handler");
    CHECK((in_open_mpi ? in_open_mpi(hear, NULL) : in_ucx(UCM_EVENT_VM_UNMAPPED, 0, hear, NULL)) ==
          0);
    mallopt(M_MMAP_THRESHOLD, BYTES / 2);
    bool was_heard = false;
    for (int tries = 0; tries < 100 && !was_heard; tries++) { /* the heap may have such holes */
        void *volatile block = malloc(BYTES);
        const int before = heard;
        if (malloc_usable_size(block) % 4096 != 4096 - 16)
            continue;
        free(block);
        was_heard = heard > before;
    }
    printf("%d free %s\n", rank, was_heard ? "heard" : "missed");
    char *spilled = aligned_alloc(4096, 64 * MIB);
    CHECK(kind_in(getpid(), spilled) == SHARED_FILE);
    CHECK(mmap(spilled, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == spilled);
    CHECK(munmap(spilled + MIB, MIB) == 0);
    free(spilled);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"soak", soak},       {"killed", killed},         {"forks", forks},
                     {"presses", presses}, {"early", presses},         {"sandbox", sandbox},
                     {"spawns", spawns},   {"full_table", full_table}, {"spawned", spawned},
                     {"hooks", hooks},     {"outlives", outlives},     {"device", opens_device}};
    CHECK(count == 2);
    program = words[0];
    const char *given = getenv("ROUNDS");
    rounds = given ? (int)strtol(given, NULL, 10) : rounds;
    setlinebuf(stdout);
    signal(SIGUSR2, note_peer_in_gate);
    if (strcmp(words[1], "early") == 0) {
        rank = -1;
        press("before", false);
    }
    int level = 0, size = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    peer = size - 1 - rank;
    const pid_t own = getpid();
    MPI_Sendrecv(&own, 1, MPI_INT, peer, 0, &peer_process, 1, MPI_INT, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(words[1], scenarios[i].name) == 0)
            scenarios[i].run();
    meet();
    return MPI_Finalize();
}
