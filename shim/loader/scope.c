#include "shim/loader/image.h"

#include "shim/loader/internal.h"

#include <dlfcn.h>

enum { USUAL_BONDS = 64 };

#define ALWAYS UINT64_MAX

struct hit {
    struct image_symbol symbol;
    struct member *provider; /* NULL if there is none. Valid only within a callback */
    bool came_at_start;
};

/* A reference that the loader would have bound by now. */
struct bond {
    uint64_t referrer, provider; /* their arrivals */
    const char *name;
    struct image_symbol symbol;
    bool is_held;
    void *handle; /* that keeps the provider loaded, or NULL */
};

static struct bond first_bonds[USUAL_BONDS];
static struct table bonds = TABLE_IN(first_bonds);

static struct member *ourselves(void)
{
    return object_list_at(&bonds);
}

struct search {
    const struct object_list *object_list;
    struct reference reference;
    const struct member *ours;
    const struct member *after; /* only objects that were loaded after this count; may be NULL */
};

static struct hit look_in(const struct search *search, struct member *member)
{
    if (member == search->ours || (search->after && member <= search->after))
        return (struct hit){0};
    const struct image_symbol symbol = image_define(&member->image, &search->reference);
    return (struct hit){symbol, symbol.address ? member : NULL, member->came_at_start};
}

static struct hit look_locally(const struct search *search, struct member *root)
{
    struct hit hit = {0};
    for (struct member *member = object_list_walk(root); member && !hit.provider;
         member = member->next)
        hit = look_in(search, member);
    return hit;
}

static bool joined_before(const struct member *a, const struct member *b)
{
    return a->global_since != b->global_since ? a->global_since < b->global_since
                                              : a->global_place < b->global_place;
}

/* In the global scope as it stood at `time`. */
static struct hit look_globally(const struct search *search, uint64_t time)
{
    struct hit best = {0};
    for (struct member *member = search->object_list->first; member < search->object_list->end;
         member++) {
        if (!member->global_since || member->global_since > time ||
            (best.provider && joined_before(best.provider, member)))
            continue;
        const struct hit hit = look_in(search, member);
        best = hit.provider ? hit : best;
    }
    return best;
}

static bool is_bound_late(const struct member *referrer, const struct reference *reference)
{
    return reference->may_wait && !object_list_binds_now(referrer->flags);
}

/* The global scope, then that of the dlopen() that brought it in, then those of later ones. */
static struct hit look_for(const struct search *search, struct member *referrer)
{
    struct member *root = object_list_find(referrer->root);
    root = root ? root : referrer;
    struct hit hit = {0};
    if (referrer->flags & RTLD_DEEPBIND)
        hit = look_locally(search, root);
    if (!hit.provider)
        hit = look_globally(search,
                            is_bound_late(referrer, &search->reference) ? ALWAYS : referrer->root);
    if (!hit.provider && !referrer->came_at_start)
        hit = look_locally(search, root);
    for (root = referrer + 1; !hit.provider && root < search->object_list->end; root++)
        if (root->root == root->arrival && !referrer->came_at_start &&
            object_list_needs(root, referrer))
            hit = look_locally(search, root);
    return hit;
}

static struct hit recall(const struct member *referrer, const char *name)
{
    const struct bond *rows = bonds.rows;
    for (size_t i = 0; i < bonds.count; i++) {
        if (rows[i].referrer != referrer->arrival || strcmp(rows[i].name, name) != 0)
            continue;
        struct member *provider = object_list_find(rows[i].provider);
        if (provider)
            return (struct hit){rows[i].symbol, provider, provider->came_at_start};
    }
    return (struct hit){0};
}

/* The search's name has to outlive the referrer. */
static struct hit bind_reference(const struct search *search, struct member *referrer)
{
    struct hit hit = recall(referrer, search->reference.name);
    if (hit.provider)
        return hit;
    hit = look_for(search, referrer);
    struct bond *bond = hit.provider && !hit.came_at_start ? table_add(&bonds) : NULL;
    if (bond)
        *bond = (struct bond){referrer->arrival, hit.provider->arrival, search->reference.name,
                              .symbol = hit.symbol};
    return hit;
}

