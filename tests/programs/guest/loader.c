/* Allocates before libc has started, and uses a library: linked, or else opened by its bare name.
 */
#include "scenario.h"

#include <dlfcn.h>

static void *earliest;

static void before_everything(void)
{
    earliest = filled(LARGE, 3);
}

__attribute__((section(".preinit_array"),
               used)) static void (*const first)(void) = before_everything;

int main(int argc, char **argv)
{
    const int deep = argc > 1 && strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND : 0;
    void *library = dlopen("libplugin.so", RTLD_NOW | deep);
    CHECK(library != NULL);
    void *(*const table_of)(void) = (void *(*)(void))dlsym(library, "plugin_table");
    void *table = table_of();
    CHECK(holds(table, LARGE, 1) && is_placed_as_expected(table));
    free(table);
    earliest = realloc(earliest, 2 * LARGE);
    CHECK(holds(earliest, LARGE, 3) && is_placed_as_expected(earliest));
    free(earliest);
    CHECK(dlerror() == NULL && dlclose(library) == 0);
    return 0;
}
