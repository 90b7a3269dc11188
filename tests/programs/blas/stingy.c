/*
 * A library to link with. After its main(), mmap() fails for every library but libc and the loader,
 * and says so. With FAILED_OPENS, main() then leaves that many threads whose last dlopen() failed.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool refuses;
static sem_t failed;

void *mmap(void *start, size_t bytes, int protection, int flags, int file, off_t offset)
{
    static const char notice[] = "mmap refused\n";
    if (!refuses)
        return (void *)syscall(SYS_mmap, start, bytes, protection, flags, file, offset);
    if (write(STDERR_FILENO, notice, sizeof notice - 1) > 0)
        errno = ENOMEM;
    return MAP_FAILED;
}

static void *fail_to_open(void *unused)
{
    if (dlopen("/no/such/library.so", RTLD_NOW))
        abort();
    sem_post(&failed);
    pause();
    return unused;
}

int main(void)
{
    const char *count = getenv("FAILED_OPENS");
    sem_init(&failed, 0, 0);
    refuses = 1;
    for (long left = count ? strtol(count, NULL, 10) : 0; left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, fail_to_open, NULL) != 0 || sem_wait(&failed) != 0)
            return 1;
    }
    return 0;
}