/* Callers differ only if the first definition has a version, which some of them may refuse. */
static enum audience audience_of(struct search search, const struct hit *hit)
{
    const char *name = search.reference.name;
    search.reference = (struct reference){.name = name};
    if (!hit->came_at_start || look_globally(&search, 1).symbol.address != hit->symbol.address)
        return AUDIENCE_CALLER;
    if (!hit->symbol.version)
        return AUDIENCE_EVERYONE;
    for (const struct member *member = search.object_list->first; member < search.object_list->end;
         member++) {
        search.reference = image_reference(&member->image, name);
        if (search.reference.is_relocation &&
            look_globally(&search, 1).symbol.address != hit->symbol.address)
            return AUDIENCE_CALLER;
    }
    return search.object_list->is_loading ? AUDIENCE_CALLER : AUDIENCE_PRESENT;
}

struct query {
    const void *library;
    const char *name;
    const char *version;
    struct hit hit;
    enum audience audience;
    bool is_so;
};

/* Only the loader knows how to call the function that chooses an indirect one. */
static struct definition definition_of(const struct hit *hit)
{
    const struct image_symbol *symbol = &hit->symbol;
    struct definition definition = {symbol->address, symbol->version, hit->came_at_start};
    struct object object;
    if (symbol->is_indirect && loader_object_at(symbol->address, &object))
        definition.address = loader_find_in(loader_pin(object.path), symbol->name, symbol->version);
    return definition;
}

static struct definition ask(object_list_callback *callback, struct query query)
{
    object_list_ask(callback, &query);
    return definition_of(&query.hit);
}

/* It reads the loader's own list, since the list may have had no memory to hold all of it. */
static int take_any_definition(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct query *query = argument;
    const struct image image = image_of(info);
    if (query->is_so)
        query->hit = (struct hit){
            .symbol = image_define(
                &image, &(struct reference){.name = query->name, .version = query->version})};
    query->is_so |= image_holds(&image, &bonds);
    return query->hit.symbol.address != NULL;
}

static void resolve(const struct object_list *object_list, void *argument)
{
    struct query *query = argument;
    struct member *caller = object_list_at(query->library);
    struct search search = {object_list, {.name = query->name}, ourselves(), ourselves()};
    if (caller) {
        search.reference = image_reference(&caller->image, query->name);
        query->hit = bind_reference(&search, caller);
    }
    /* The caller is generated code, or made a tail call, or was handed a pointer. */
    if (!query->hit.provider)
        query->hit = look_globally(&search, ALWAYS);
    query->version = search.reference.version;
    if (query->hit.provider)
        query->audience = audience_of(search, &query->hit);
    else
        loader_walk(take_any_definition, query);
}

/* What no later library can change. Working out scopes may wait for another thread's dlopen(). */
static void resolve_if_settled(const struct object_list *object_list, void *argument)
{
    struct query *query = argument;
    const struct member *caller = object_list_at(query->library);
    if (!caller || !caller->root)
        return;
    const struct search search = {object_list, image_reference(&caller->image, query->name),
                                  ourselves(), ourselves()};
    query->hit = recall(caller, query->name);
    if (!query->hit.provider && !(caller->flags & RTLD_DEEPBIND))
        query->hit = look_globally(&search, 1);
    if (query->hit.provider)
        query->audience = audience_of(search, &query->hit);
}

struct definition scope_resolve(const char *name, const void *caller, enum audience *audience)
{
    struct query query = {caller, name, .audience = AUDIENCE_CALLER};
    object_list_glance(resolve_if_settled, &query);
    if (!query.hit.provider)
        object_list_ask(resolve, &query);
    *audience = query.audience;
    return definition_of(&query.hit);
}

static void find_called(const struct object_list *object_list, void *argument)
{
    struct query *query = argument;
    struct member *library = object_list_at(query->library);
    if (!library)
        return;
    const struct search search = {object_list, image_reference(&library->image, query->name),
                                  ourselves(), NULL};
    if (!search.reference.is_relocation)
        return;
    query->hit = look_for(&search, library);
    const struct hit bound = recall(library, query->name);
    if (bound.provider && !query->hit.came_at_start)
        query->hit = bound;
}

struct definition scope_find_called(const void *library, const char *name)
{
    return ask(find_called, (struct query){library, .name = name});
}

static void find_with(struct hit (*look)(const struct search *, struct member *),
                      const struct object_list *object_list, struct query *query)
{
    struct member *library = object_list_at(query->library);
    struct search search = {
        object_list, {query->name, .version = query->version}, ourselves(), NULL};
    if (library)
        query->hit = look(&search, library);
    search.reference.version = NULL;
    if (library && !query->hit.provider && query->version)
        query->hit = look(&search, library);
}

static void find_near(const struct object_list *object_list, void *query)
{
    find_with(look_locally, object_list, query);
}

