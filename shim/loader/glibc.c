#include "shim/loader/image.h"

#include "shim/loader/internal.h"

#include <gnu/lib-names.h>
#include <stdatomic.h>
#include <string.h>

enum { MOST_REDIRECTED = 256 };

/* Rows are only ever added, so they are read without a lock. */
static struct {
    const char *name;
    void *address;
} originals[MOST_REDIRECTED];
static atomic_size_t original_count;

bool is_glibc(const struct image *image)
{
    const char *name = image_name(image);
    return name && (strcmp(name, LIBC_SO) == 0 || strcmp(name, LIBDL_SO) == 0 ||
                    strcmp(name, LIBPTHREAD_SO) == 0 || strcmp(name, LIBUTIL_SO) == 0);
}

bool is_part_of_glibc(const struct member *member)
{
    return member->came_at_start && is_glibc(&member->image);
}

static void *address_in(const struct member *member, const char *name)
{
    return image_define(&member->image, &(struct reference){.name = name}).address;
}

/* Among the objects from `member` on that came with the program. NULL if there is none. */
static const struct member *first_definer(const struct object_list *object_list,
                                          const struct member *member, const char *name)
{
    for (; member < object_list->end && member->came_at_start; member++)
        if (address_in(member, name))
            return member;
    return NULL;
}

const struct image *glibc_called_by(const struct reference *reference,
                                    const struct member *referrer,
                                    const struct object_list *object_list)
{
    const struct member *definer = first_definer(object_list, object_list->first, reference->name);
    if (!definer || !is_part_of_glibc(definer) || !image_is_call(reference))
        return NULL;
    const void *address = image_define(&definer->image, reference).address;
    /* A library that came later may search its own dependencies first. */
    const bool will_lead_there = reference->may_wait && referrer->came_at_start &&
                                 image_holds(&referrer->image, *reference->slot);
    return address && (will_lead_there || *reference->slot == address) ? &definer->image : NULL;
}

void *glibc_original(const char *name, void *otherwise)
{
    for (size_t i = 0; i < original_count; i++)
        if (strcmp(originals[i].name, name) == 0)
            return originals[i].address;
    return otherwise;
}

static bool keep_original(const char *name, void *address)
{
    if (glibc_original(name, NULL))
        return true;
    if (original_count == MOST_REDIRECTED)
        return false;
    originals[original_count].name = name;
    originals[original_count].address = address;
    original_count++;
    return true;
}

struct redirection {
    const struct object_list *object_list;
    const struct member *ours, *part;
    bool is_complete;
};

static void redirect_symbol(const struct image_symbol *symbol, void *argument)
{
    struct redirection *redirection = argument;
    const struct member *next =
        first_definer(redirection->object_list, redirection->ours + 1, symbol->name);
    redirection->is_complete &= next && is_part_of_glibc(next) &&
                                keep_original(symbol->name, address_in(next, symbol->name)) &&
                                image_redefine(&redirection->part->image, symbol,
                                               address_in(redirection->ours, symbol->name));
}

static bool redirect_all(const struct object_list *object_list)
{
    const struct member *ours = object_list_at(originals);
    /* Only through our own dlsym() can we still find the originals. */
    if (!ours || first_definer(object_list, object_list->first, "dlsym") != ours)
        return false;
    struct redirection redirection = {object_list, ours, .is_complete = true};
    for (const struct member *part = ours + 1; part < object_list->end; part++) {
        redirection.part = part;
        if (is_part_of_glibc(part))
            image_each_shared_definition(&part->image, &ours->image, redirect_symbol, &redirection);
    }
    return redirection.is_complete;
}

static void redirect_once(const struct object_list *object_list, void *answer)
{
    static bool was_tried, is_complete;
    if (!was_tried)
        is_complete = redirect_all(object_list);
    was_tried = true;
    *(bool *)answer = is_complete;
}

bool glibc_redirect(void)
{
    bool is_complete = false;
    object_list_glance(redirect_once, &is_complete);
    return is_complete;
}

struct query {
    const char *name;
    const void *address;
    bool is_so;
};

static void search_parts(const struct object_list *object_list, void *argument)
{
    struct query *query = argument;
    for (const struct member *part = object_list->first; part < object_list->end; part++)
        if (is_part_of_glibc(part))
            query->is_so |= query->name ? address_in(part, query->name) != NULL
                                        : image_holds(&part->image, query->address);
}

bool glibc_defines(const char *name)
{
    struct query query = {.name = name};
    object_list_glance(search_parts, &query);
    return query.is_so;
}

static void find_way_past(const struct object_list *object_list, void *argument)
{
    struct query *query = argument;
    for (const struct member *part = object_list->first; part < object_list->end; part++) {
        const void *address = is_part_of_glibc(part) ? address_in(part, query->name) : NULL;
        query->is_so |= address && !is_our_code(address);
    }
}

bool glibc_leads_past_us(const char *name)
{
    struct query query = {.name = name};
    object_list_glance(find_way_past, &query);
    return query.is_so;
}

bool glibc_holds(const void *address)
{
    struct query query = {.address = address};
    object_list_glance(search_parts, &query);
    return query.is_so;
}
