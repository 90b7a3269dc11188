#include "shim/blas/link/link.h"

#include <stdio.h>

enum { USUAL_REFERENCES = 4 };

/* Arrivals in the list of objects, which guards them. */
static uint64_t searched_for_definer, searched_for_references;
static bool has_definer;

struct alias_reference {
    uint64_t referrer;
    void **slot;
    bool is_call;
    void *definition, *stub;
    char name[SYMBOL_NAME_BYTES];
};

struct search {
    uint64_t pending, referrer;
    struct table found;
};

/* MKL's libmkl_rt has both of these, and so has each of its interface libraries. */
static bool defines_aliases(const struct image *image)
{
    return image_define(image, &(struct reference){.name = "DGEMM"}).address ||
           image_define(image, &(struct reference){.name = "dgemm"}).address;
}

static void find_pending(const struct object_list *object_list, void *pending)
{
    uint64_t newest = 0;
    for (const struct member *member = object_list->first; member < object_list->end; member++) {
        has_definer |= member->arrival > searched_for_definer && defines_aliases(&member->image);
        newest = max_u64(newest, member->arrival);
    }
    searched_for_definer = newest;
    *(uint64_t *)pending = has_definer && newest > searched_for_references ? newest : 0;
}

uint64_t aliases_pending(void)
{
    uint64_t pending = 0;
    object_list_glance(find_pending, &pending);
    return pending;
}

static bool collect(const struct reference *reference, void *argument)
{
    struct search *search = argument;
    struct symbol symbol;
    if (!reference->slot || !symbol_from_name(reference->name, &symbol) || !symbol.is_alias)
        return false;
    struct alias_reference *row = table_add(&search->found);
    if (row) {
        *row = (struct alias_reference){search->referrer, reference->slot,
                                        .is_call = reference->may_wait};
        (void)snprintf(row->name, sizeof row->name, "%s", reference->name);
    }
    return row == NULL;
}

static void collect_all(const struct object_list *object_list, void *argument)
{
    struct search *search = argument;
    for (const struct member *member = object_list->first; member < object_list->end; member++) {
        search->referrer = member->arrival;
        if (member->arrival > searched_for_references && member->arrival <= search->pending)
            image_any_reference(&member->image, NULL, collect, search);
    }
    searched_for_references = max_u64(searched_for_references, search->pending);
}

/* A slot that holds anything else is the program's own variable, or was bound otherwise. */
static void store_stub(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    const struct alias_reference *reference = argument;
    const struct member *referrer = object_list_find(reference->referrer);
    if (!referrer)
        return;
    const bool is_unbound = reference->is_call && image_holds(&referrer->image, *reference->slot);
    if (is_unbound || *reference->slot == reference->definition)
        image_rebind(&referrer->image, reference->slot, reference->stub);
}

void aliases_rebind(uint64_t pending)
{
    if (!pending)
        return;
    struct alias_reference first[USUAL_REFERENCES];
    struct search search = {pending, .found = TABLE_IN(first)};
    object_list_glance(collect_all, &search);
    struct alias_reference *rows = search.found.rows;
    for (size_t i = 0; i < search.found.count; i++) {
        rows[i].definition = scope_find_called(rows[i].slot, rows[i].name).address;
        rows[i].stub = alias_stub(rows[i].name, rows[i].definition);
        if (rows[i].stub)
            object_list_glance(store_stub, &rows[i]);
    }
    if (search.found.is_mapped)
        pages_unmap(rows, search.found.capacity * sizeof *rows);
}

void *alias_stub(const char *name, void *definition)
{
    struct symbol symbol;
    return definition && symbol_from_name(name, &symbol) && symbol.is_alias &&
                   provider_has_routine(&symbol, (struct definition){.address = definition})
               ? stub_for(name, definition)
               : NULL;
}
