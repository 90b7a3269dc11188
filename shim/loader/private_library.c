#include "shim/loader/loader.h"

#include "shim/os/memory/memory.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>

struct rebinding {
    const struct private_library *library;
    const char *name; /* NULL for all that we export */
    void *address;
    const struct image *referrer, *ours;
};

static bool rebind_reference(const struct reference *reference, void *argument)
{
    const struct rebinding *rebinding = argument;
    void *address = NULL;
    if (!rebinding->name)
        address =
            image_define(rebinding->ours, &(struct reference){.name = reference->name}).address;
    else if (strcmp(reference->name, rebinding->name) == 0)
        address = rebinding->address;
    if (address && reference->slot)
        image_rebind(rebinding->referrer, reference->slot, address);
    return false;
}

static void rebind_objects(const struct object_list *object_list, void *argument)
{
    struct rebinding *rebinding = argument;
    const struct member *ours = object_list_at(&heap);
    const size_t count = (size_t)(object_list->end - object_list->first);
    for (size_t i = rebinding->library->first_object;
         ours && i < rebinding->library->end_object && i < count; i++) {
        rebinding->ours = &ours->image;
        rebinding->referrer = &object_list->first[i].image;
        image_any_reference(rebinding->referrer, NULL, rebind_reference, rebinding);
    }
}

void private_library_rebind(const struct private_library *library, const char *name, void *address)
{
    object_list_glance(rebind_objects,
                       &(struct rebinding){library, .name = name, .address = address});
}

static size_t object_index(const void *address)
{
    struct object object;
    loader_object_at(address, &object);
    return object.index;
}

/* A deeply bound library's constructors get glibc's allocator, whose blocks no other can free. */
static bool allocator_is_glibcs(void)
{
    return object_index(dlsym(RTLD_DEFAULT, "malloc")) == object_index(&heap) &&
           object_index(dlsym(RTLD_NEXT, "malloc")) == object_index(gnu_get_libc_version());
}

struct private_library private_library_open(const char *name, bool has_rival)
{
    const int flags = RTLD_NOW | (has_rival && allocator_is_glibcs() ? RTLD_DEEPBIND : 0);
    struct private_library library = {.first_object = object_index(NULL)};
    object_list_before_open(name, flags);
    library.handle = loader_open(name, flags);
    library.end_object = object_index(NULL);
    if (library.handle && (flags & RTLD_DEEPBIND))
        private_library_rebind(&library, NULL, NULL);
    return library;
}
