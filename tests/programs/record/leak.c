/* leak STEPS kill|finish: three callers of one helper, of which one never frees. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static void *volatile held;

static __attribute__((noinline)) void new_buffer(size_t bytes)
{
    held = malloc(bytes); /* site: helper */
    memset(held, 1, bytes);
}

int main(int argc, char **argv)
{
    (void)argc;
    new_buffer(60 * MIB); /* call: table */
    for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
        new_buffer(2 * MIB); /* call: scratch */
        free(held);
        new_buffer(MIB); /* call: history */
        usleep(10000);
    }
    return strcmp(argv[2], "kill") == 0 ? raise(SIGKILL) : 0;
}