struct definition scope_find_near(struct definition near, const char *name)
{
    return ask(find_near, (struct query){near.address, name, .version = near.version});
}

static void find_beside(const struct object_list *object_list, void *query)
{
    find_with(look_in, object_list, query);
}

struct definition scope_find_beside(struct definition near, const char *name)
{
    return ask(find_beside, (struct query){near.address, name, .version = near.version});
}

static void find_wrapped(const struct object_list *object_list, void *argument)
{
    struct query *query = argument;
    const struct member *wrapper = object_list_at(query->library);
    if (!wrapper || !wrapper->came_at_start || object_list_needs(object_list->first, wrapper) ||
        !(image_reference(&wrapper->image, "dlsym").is_relocation ||
          image_reference(&wrapper->image, "dlvsym").is_relocation))
        return;
    query->hit = look_globally(
        &(struct search){object_list, {.name = query->name}, ourselves(), wrapper}, ALWAYS);
}

struct definition scope_find_wrapped(const void *wrapper, const char *name)
{
    return ask(find_wrapped, (struct query){wrapper, .name = name});
}

struct probe {
    const char *name;
    const void *caller;
    bool is_next;
    bool is_found; /* or would not have led to us */
};

static void probe_start_objects(const struct object_list *object_list, void *argument)
{
    struct probe *probe = argument;
    const struct member *caller = probe->is_next ? object_list_at(probe->caller) : NULL;
    const struct search search = {object_list, {.name = probe->name}, ourselves(), caller};
    probe->is_found =
        (probe->is_next && (!caller || caller > search.ours)) || look_globally(&search, 1).provider;
}

static void probe_later_objects(const struct object_list *object_list, void *argument)
{
    struct probe *probe = argument;
    struct member *caller = object_list_at(probe->caller);
    const struct search search = {
        object_list, {.name = probe->name}, ourselves(), probe->is_next ? caller : NULL};
    probe->is_found =
        look_globally(&search, ALWAYS).provider || (caller && look_for(&search, caller).provider);
}

bool scope_finds_only_ours(const void *handle, const char *name, const void *caller)
{
    struct probe probe = {name, caller, .is_next = handle == RTLD_NEXT};
    object_list_glance(probe_start_objects, &probe);
    if (!probe.is_found)
        object_list_ask(probe_later_objects, &probe);
    return !probe.is_found;
}

/* A reference has a version only if the object was linked with a library that defines it. */
bool scope_may_clear(const struct reference *reference)
{
    return reference->is_weak && reference->is_import && !reference->version &&
           !reference->may_wait && reference->slot && is_our_code(*reference->slot) &&
           strcmp(reference->name, "__gmon_start__") != 0;
}

struct clearing {
    uint64_t arrival;
    struct member *referrer;
    struct search search;
};

static bool clear_if_only_ours(const struct reference *reference, void *argument)
{
    struct clearing *clearing = argument;
    clearing->search.reference = *reference;
    if (scope_may_clear(reference) && !look_for(&clearing->search, clearing->referrer).provider)
        image_rebind(&clearing->referrer->image, reference->slot, NULL);
    return false;
}

static void clear_references(const struct object_list *object_list, void *argument)
{
    struct clearing *clearing = argument;
    clearing->referrer = object_list_find(clearing->arrival);
    clearing->search = (struct search){object_list, .ours = ourselves()};
    if (clearing->referrer && clearing->search.ours)
        image_any_reference(&clearing->referrer->image, NULL, clear_if_only_ours, clearing);
}

void scope_clear_weak_references(uint64_t arrival)
{
    object_list_ask(clear_references, &(struct clearing){.arrival = arrival});
}

static void test_definition(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    struct query *query = argument;
    const struct member *library = object_list_at(query->library);
    query->is_so =
        library && image_define(&library->image, &(struct reference){.name = query->name}).address;
}

bool scope_defines(const void *library, const char *name)
{
    struct query query = {library, .name = name};
    object_list_glance(test_definition, &query);
    return query.is_so;
}

static void test_reference(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    struct query *query = argument;
    const struct member *library = object_list_at(query->library);
    query->is_so = library && image_reference(&library->image, query->name).is_relocation;
}

bool scope_refers_to(const void *library, const char *name)
{
    struct query query = {library, .name = name};
    object_list_glance(test_reference, &query);
    return query.is_so;
}

static void test_text(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    struct query *query = argument;
    const struct member *library = object_list_at(query->library);
    query->is_so = library && image_has_text(&library->image, query->name);
}

