#include "shim/loader/image.h"

#include "shim/loader/internal.h"

#include <gnu/lib-names.h>
#include <stdatomic.h>
#include <string.h>

enum { NAMESAKES_MOST = 128 };

/* Rows are only added. One for a library that came later has just a name, since that may go. */
static struct {
    struct image_symbol symbol;
    void *in_glibc;
    struct tls_place tls, our_tls; /* the second is what the loader makes of our function */
} namesakes[NAMESAKES_MOST];
static atomic_size_t namesake_count;

/*
 * Whoever defines one of our other functions, such as mmap(), means to replace glibc's. Or else our
 * wrapper is a jump, which suits any arguments (shim/entry/timeouts.c).
 */
static bool may_be_chance(const char *name)
{
    static const char names[][sizeof "vmsplice"] = {
        "capset", "clone",   "creat",    "daemon", "fork",   "forkpty", "fseek",  "ioctl",
        "lseek",  "open",    "prctl",    "pread",  "ptrace", "pwrite",  "read",   "setns",
        "shmat",  "unshare", "vmsplice", "wait3",  "wait4",  "waitid",  "waitpid"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(name, names[i], sizeof *names) == 0)
            return true;
    return false;
}

/* A wrapper is preloaded, or else looks up the function behind it by name. */
static bool is_wrapper(const struct object_list *object_list, const struct member *member,
                       const char *name)
{
    return !object_list_needs(object_list->first, member) ||
           ((image_reference(&member->image, "dlsym").is_relocation ||
             image_reference(&member->image, "dlvsym").is_relocation) &&
            image_quotes(&member->image, name));
}

static bool is_tls(const struct image_symbol *symbol)
{
    return symbol->entry && ELF64_ST_TYPE(symbol->entry->st_info) == STT_TLS;
}

static struct tls_place tls_place_of(const struct member *member, const struct image_symbol *symbol)
{
    const uintptr_t value = symbol->entry->st_value;
    return (struct tls_place){member->image.tls_module, value, member->image.tls_offset + value};
}

static bool is_namesake(const struct object_list *object_list, const struct member *member,
                        const struct image_symbol *symbol)
{
    const unsigned type = ELF64_ST_TYPE(symbol->entry->st_info);
    return type == STT_OBJECT || type == STT_TLS ||
           (type == STT_FUNC && may_be_chance(symbol->name) && !is_part_of_glibc(member) &&
            !is_wrapper(object_list, member, symbol->name));
}

/* What the loader would find among the objects that came with the program. */
static struct image_symbol first_definition(const struct object_list *object_list,
                                            const struct reference *reference, bool skips_ours)
{
    struct image_symbol symbol = {0};
    for (const struct member *member = object_list->first;
         member < object_list->end && member->came_at_start && !symbol.address; member++)
        if (!(skips_ours && image_holds(&member->image, namesakes)) &&
            !(member == object_list->first && reference->relocation && image_is_copy(reference)))
            symbol = image_define(&member->image, reference);
    return symbol;
}

struct search {
    const struct object_list *object_list;
    const struct member *ours, *part; /* of glibc, or a library that came later */
};

/* One that comes after glibc is still reached by references to a version of its own. */
static void find_namesakes_of(const struct image_symbol *ours, void *argument)
{
    const struct search *search = argument;
    const struct object_list *object_list = search->object_list;
    const struct reference name = {.name = ours->name};
    bool is_first = true;
    for (const struct member *member = search->ours + 1;
         member < object_list->end && member->came_at_start; member++) {
        const struct image_symbol symbol = image_define(&member->image, &name);
        if (!symbol.address)
            continue;
        if ((is_first || symbol.version) && namesake_count < NAMESAKES_MOST &&
            is_namesake(object_list, member, &symbol)) {
            const struct tls_place tls = tls_place_of(member, &symbol);
            namesakes[namesake_count].symbol = symbol;
            namesakes[namesake_count].tls = tls;
            namesakes[namesake_count].our_tls = tls_place_of(search->ours, ours);
            namesakes[namesake_count].in_glibc =
                is_first ? image_define(&search->part->image, &name).address : NULL;
            namesake_count++;
            if (!symbol.version && is_tls(&symbol)) /* for dlsym(), and what is bound later */
                image_redefine_as_tls(&search->ours->image, ours, tls.tls_offset);
            else if (!symbol.version)
                image_redefine(&search->ours->image, ours, symbol.address);
        }
        is_first = false;
    }
}

/* Most of a job's small tools have none, and are spared the search. */
static bool has_libraries(const struct search *search)
{
    for (const struct member *member = search->ours + 1;
         member < search->object_list->end && member->came_at_start; member++) {
        const char *name = image_name(&member->image);
        if (!is_part_of_glibc(member) && !(name && strcmp(name, LD_SO) == 0))
            return true;
    }
    return false;
}

static void find_namesakes(const struct object_list *object_list)
{
    struct search search = {object_list, object_list_at(namesakes), NULL};
    if (!search.ours || !has_libraries(&search))
        return;
    for (search.part = object_list->first; search.part < object_list->end; search.part++)
        if (is_part_of_glibc(search.part))
            image_each_shared_definition(&search.ours->image, &search.part->image,
                                         find_namesakes_of, &search);
}

bool reference_leads_to_us(const struct reference *reference, const struct object_list *object_list)
{
    return reference->slot &&
           (is_our_code(*reference->slot) ||
            (reference->may_wait &&
             is_our_code(first_definition(object_list, reference, false).address)));
}

struct restoration {
    const struct object_list *object_list;
    const struct image *referrer;
};

