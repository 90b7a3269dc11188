/*
 * Makes its first calls of some wrapped functions while another thread is inside dlopen(), and so
 * holds the loader's lock. The library, from -DLIBRARY, waits in its constructor for those calls.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

extern sem_t is_inside, may_leave;

#ifdef LIBRARY

__attribute__((constructor)) static void stay(void)
{
    sem_post(&is_inside);
    sem_wait(&may_leave);
}

#else

sem_t is_inside, may_leave;

static void *open_library(void *path)
{
    return dlopen(path, RTLD_NOW);
}

int main(int argc, char **argv)
{
    pthread_t opener;
    sem_init(&is_inside, 0, 0);
    sem_init(&may_leave, 0, 0);
    if (argc != 2 || pthread_create(&opener, NULL, open_library, argv[1]) != 0)
        return 1;
    sem_wait(&is_inside);
    char byte = 0;
    const long failures = pread(-1, &byte, 1, 0) + lseek(-1, 0, SEEK_SET) +
                          waitpid(getpid(), NULL, WNOHANG) + mprotect((void *)1, 1, PROT_READ);
    sem_post(&may_leave);
    pthread_join(opener, NULL);
    printf("%ld\n", failures);
    return 0;
}

#endif