bool scope_has_text(const void *library, const char *text)
{
    struct query query = {library, .name = text};
    object_list_glance(test_text, &query);
    return query.is_so;
}

struct closing {
    const void *library;
    bool (*is_routine)(const char *name);
    bool has_work;
    struct search search;
    struct member *referrer;
    struct bond held; /* one whose provider needs a handle */
    struct kept_name provider;
};

static bool names_routine(const struct reference *reference, void *argument)
{
    const struct closing *closing = argument;
    return closing->is_routine(reference->name);
}

static void look_for_work(const struct object_list *object_list, void *argument)
{
    struct closing *closing = argument;
    closing->search.ours = ourselves();
    closing->has_work = bonds.count > 0;
    for (struct member *member = object_list->first; member < object_list->end; member++) {
        if (member->came_at_start || member->is_examined || !closing->search.ours)
            continue;
        member->is_examined = !image_any_reference(&member->image, &closing->search.ours->image,
                                                   names_routine, closing);
        closing->has_work |= !member->is_examined;
    }
}

static bool bind_if_due(const struct reference *reference, void *argument)
{
    struct closing *closing = argument;
    closing->search.reference = *reference;
    if (names_routine(reference, closing) && !is_bound_late(closing->referrer, reference))
        bind_reference(&closing->search, closing->referrer);
    return false;
}

static void bind_all_due(const struct object_list *object_list, void *argument)
{
    struct closing *closing = argument;
    closing->search = (struct search){object_list, .ours = ourselves(), .after = ourselves()};
    for (struct member *member = object_list->first; member < object_list->end; member++) {
        closing->referrer = member;
        if (!member->came_at_start && !member->is_examined && closing->search.ours)
            image_any_reference(&member->image, &closing->search.ours->image, bind_if_due, closing);
        member->is_examined = true;
    }
}

/* A provider that its referrer needs stays anyway. One that needs its referrer would never go. */
static void find_bond_to_hold(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    struct closing *closing = argument;
    struct member *closed = object_list_at(closing->library);
    struct bond *rows = bonds.rows;
    closing->has_work = false;
    for (size_t i = 0; closed && i < bonds.count && !closing->has_work; i++) {
        struct member *referrer = object_list_find(rows[i].referrer);
        struct member *provider = object_list_find(rows[i].provider);
        if (rows[i].is_held || !referrer || !provider || !object_list_needs(closed, provider))
            continue;
        rows[i].is_held = true;
        closing->held = rows[i];
        closing->has_work = !object_list_needs(referrer, provider) &&
                            !object_list_needs(provider, referrer) &&
                            loader_keep_name(&closing->provider, provider->image.path);
    }
}

/* Clears the handle in `argument` if its bond is still there to take it. */
static void store_handle(void *argument)
{
    struct bond *held = argument;
    struct bond *rows = bonds.rows;
    for (size_t i = 0; i < bonds.count && held->handle; i++) {
        if (rows[i].referrer == held->referrer && rows[i].name == held->name && !rows[i].handle) {
            rows[i].handle = held->handle;
            held->handle = NULL;
        }
    }
}

void scope_before_close(void *handle, bool (*is_routine)(const char *name))
{
    struct closing closing = {.is_routine = is_routine};
    object_list_glance(look_for_work, &closing);
    if (!closing.has_work)
        return;
    closing.library = loader_address_of(handle);
    object_list_ask(bind_all_due, &closing);
    for (object_list_ask(find_bond_to_hold, &closing); closing.has_work;
         object_list_ask(find_bond_to_hold, &closing)) {
        closing.held.handle = loader_pin(closing.provider.text);
        loader_keep_name(&closing.provider, NULL);
        loader_exclusively(store_handle, &closing.held);
        if (closing.held.handle)
            loader_close(closing.held.handle);
    }
}

/* Drops the bonds of objects that have gone, up to the first that has a handle to close. */
static void drop_bonds(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    void **handle = argument;
    struct bond *rows = bonds.rows;
    *handle = NULL;
    for (size_t i = bonds.count; i-- > 0 && !*handle;) {
        if (object_list_find(rows[i].referrer))
            continue;
        *handle = rows[i].handle;
        table_remove(&bonds, &rows[i]);
    }
}

void scope_after_close(void)
{
    void *handle = NULL;
    for (object_list_glance(drop_bonds, &handle); handle; object_list_glance(drop_bonds, &handle))
        loader_close(handle);
}
