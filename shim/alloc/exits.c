#include "shim/alloc/stand_ins.h"

#include <gnu/libc-version.h>
#include <string.h>

static enum { NOT_STARTED, SEEN, UNKNOWN_EXITS, REFUSED } _Atomic coverage;

/* The list of objects guards these. Both images came with the program, and so they stay. */
static struct image allocator;
static struct image engine; /* for TBB, whose malloc is in a proxy, the library behind that */
static void *stand_ins[EXIT_COUNT];

static bool is_named(const struct image *image, const char *start)
{
    const char *name = image_name(image);
    return name && strncmp(name, start, strlen(start)) == 0;
}

/* A library that has one of these built in may free blocks by a direct call, and is not known. */
static bool is_known(const struct image *image, const struct heap *functions)
{
    return (is_named(image, "libjemalloc") || is_named(image, "libtcmalloc") ||
            is_named(image, "libmimalloc") || is_named(image, "libtbbmalloc_proxy")) &&
           image_holds(image, functions->malloc) && image_holds(image, functions->calloc) &&
           image_holds(image, functions->memalign);
}

/* `image` has free(). A library that wraps only glibc's ways in, such as malloc(), adds no exit. */
static enum heap_kind kind_of(const struct image *image, const struct heap *functions)
{
    if (!image_holds(image, functions->usable_size))
        return HEAP_SIZELESS;
    if (!image_holds(image, functions->realloc))
        return HEAP_UNKNOWN;
    if (image_holds(image, gnu_get_libc_version()))
        return HEAP_GLIBC;
    return is_known(image, functions) ? HEAP_OTHER : HEAP_UNKNOWN;
}

static void identify(const struct object_list *object_list, void *argument)
{
    const struct heap *functions = argument;
    const struct member *member = object_list_at(functions->free);
    if (coverage != NOT_STARTED || !member)
        return;
    allocator = member->image;
    heap_set_kind(kind_of(&allocator, functions));
    coverage = heap_kind == HEAP_GLIBC || heap_kind == HEAP_OTHER ? SEEN : UNKNOWN_EXITS;
    if (!is_named(&allocator, "libtbbmalloc_proxy"))
        return;
    for (member = object_list->first; member < object_list->end; member++)
        if (member->came_at_start && is_named(&member->image, "libtbbmalloc."))
            engine = member->image;
}

static bool cover_in(const struct image *image, const char *name, size_t exit, void *stand_in)
{
    const struct image_symbol symbol =
        image_define(image, &(struct reference){.name = name, .is_relocation = true});
    if (!image_holds(image, symbol.address)) /* there is none, or it leads to us already */
        return false;
    exit_originals[exit] = (exit_call *)symbol.address;
    stand_ins[exit] = stand_in;
    if (!image_redefine(image, &symbol, stand_in))
        coverage = REFUSED;
    return true;
}

static void cover_exit(const char *name, size_t exit, void *stand_in)
{
    if (!cover_in(&allocator, name, exit, stand_in))
        cover_in(&engine, name, exit, stand_in);
}

static bool rebind_reference(const struct reference *reference, void *referrer)
{
    const void *target = reference->slot ? *reference->slot : NULL;
    if (!image_holds(&allocator, target) && !image_holds(&engine, target))
        return false;
    size_t exit = 0;
    while (exit < EXIT_COUNT && (const void *)exit_originals[exit] != target)
        exit++;
    if (exit < EXIT_COUNT && !image_rebind(referrer, reference->slot, stand_ins[exit]))
        coverage = REFUSED;
    return false;
}

static void rebind(struct image referrer)
{
    image_any_reference(&referrer, NULL, rebind_reference, &referrer);
}

static void cover_once(const struct object_list *object_list, void *unused)
{
    (void)unused;
    static bool was_tried;
    if (was_tried || coverage != SEEN)
        return;
    was_tried = true;
#define COVER(name, ...) cover_exit(#name, EXIT_##name, (void *)stand_in_##name);
    EVERY_EXIT(COVER)
    for (const struct member *member = object_list->first; member < object_list->end; member++)
        rebind(member->image);
}

void exits_cover(void)
{
    object_list_glance(cover_once, NULL);
}

void exits_start(void)
{
    struct heap functions = *heap_functions();
    object_list_glance(identify, &functions);
    if (heap_kind == HEAP_OTHER)
        exits_cover();
}

bool is_exit_of_glibc(const char *name)
{
#define OR_IS(exit, ...) || (name[0] == #exit[0] && strcmp(name, #exit) == 0)
    return false GLIBC_EXITS(OR_IS);
}

/* Blocks that were handed out before the refusal still need their stand-ins. */
void exits_rebind_if_needed(const struct image *image)
{
    if (coverage == REFUSED)
        rebind(*image);
}

bool exits_allow_tracking(void)
{
    const bool is_refused = coverage == REFUSED;
    if ((is_refused || coverage == UNKNOWN_EXITS) && settings()->stats != STATS_OFF)
        MESSAGE_ONCE("%s may free memory without our seeing it, since %s. So its large blocks are "
                     "neither listed nor spilled, and can only be swapped.",
                     allocator.path,
                     is_refused ? "its symbol table can't be changed"
                                : "it is an allocator that we don't know");
    return coverage == SEEN;
}
