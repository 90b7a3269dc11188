/* A library that allocates as it loads: in its constructor, and for thread-local storage. */
#include "scenario.h"

#include <pthread.h>

static _Thread_local uint64_t scratch[MEDIUM / sizeof(uint64_t)];
static void *table;

static void *build_table(void *unused)
{
    table = filled(LARGE, 1);
    return unused;
}

__attribute__((constructor)) static void prepare(void)
{
    pthread_t thread;
    if (!getenv("BUILD_ON_A_THREAD"))
        build_table(NULL);
    else if (pthread_create(&thread, NULL, build_table, NULL) == 0)
        pthread_join(thread, NULL);
}

void *plugin_table(void);
void *plugin_table(void)
{
    CHECK(holds(fill(scratch, sizeof scratch, 2), sizeof scratch, 2));
    return table;
}
