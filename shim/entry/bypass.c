#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

#include <string.h>

static const struct {
    char name[sizeof "process_madvise"];
    unsigned dangers;
} functions[] = {
    {"fork", RAW_FORKS},
    {"_Fork", RAW_FORKS},
    {"clone", RAW_FORKS},
    {"daemon", RAW_FORKS},
    {"forkpty", RAW_FORKS},
    {"madvise", RAW_DISCARDS},
    {"mremap", RAW_DISCARDS},
    {"mmap", RAW_MAPS_OVER},
    {"mmap64", RAW_MAPS_OVER},
    {"munmap", RAW_MAPS_OVER},
    {"shmat", RAW_MAPS_OVER},
    {"process_madvise", RAW_DISCARDS},
    {"syscall", RAW_ENDS_POOLS},
    {"dlmopen", RAW_ENDS_POOLS},
    {"realloc", 0}, /* glibc's calls mremap() unseen, which harms only swapped memory */
};

enum { FUNCTIONS = sizeof functions / sizeof *functions };

/* Those of the functions above that glibc has, and that were not redirected. */
struct leftovers {
    bool exist;
    unsigned dangers;
};

static struct leftovers left_in_glibc(void)
{
    const struct reentry_guard guard = reentry_guard_begin();
    struct leftovers left = {0};
    for (size_t i = 0; i < FUNCTIONS; i++)
        if (glibc_leads_past_us(functions[i].name))
            left = (struct leftovers){true, left.dangers | functions[i].dangers};
    reentry_guard_end(guard);
    return left;
}

/* Makes memory safe: the pools first, since the end of the swap would move blocks into them. */
static bool prepare(struct leftovers left, enum pause_obstacle obstacle)
{
    const bool pools_are_safe = raw_code_expect(left.dangers);
    return (swap_end_before_discards(obstacle) || !left.exist) && pools_are_safe;
}

/* FUNCTIONS if the name is not listed. */
static size_t index_of(const char *name)
{
    size_t i = 0;
    while (i < FUNCTIONS && strcmp(name, functions[i].name) != 0)
        i++;
    return i;
}

static unsigned dangers_of(const char *name)
{
    const size_t i = index_of(name);
    return i < FUNCTIONS ? functions[i].dangers : 0;
}

bool bypass_by_name(const char *name)
{
    const struct leftovers named = {index_of(name) < FUNCTIONS, dangers_of(name)};
    return prepare(strcmp(name, "dlsym") == 0 ? left_in_glibc() : named, OBSTACLE_PAST_WRAPPERS);
}

bool bypass_by_version(void)
{
    const struct leftovers left = left_in_glibc();
    return !left.exist || prepare(left, OBSTACLE_PAST_WRAPPERS);
}

struct definition_place {
    const void *address;
    bool is_after_us, came_late;
};

static void find_place(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    struct definition_place *place = argument;
    const struct member *member = object_list_at(place->address);
    place->is_after_us = member && member > object_list_at(functions);
    place->came_late = member && !member->came_at_start;
}

static struct definition_place place_if_dangerous(const char *name, const void *address)
{
    struct definition_place place = {.address = address};
    if (index_of(name) < FUNCTIONS)
        object_list_glance(find_place, &place);
    return place;
}

bool bypass_is_wrapper_after_us(const char *name, const void *address)
{
    return place_if_dangerous(name, address).is_after_us;
}

bool bypass_is_opened_wrapper(const char *name, const void *address)
{
    return place_if_dangerous(name, address).came_late;
}

bool bypass_if_next(const char *name, const void *caller)
{
    const struct reentry_guard guard = reentry_guard_begin();
    const bool is_past_us =
        dangers_of(name) && glibc_leads_past_us(name) && bypass_is_wrapper_after_us(name, caller);
    reentry_guard_end(guard);
    return !is_past_us || bypass_by_name(name);
}

bool bypass_by_deep_binding(void)
{
    return prepare(left_in_glibc(), OBSTACLE_DEEP_BINDING);
}

bool bypass_by_namespace(void)
{
    return prepare((struct leftovers){true, RAW_ENDS_POOLS}, OBSTACLE_NAMESPACE);
}
