/*
 * ROUTINE, which says NAME and does nothing else. With -DBOTH it has the versions OLD and NEW, and
 * says which. With -DINDIRECT the loader chooses it. With -DCALLER this is a call of it instead.
 */
#include <stdio.h>

#ifndef ROUTINE
#define ROUTINE dgemm_
#endif
#ifndef NAME
#define NAME "mock"
#endif
#define QUOTED(name) #name
#define TEXT(name) QUOTED(name)

#if defined(CALLER)
void ROUTINE(void *, void *, void *, void *, void *, void *);

int main(void)
{
    static long empty[16];
    ROUTINE(empty, empty, empty, NULL, NULL, NULL);
    return 0;
}
#elif defined(BOTH)
void old_routine(void)
{
    puts("old");
}

void new_routine(void)
{
    puts("new");
}

__asm__(".symver old_routine, " TEXT(ROUTINE) "@OLD");
__asm__(".symver new_routine, " TEXT(ROUTINE) "@@NEW");
#elif defined(INDIRECT)
static void chosen(void)
{
    puts(NAME);
}

static void (*choose(void))(void)
{
    return chosen;
}

void ROUTINE(void) __attribute__((ifunc("choose")));
#else
void ROUTINE(void)
{
    puts(NAME);
}
#endif
