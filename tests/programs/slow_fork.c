/* Preloaded, it makes each child of `spillway` but the first start late, as on a busy machine. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static int earlier_children;

static void count_child(void)
{
    earlier_children++;
}

static void dawdle(void)
{
    if (earlier_children > 0)
        usleep(300000);
}

__attribute__((constructor)) static void slow_down(void)
{
    if (strcmp(program_invocation_short_name, "spillway") == 0)
        pthread_atfork(NULL, count_child, dawdle);
}
