/*
 * Does what each line of its input says, and answers with its RSS in MiB. "take N" allocates N MiB
 * and leaves them untouched, "fill" writes to all that it has, "free" gives it all back, and any
 * other word only asks.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BLOCKS = 64, MIB = 1 << 20 };

static struct {
    char *volatile start;
    size_t bytes;
} blocks[MOST_BLOCKS];
static size_t block_count;

static long rss_mib(void)
{
    char line[128] = "";
    FILE *statm = fopen("/proc/self/statm", "r");
    if (!statm || !fgets(line, sizeof line, statm))
        abort();
    fclose(statm);
    return strtol(strchr(line, ' '), NULL, 10) * getpagesize() / MIB;
}

static void take(size_t bytes)
{
    blocks[block_count].bytes = bytes;
    blocks[block_count].start = malloc(bytes);
    if (!blocks[block_count++].start || block_count == MOST_BLOCKS)
        abort();
}

int main(void)
{
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        if (strncmp(line, "take ", 5) == 0)
            take(strtoul(line + 5, NULL, 10) * MIB);
        for (size_t i = 0; strcmp(line, "fill\n") == 0 && i < block_count; i++)
            memset(blocks[i].start, 1, blocks[i].bytes);
        while (strcmp(line, "free\n") == 0 && block_count > 0)
            free(blocks[--block_count].start);
        printf("%ld\n", rss_mib());
        fflush(stdout);
    }
    return 0;
}
