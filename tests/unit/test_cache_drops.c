/* The helper's drops of page cache, while the thread that makes them is held up. */
#include "shim/swap/helper/internal.h"
#include "tests/unit/seeded.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 1000 };

static int (*serve)(void *unused);

/* The linker puts this in place of helper_add_thread(). The test starts the thread later. */
bool hold_thread(int (*run)(void *unused)) __asm__("__wrap_helper_add_thread");

bool hold_thread(int (*run)(void *unused))
{
    serve = run;
    return true;
}

static void *start_serving(void *unused)
{
    serve(unused);
    return NULL;
}

static int cached_pages(void *mapping)
{
    unsigned char states[PAGES];
    assert_int_equal(mincore(mapping, PAGES * page_bytes(), states), 0);
    int count = 0;
    for (int page = 0; page < PAGES; page++)
        count += states[page] & 1;
    return count;
}

/* Its pages are clean, and cached one by one, so that each can be dropped by itself. */
static int cached_file(void)
{
    const int fd = open("/var/tmp", O_TMPFILE | O_RDWR, 0600);
    assert_int_equal(ftruncate(fd, (off_t)(PAGES * page_bytes())), 0);
    assert_int_equal(posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM), 0);
    for (size_t page = 0; page < PAGES; page++)
        assert_int_equal(pread(fd, &(char){0}, 1, (off_t)(page * page_bytes())), 1);
    return fd;
}

static void what_the_queue_has_no_room_for_is_dropped_at_once_and_nothing_is_lost(void **state)
{
    (void)state;
    const int fd = cached_file();
    void *mapping = mmap(NULL, PAGES * page_bytes(), PROT_READ, MAP_SHARED, fd, 0);
    assert_int_equal(cached_pages(mapping), PAGES);
    cache_drops_prepare();
    for (size_t page = 0; page < PAGES; page++)
        cache_drops_add((struct file_range){fd, page * page_bytes(), page_bytes()});
    assert_in_range(cached_pages(mapping), 1, PAGES / 2);

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, start_serving, NULL), 0);
    while (cache_drops_are_pending())
        clock_sleep_ns(MILLISECOND_NS);
    assert_int_equal(cached_pages(mapping), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_queue_has_no_room_for_is_dropped_at_once_and_nothing_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
