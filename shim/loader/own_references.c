#include "shim/loader/image.h"

#include "shim/loader/internal.h"

#include <stdatomic.h>
#include <string.h>

/* glibc's own functions allocate from the program's allocator, and we free what they return. */
static bool is_of_allocator(const char *name)
{
    static const char names[][sizeof "memalign"] = {"malloc", "calloc", "realloc", "memalign",
                                                    "free"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(name, names[i], sizeof *names) == 0)
            return true;
    return false;
}

static bool is_plain_function(const struct image_symbol *symbol)
{
    return symbol->address && ELF64_ST_TYPE(symbol->entry->st_info) == STT_FUNC;
}

/* We are among the preloaded libraries, and another of those means to wrap what it defines. */
static bool may_serve_us(const struct object_list *object_list, const struct member *member)
{
    return is_part_of_glibc(member) || image_holds(&member->image, (void *)own_references_mend) ||
           !object_list_needs(object_list->first, member);
}

struct mending {
    const struct object_list *object_list;
    const struct member *ours, *libc;
};

static bool mend_reference(const struct reference *reference, void *argument)
{
    const struct mending *mending = argument;
    const void *address = reference->slot ? *reference->slot : NULL;
    if (!address || is_our_code(address) || image_holds(&mending->libc->image, address) ||
        is_of_allocator(reference->name))
        return false;
    const struct object_list *object_list = mending->object_list;
    for (const struct member *member = object_list->first + 1;
         member < object_list->end && member->came_at_start; member++) {
        const struct image_symbol symbol = image_define(&member->image, reference);
        if (is_plain_function(&symbol) && may_serve_us(object_list, member)) {
            if (symbol.address != address)
                image_rebind(&mending->ours->image, reference->slot, symbol.address);
            break;
        }
    }
    return false;
}

static void mend_all(const struct object_list *object_list, void *unused)
{
    (void)unused;
    struct mending mending = {object_list, object_list_at((void *)own_references_mend),
                              object_list_at((void *)dl_iterate_phdr)};
    if (mending.ours && mending.libc)
        image_any_reference(&mending.ours->image, NULL, mend_reference, &mending);
}

void own_references_mend(void)
{
    static atomic_bool has_begun;
    if (!atomic_exchange(&has_begun, true))
        object_list_glance(mend_all, NULL);
}
