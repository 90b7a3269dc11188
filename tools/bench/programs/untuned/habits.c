/*
 * habits HABIT MIB: uses that much memory in one way. The arithmetic is all on integers, which an
 * emulated processor does quickly too.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20 };

static void *checked(void *block)
{
    if (!block)
        err(1, "malloc");
    return block;
}

static uint64_t *counting_array(size_t length)
{
    uint64_t *array = checked(malloc(length * sizeof *array));
    for (size_t i = 0; i < length; i++)
        array[i] = i;
    return array;
}

/* Four steps over four vectors, in the order of conjugate gradients. */
static uint64_t sweeps(size_t words)
{
    const size_t length = words / 4;
    uint64_t *solution = counting_array(length), *residual = counting_array(length);
    uint64_t *direction = counting_array(length), *image = counting_array(length);
    uint64_t total = 0;
    for (int step = 0; step < 4; step++) {
        for (size_t i = 2; i < length; i++)
            image[i - 1] = 2 * direction[i - 1] - direction[i - 2] - direction[i];
        for (size_t i = 0; i < length; i++) {
            solution[i] += direction[i];
            residual[i] -= image[i];
        }
        for (size_t i = 0; i < length; i++) {
            direction[i] += residual[i];
            total += direction[i];
        }
    }
    total += solution[length - 1];
    free(solution);
    free(residual);
    free(direction);
    free(image);
    return total;
}

/* Running sums along each axis of a cube in turn, from one copy to the other, as a 3-D FFT goes. */
static uint64_t axes(size_t words)
{
    size_t edge = 2;
    while (2 * (edge + 1) * (edge + 1) * (edge + 1) <= words)
        edge++;
    const size_t cells = edge * edge * edge;
    uint64_t *cubes[] = {counting_array(cells), counting_array(cells)};
    uint64_t total = 0;
    for (size_t axis = 0, stride = 1; axis < 3; axis++, stride *= edge) {
        const uint64_t *from = cubes[axis % 2];
        uint64_t *to = cubes[1 - axis % 2];
        for (size_t line = 0; line < edge * edge; line++) {
            const size_t first = line / stride * stride * edge + line % stride;
            uint64_t running = 0;
            for (size_t cell = first; cell < first + edge * stride; cell += stride) {
                running += from[cell];
                to[cell] = running;
                total += running;
            }
        }
    }
    free(cubes[0]);
    free(cubes[1]);
    return total;
}

/* An eighth is a hot front. The rest is factors, which are written once and read at the end. */
static uint64_t fronts(size_t words)
{
    enum { PANELS = 42, STRIDE = 4 };
    const size_t front_length = words / 8, panel_length = (words - front_length) / PANELS;
    uint64_t *front = counting_array(front_length);
    uint64_t *factors = checked(malloc(PANELS * panel_length * sizeof *factors));
    for (size_t panel = 0; panel < PANELS; panel++) {
        for (size_t i = 0; i < front_length; i += STRIDE)
            front[i] += panel;
        memcpy(&factors[panel * panel_length], front, panel_length * sizeof *factors);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < PANELS * panel_length; i += STRIDE)
        total += factors[i];
    free(front);
    free(factors);
    return total;
}

/* A list of small objects, walked twice from the newest. Freeing it would be a third walk. */
static uint64_t objects(size_t words)
{
    enum { WORDS_WITH_HEADER = 32 };
    static struct object {
        struct object *older;
        uint64_t payload[WORDS_WITH_HEADER - 3];
    } * newest;
    for (size_t i = 0; i < words / WORDS_WITH_HEADER; i++) {
        struct object *object = checked(calloc(1, sizeof *object));
        object->older = newest;
        object->payload[0] = i;
        newest = object;
    }
    uint64_t total = 0;
    for (int walk = 0; walk < 2; walk++)
        for (const struct object *object = newest; object; object = object->older)
            total += object->payload[0];
    return total;
}

/* One array that stops growing, and then ten million updates at random places in it. */
static uint64_t settled(size_t words)
{
    enum { UPDATES = 10 * 1000 * 1000 };
    uint64_t *counts = counting_array(words);
    uint64_t state = 1, total = 0;
    for (int update = 0; update < UPDATES; update++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        total += counts[state % words]++;
    }
    free(counts);
    return total;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        uint64_t (*run)(size_t words);
    } habits[] = {{"sweeps", sweeps},
                  {"axes", axes},
                  {"fronts", fronts},
                  {"objects", objects},
                  {"settled", settled}};
    const long mib = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; mib > 0 && i < sizeof habits / sizeof *habits; i++) {
        if (strcmp(argv[1], habits[i].name) == 0) {
            /* In halves, since the benchmarks read an answer as floating-point numbers. */
            const uint64_t total = habits[i].run((size_t)mib * MIB / sizeof(uint64_t));
            printf("answer %" PRIu64 " %" PRIu64 "\n", total >> 32, total & UINT32_MAX);
            return 0;
        }
    }
    errx(2, "usage: habits sweeps|axes|fronts|objects|settled MIB");
}