/* glibc comes before a later library, so only a version of its own leads to that one's symbol. */
static struct image_symbol later_definition(const struct object_list *object_list,
                                            const struct reference *reference)
{
    if (!reference->version || first_definition(object_list, reference, true).address)
        return (struct image_symbol){0};
    for (const struct member *member = object_list->first; member < object_list->end; member++) {
        const struct image_symbol symbol = image_define(&member->image, reference);
        if (symbol.version)
            return symbol;
    }
    return (struct image_symbol){0};
}

static bool restore_reference(const struct reference *reference, void *argument)
{
    const struct restoration *restoration = argument;
    const struct object_list *object_list = restoration->object_list;
    for (size_t i = 0; i < namesake_count; i++) {
        if (strcmp(namesakes[i].symbol.name, reference->name) != 0)
            continue;
        void *const address = namesakes[i].symbol.address;
        const struct image_symbol symbol = address ? first_definition(object_list, reference, true)
                                                   : later_definition(object_list, reference);
        if (!symbol.address || (address ? symbol.address != address : is_tls(&symbol)))
            continue;
        if (is_tls(&symbol))
            image_relocate_tls(restoration->referrer, reference, namesakes[i].our_tls,
                               namesakes[i].tls);
        else if (reference->version && reference_leads_to_us(reference, object_list))
            image_rebind(restoration->referrer, reference->slot, symbol.address);
        else
            image_relocate(restoration->referrer, reference, &symbol, is_our_code);
    }
    return false;
}

static void restore_references(const struct image *image, const struct object_list *object_list)
{
    if (namesake_count > 0)
        image_any_reference(image, NULL, restore_reference,
                            &(struct restoration){object_list, image});
}

static bool is_glibcs(const struct object_list *object_list, const char *name)
{
    for (const struct member *part = object_list->first; part < object_list->end; part++)
        if (is_part_of_glibc(part) &&
            image_define(&part->image, &(struct reference){.name = name}).address)
            return true;
    return false;
}

/* The libraries that need the new one come before it in the list, and so are done again. */
static void add_later_namesake(const struct image_symbol *ours, void *argument)
{
    const struct search *search = argument;
    const struct image_symbol symbol =
        image_define(&search->part->image, &(struct reference){.name = ours->name});
    if (ours->version || !symbol.version ||
        strncmp(symbol.version, "GLIBC_", strlen("GLIBC_")) == 0 ||
        !is_glibcs(search->object_list, ours->name))
        return;
    for (size_t i = 0; i < namesake_count; i++)
        if (namesakes[i].symbol.name == ours->name)
            return;
    if (namesake_count == NAMESAKES_MOST)
        return;
    namesakes[namesake_count].symbol.name = ours->name;
    namesake_count++;
    for (const struct member *member = search->part - 1; !member->came_at_start; member--)
        restore_references(&member->image, search->object_list);
}

void namesakes_restore(const struct member *member, const struct object_list *object_list)
{
    static bool has_searched;
    if (!has_searched)
        find_namesakes(object_list);
    has_searched = true;
    if (!member->came_at_start && image_has_versions(&member->image)) {
        struct search search = {object_list, object_list_at(namesakes), member};
        if (search.ours)
            image_each_shared_definition(&search.ours->image, &member->image, add_later_namesake,
                                         &search);
    }
    restore_references(&member->image, object_list);
}

/* NULL unless only we and glibc have the name, of those that came with the program. */
static const char *sole_version(const char *name, const void *argument)
{
    const struct object_list *object_list = argument;
    const char *sole = NULL;
    for (const struct member *member = object_list->first;
         member < object_list->end && member->came_at_start; member++) {
        if (image_holds(&member->image, namesakes) ||
            !image_define(&member->image, &(struct reference){.name = name}).address)
            continue;
        const char *version = image_only_version(&member->image, name);
        if (!version || !is_part_of_glibc(member) || (sole && strcmp(sole, version) != 0))
            return NULL;
        sole = version;
    }
    return sole;
}

void namesakes_expect_later(const struct object_list *object_list)
{
    const struct image ours = image_of_ourselves();
    image_give_versions(&ours, sole_version, object_list);
}

struct mistake {
    const struct object_list *object_list;
    const struct member *member;
    const char *name;
};

static void note_if_mistaken(const struct image_symbol *ours, void *argument)
{
    struct mistake *mistake = argument;
    const struct reference name = {.name = ours->name};
    const struct image_symbol theirs = image_define(&mistake->member->image, &name);
    const struct reference reference = {ours->name, .version = theirs.version};
    if (!ours->version && theirs.version && is_tls(&theirs) &&
        !first_definition(mistake->object_list, &reference, true).address)
        mistake->name = theirs.name;
}

const char *namesakes_find_mistaken(const struct member *member,
                                    const struct object_list *object_list)
{
    struct mistake mistake = {object_list, member, NULL};
    const struct image ours = image_of_ourselves();
    if (image_has_versions(&member->image))
        image_each_shared_definition(&ours, &member->image, note_if_mistaken, &mistake);
    return mistake.name;
}

void *namesakes_pass_over(const char *name, void *otherwise)
{
    for (size_t i = 0; i < namesake_count; i++)
        if (namesakes[i].in_glibc && strcmp(namesakes[i].symbol.name, name) == 0)
            return namesakes[i].in_glibc;
    return otherwise;
}

void *namesakes_find_versioned(const char *name)
{
    for (size_t i = 0; i < namesake_count; i++)
        if (namesakes[i].in_glibc && namesakes[i].symbol.version &&
            strcmp(namesakes[i].symbol.name, name) == 0)
            return is_tls(&namesakes[i].symbol)
                       ? (void *)(image_thread_pointer() + namesakes[i].tls.tls_offset)
                       : namesakes[i].symbol.address;
    return NULL;
}
