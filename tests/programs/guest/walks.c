/*
 * walks MIB WALK...
 *
 * Fills one array, and then takes each walk through it, checking every word that it reads.
 *
 *   up, down          every word, in order or backwards
 *   halves            the same in order, with a thread for each half
 *   rewrite           writes every word again, in order
 *   hot MIB           rewrites the array's first MIB in turn, while it fills a new array
 *   hot-heap MIB      the same, with a new block of MIB on the heap
 *   leap              one word of each page, in order
 *   rows KIB          row by row, of a matrix whose columns are that long
 *   rows-back KIB     the same from the last row to the first
 *   scatter MIB N     N words at random, from the array's first MIB
 *
 * For the fill and for each walk it prints its name, the bytes read from the disk, the major
 * faults, and the peak of RSS so far.
 */
#include "scenario.h"

#include <pthread.h>
#include <sys/resource.h>

#define WORDS_IN(bytes) ((bytes) / sizeof(uint64_t))

enum { SEED = 1 };

static volatile uint64_t *array;
static size_t length;
static char **words;

static size_t next_number(void)
{
    return strtoull(*++words, NULL, 10);
}

static void read_word(size_t at)
{
    CHECK(array[at] == pattern_word(at, SEED));
}

static void write_words(size_t first, size_t end)
{
    for (size_t at = first; at < end; at++)
        array[at] = pattern_word(at, SEED);
}

static void up(void)
{
    for (size_t at = 0; at < length; at++)
        read_word(at);
}

static void down(void)
{
    for (size_t at = length; at-- > 0;)
        read_word(at);
}

static void *read_half(void *first)
{
    for (size_t at = 0; at < length / 2; at++)
        read_word((size_t)first + at);
    return NULL;
}

static void halves(void)
{
    pthread_t other;
    CHECK(pthread_create(&other, NULL, read_half, (void *)(length / 2)) == 0);
    read_half(NULL);
    CHECK(pthread_join(other, NULL) == 0);
}

static void rewrite(void)
{
    write_words(0, length);
}

/* Nothing is read from the disk for this, unless the hot memory is evicted. */
static void fill_beside(char *hot_start, size_t hot_mib)
{
    const size_t fresh_mib = length / WORDS_IN(MIB);
    char *fresh = malloc(fresh_mib * MIB);
    CHECK(fresh != NULL);
    for (size_t mib = 0; mib < fresh_mib; mib++) {
        fill(fresh + mib * MIB, MIB, mib);
        fill(hot_start + mib % hot_mib * MIB, MIB, mib);
        usleep(2000);
    }
    free(opaque(fresh));
}

static void hot(void)
{
    const size_t hot_mib = next_number();
    fill_beside((char *)array, hot_mib);
    write_words(0, WORDS_IN(hot_mib * MIB));
}

static void hot_heap(void)
{
    const size_t hot_mib = next_number();
    char *block = malloc(hot_mib * MIB);
    CHECK(block != NULL && !is_on_disk(block));
    fill_beside(block, hot_mib);
    free(opaque(block));
}

static void leap(void)
{
    for (size_t at = 0; at < length; at += WORDS_IN(4 * KIB))
        read_word(at);
}

/* Every eighth row is enough to use each line of the processor's cache. */
static void walk_rows(bool backwards)
{
    const size_t height = WORDS_IN(next_number() * KIB);
    for (size_t row = 0; row < height; row += 8)
        for (size_t at = backwards ? height - 1 - row : row; at < length; at += height)
            read_word(at);
}

static void rows(void)
{
    walk_rows(false);
}

static void rows_back(void)
{
    walk_rows(true);
}

static void scatter(void)
{
    const size_t among = WORDS_IN(next_number() * MIB);
    for (size_t count = next_number(); count > 0; count--)
        read_word((size_t)random() % among);
}

static void report(const char *name)
{
    static struct rusage before;
    struct rusage now;
    CHECK(getrusage(RUSAGE_SELF, &now) == 0);
    printf("%s %ld %ld %ld\n", name, (now.ru_inblock - before.ru_inblock) * 512,
           now.ru_majflt - before.ru_majflt, now.ru_maxrss * 1024);
    before = now;
}

int main(int argc, char **argv)
{
    static const struct scenario walks[] = {SCENARIO(up),
                                            SCENARIO(down),
                                            SCENARIO(halves),
                                            SCENARIO(rewrite),
                                            SCENARIO(hot),
                                            {"hot-heap", hot_heap},
                                            SCENARIO(leap),
                                            SCENARIO(rows),
                                            {"rows-back", rows_back},

                                            SCENARIO(scatter),
                                            {0}};
    words = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    length = WORDS_IN(next_number() * MIB);
    array = calloc(length, sizeof *array);
    CHECK(array != NULL);
    rewrite();
    report("fill");
    for (words++; words < argv + argc; words++) {
        char *name = *words;
        CHECK(run_scenario(walks, 2, (char *[]){argv[0], name}) == 0);
        report(name);
    }
    return 0;
}
