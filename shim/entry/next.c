#include "shim/entry/internal.h"

#include <dlfcn.h>
#include <sys/auxv.h>

static bool is_function(const struct image_symbol *symbol)
{
    const unsigned type = symbol->address ? ELF64_ST_TYPE(symbol->entry->st_info) : STT_OBJECT;
    return type != STT_OBJECT && type != STT_TLS;
}

/* On AArch64, the function that chooses an indirect one is told what the processor can do. */
static void *address_of(const struct image_symbol *symbol)
{
    void *(*const choose)(uint64_t) = symbol->address;
    return symbol->is_indirect ? choose(getauxval(AT_HWCAP)) : symbol->address;
}

/* The objects that came with the program never leave the loader's list, nor change their order. */
static struct image_symbol first_after_us(const char *name, struct image *definer)
{
    size_t left = arrivals_have_begun ? loader_first_objects() : SIZE_MAX;
    bool is_after_us = false;
    for (const struct link_map *map = _r_debug.r_map; left-- > 0 && map; map = map->l_next) {
        *definer = (struct image){.path = map->l_name, .base = map->l_addr, .dynamic = map->l_ld};
        const struct image_symbol symbol =
            is_after_us ? image_define(definer, &(struct reference){.name = name})
                        : (struct image_symbol){0};
        if (is_function(&symbol))
            return symbol;
        is_after_us |= map->l_ld == _DYNAMIC;
    }
    return (struct image_symbol){0};
}

/* If we were opened with dlopen(), glibc comes before us in that list. */
static void *ask_loader(const char *name)
{
    void *const address = dlsym(RTLD_NEXT, name);
    if (!address)
        (void)dlerror(); /* our failure is not for the program to find */
    return address;
}

static void *find(const char *name, struct image *definer)
{
    const struct image_symbol symbol = first_after_us(name, definer);
    if (!symbol.address)
        return ask_loader(name);
    return is_our_code(symbol.address) ? glibc_original(name, NULL)
                                       : namesakes_pass_over(name, address_of(&symbol));
}

struct next_function next_function(const char *name)
{
    struct image definer = {0};
    void *const address = find(name, &definer);
    return (struct next_function){address, is_glibc(&definer) || namesakes_pass_over(name, NULL)};
}

/* The namesakes are not known until the first objects have been examined. */
void *next_address(const char *name, void *_Atomic *kept)
{
    struct image definer;
    void *const address = find(name, &definer);
    if (arrivals_have_begun)
        *kept = address;
    return address;
}
