#include "shim/loader/image.h"

#include "shim/loader/internal.h"
#include "shim/os/sandbox/sandbox.h"

#include <stdatomic.h>
#include <string.h>

static atomic_bool is_behind_glibc;

static void note_shared(const struct image_symbol *symbol, void *unused)
{
    (void)symbol, (void)unused;
    is_behind_glibc = true;
}

static bool is_a_spillway(const struct image *image)
{
    const char *name = image_name(image);
    return name && strcmp(name, LIBRARY_NAME) == 0;
}

/* Since glibc 2.34, libpthread and libdl define nothing, and so may come anywhere. */
static void settle(const struct object_list *object_list, void *unused)
{
    (void)unused;
    const struct member *ours = object_list_at(&is_behind_glibc);
    if (!ours)
        return;
    for (const struct member *member = object_list->first; member < ours; member++)
        if (is_glibc(&member->image))
            image_each_shared_definition(&member->image, &ours->image, note_shared, NULL);
    for (const struct member *member = ours + 1; member < object_list->end; member++)
        if (is_a_spillway(&member->image)) {
            image_hide_definitions(&member->image);
            image_skip_constructors(&member->image);
        }
    if (is_behind_glibc) {
        sandbox_forbid(FOR_ANYTHING);
        image_hide_definitions(&ours->image);
    }
}

void load_order_settle(void)
{
    static atomic_bool has_begun;
    if (!atomic_exchange(&has_begun, true))
        object_list_glance(settle, NULL);
}

bool load_order_has_glibc_first(void)
{
    return is_behind_glibc;
}
