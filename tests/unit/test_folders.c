/* Which folders spill files go to. */
#include "shim/spill/spill.h"
#include "tests/unit/seeded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

static struct folders folders;

static void named_folders_keep_their_order_and_their_faults(void **state)
{
    (void)state;
    folders_find(":/dev/shm::/no/such/folder:/dev/null:/var/tmp:", &folders);
    assert_int_equal(folders.count, 4);
    assert_null(folders.list[0].unusable);
    assert_non_null(strstr(folder_warning(&folders.list[0]), "it is memory"));
    assert_string_equal(folders.list[1].unusable, "No such file or directory");
    assert_int_equal(folder_free_bytes(&folders.list[1]), 0);
    assert_string_equal(folders.list[2].unusable, "Not a directory");
    assert_string_equal(folders.list[3].path, "/var/tmp");
    assert_null(folders.list[3].unusable);
}

static void any_list_is_split_at_its_colons(void **state)
{
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 300; round++) {
        char list[80] = "";
        for (size_t i = 1 + seeded_below(&seed, sizeof list - 1); i-- > 0;)
            list[i] = "::/ x"[seeded_below(&seed, 5)];
        folders_find(list, &folders);
        size_t count = 0;
        char *rest = NULL;
        for (const char *path = strtok_r(list, ":", &rest); path && count < FOLDERS_NAMED_MOST;
             path = strtok_r(NULL, ":", &rest))
            assert_string_equal(folders.list[count++].path, path);
        assert_int_equal(folders.count, count);
    }
}

static void defaults_put_memory_last_and_name_each_disk_once(void **state)
{
    (void)state;
    const char *const temporary[] = {"/dev/shm", "/no/such/folder", "", "/var/tmp"};
    for (size_t i = 0; i < sizeof temporary / sizeof *temporary; i++) {
        setenv("TMPDIR", temporary[i], 1);
        folders_find("", &folders);
        size_t usable = 0;
        for (const struct folder *one = folders.list; one < folders.list + folders.count; one++) {
            assert_true(one->kind != FOLDER_MEMORY || one->unusable);
            usable += !one->unusable;
            for (const struct folder *earlier = folders.list; earlier < one; earlier++) {
                assert_true(earlier->kind <= one->kind);
                assert_true(earlier->unusable || earlier->device != one->device);
            }
        }
        assert_true(usable > 0);
    }
}

static void a_relative_tmpdir_outlasts_a_change_of_folder(void **state)
{
    (void)state;
    setenv("TMPDIR", ".", 1);
    folders_find("", &folders);
    for (size_t i = 0; i < folders.count; i++)
        assert_int_equal(folders.list[i].path[0], '/');
}

static void free_space_is_the_users(void **state)
{
    (void)state;
    struct statvfs disk;
    folders_find("/var/tmp", &folders);
    assert_int_equal(statvfs("/var/tmp", &disk), 0);
    const uint64_t bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    assert_in_range(folder_free_bytes(&folders.list[0]), bytes / 2, bytes + bytes / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_folders_keep_their_order_and_their_faults),
        cmocka_unit_test(any_list_is_split_at_its_colons),
        cmocka_unit_test(defaults_put_memory_last_and_name_each_disk_once),
        cmocka_unit_test(a_relative_tmpdir_outlasts_a_change_of_folder),
        cmocka_unit_test(free_space_is_the_users)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
