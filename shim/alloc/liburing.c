#include "shim/alloc/internal.h"

#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>
#include <string.h>

enum function { BUFFERS, BUFFERS_TAGS, BUFFERS_UPDATE_TAG, BUF_RING, REGISTER, FUNCTIONS };

/* Each returns 0 or minus an errno value. */
typedef int registration(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e);

static registration *_Atomic originals[FUNCTIONS];
static uint64_t covered; /* the arrival of the copy that those are in */

static int register_buffers(uintptr_t ring, uintptr_t list, uintptr_t count, uintptr_t d,
                            uintptr_t e)
{
    return fixed_buffers_prepare(REGISTER_BUFFERS, (const void *)list, (unsigned)count)
               ? originals[BUFFERS](ring, list, count, d, e)
               : -errno;
}

static int register_with_tags(uintptr_t ring, uintptr_t list, uintptr_t tags, uintptr_t count,
                              uintptr_t e)
{
    return fixed_buffers_prepare(REGISTER_BUFFERS, (const void *)list, (unsigned)count)
               ? originals[BUFFERS_TAGS](ring, list, tags, count, e)
               : -errno;
}

static int update_with_tags(uintptr_t ring, uintptr_t offset, uintptr_t list, uintptr_t tags,
                            uintptr_t count)
{
    return fixed_buffers_prepare(REGISTER_BUFFERS, (const void *)list, (unsigned)count)
               ? originals[BUFFERS_UPDATE_TAG](ring, offset, list, tags, count)
               : -errno;
}

static int register_ring(uintptr_t ring, uintptr_t buffers, uintptr_t c, uintptr_t d, uintptr_t e)
{
    return fixed_buffers_prepare(REGISTER_BUFFER_RING, (const void *)buffers, 1)
               ? originals[BUF_RING](ring, buffers, c, d, e)
               : -errno;
}

static int register_anything(uintptr_t fd, uintptr_t operation, uintptr_t argument, uintptr_t count,
                             uintptr_t e)
{
    return fixed_buffers_prepare((unsigned)operation, (const void *)argument, (unsigned)count)
               ? originals[REGISTER](fd, operation, argument, count, e)
               : -errno;
}

static const struct {
    const char *name;
    registration *stand_in;
} functions[FUNCTIONS] = {
    [BUFFERS] = {"io_uring_register_buffers", register_buffers},
    [BUFFERS_TAGS] = {"io_uring_register_buffers_tags", register_with_tags},
    [BUFFERS_UPDATE_TAG] = {"io_uring_register_buffers_update_tag", update_with_tags},
    [BUF_RING] = {"io_uring_register_buf_ring", register_ring},
    [REGISTER] = {"io_uring_register", register_anything},
};

static bool rebind_reference(const struct reference *reference, void *referrer)
{
    for (size_t i = 0; i < FUNCTIONS && reference->slot; i++)
        if (originals[i] && *reference->slot == (void *)originals[i])
            image_rebind(referrer, reference->slot, (void *)functions[i].stand_in);
    return false;
}

void liburing_cover(const struct member *library, const struct object_list *object_list)
{
    const struct image *image = &library->image;
    const char *name = image_name(image);
    if (!name || strncmp(name, LIBURING_NAME, strlen(LIBURING_NAME)) != 0)
        return;
    if (object_list_find(covered)) {
        code_scan_note(RAW_PINS);
        return;
    }
    covered = library->arrival;
    for (size_t i = 0; i < FUNCTIONS; i++) {
        originals[i] = NULL;
        const struct image_symbol symbol =
            image_define(image, &(struct reference){.name = functions[i].name});
        if (!image_holds(image, symbol.address))
            continue;
        // cppcheck-suppress AssignmentAddressToInteger ; it misreads the atomic type
        originals[i] = (registration *)symbol.address;
        image_redefine(image, &symbol, (void *)functions[i].stand_in);
    }
    for (const struct member *member = object_list->first; member < object_list->end; member++) {
        struct image referrer = member->image;
        image_any_reference(&referrer, image, rebind_reference, &referrer);
    }
}
