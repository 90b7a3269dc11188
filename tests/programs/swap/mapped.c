/* Mapped files and shared memory that are larger than the limit. Files go in the working folder. */
#include "tests/programs/swap/paced.h"

#include <fcntl.h>
#include <sys/mman.h>

enum { FILE_MIBS = 160 };

static int filled_file(void)
{
    static char piece[MIB];
    const int fd = open(".", O_TMPFILE | O_RDWR, 0600);
    for (size_t i = 0; i < FILE_MIBS; i++) {
        fill(piece, MIB, i);
        CHECK(write(fd, piece, MIB) == (ssize_t)MIB);
    }
    return fd;
}

static char *map(int fd, int protection, int flags)
{
    char *start = mmap(NULL, FILE_MIBS * MIB, protection, flags, fd, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

static void reads_twice(int protection, int flags)
{
    char *start = map(filled_file(), protection, flags);
    CHECK(is_intact(start, FILE_MIBS) && is_intact(start, FILE_MIBS));
}

static void reads_a_shared_mapping(void)
{
    reads_twice(PROT_READ, MAP_SHARED);
}

static void reads_a_private_mapping(void)
{
    reads_twice(PROT_READ | PROT_WRITE, MAP_PRIVATE);
}

/* The writes have to reach the file, and the mapping has to stay the file's. */
static void writes_a_shared_mapping(void)
{
    static char piece[MIB];
    const int fd = open(".", O_TMPFILE | O_RDWR, 0600);
    CHECK(ftruncate(fd, FILE_MIBS * MIB) == 0);
    char *start = fill_slowly(map(fd, PROT_READ | PROT_WRITE, MAP_SHARED), FILE_MIBS);
    for (size_t i = 0; i < FILE_MIBS; i++) {
        CHECK(pread(fd, piece, MIB, (off_t)(i * MIB)) == (ssize_t)MIB && holds(piece, MIB, i));
        fill(piece, MIB, i + 1);
        CHECK(pwrite(fd, piece, MIB, (off_t)(i * MIB)) == (ssize_t)MIB);
        CHECK(holds(start + i * MIB, MIB, i + 1));
        usleep(2000);
    }
}

/* The first pages have been evicted by the time that they change. */
static void changes_a_private_mapping(void)
{
    char *start = map(filled_file(), PROT_READ | PROT_WRITE, MAP_PRIVATE);
    CHECK(is_intact(start, FILE_MIBS));
    for (size_t i = 0; i < FILE_MIBS; i++) {
        fill(start + i * MIB, 4096, 1000 + i);
        usleep(500);
    }
    fill_slowly(opaque(malloc(40 * MIB)), 40);
    for (size_t i = 0; i < FILE_MIBS; i++)
        CHECK(holds(start + i * MIB, 4096, 1000 + i));
}

static void works_beside_shared_memory(size_t bytes)
{
    enum { PRIVATE_MIBS = 24, LAPS = 40 };
    char *shared =
        fill_slowly(map(-1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS), FILE_MIBS);
    const size_t count = PRIVATE_MIBS * MIB / bytes;
    char **blocks = opaque(calloc(count, sizeof *blocks));
    for (size_t lap = 0; lap < LAPS; lap++) {
        for (size_t i = 0; i < count; i++) {
            CHECK(lap == 0 || holds(blocks[i], bytes, lap - 1));
            blocks[i] = blocks[i] ? blocks[i] : opaque(malloc(bytes));
            fill(blocks[i], bytes, lap);
        }
        usleep(20000);
    }
    CHECK(holds(shared, MIB, 0));
    free(blocks);
}

static void has_small_blocks_beside_shared_memory(void)
{
    works_beside_shared_memory(64 * KIB);
}

static void has_large_blocks_beside_shared_memory(void)
{
    works_beside_shared_memory(8 * MIB);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(reads_a_shared_mapping),
                                                SCENARIO(reads_a_private_mapping),
                                                SCENARIO(writes_a_shared_mapping),
                                                SCENARIO(changes_a_private_mapping),
                                                SCENARIO(has_small_blocks_beside_shared_memory),
                                                SCENARIO(has_large_blocks_beside_shared_memory),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
