#include "shim/loader/image.h"

#include "shim/loader/internal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum { USUAL_MEMBERS = 128, USUAL_ALIASES = 16, USUAL_OPENINGS = 2 };

/* A name that only the loader could match to an object, such as that of a symbolic link. */
struct alias {
    uint64_t hash;
    uint64_t arrival; /* 0 if the loader knows none */
};

/* A dlopen() whose outcome we have not seen. We reach the real one by a tail call. */
struct opening {
    pthread_t thread;
    uint64_t time;
    int flags;
    char path[PATH_MAX];
};

static struct member first_members[USUAL_MEMBERS];
static struct alias first_aliases[USUAL_ALIASES];
static struct opening first_openings[USUAL_OPENINGS];
static struct table members = TABLE_IN(first_members);
static struct table aliases = TABLE_IN(first_aliases);
static struct table openings = TABLE_IN(first_openings);
static uint64_t present_time;
static bool lost_an_opening;
static _Thread_local bool is_inside_opening;

static struct member *first_member(void)
{
    return members.rows;
}

static struct member *end_of_members(void)
{
    return first_member() + members.count;
}

struct member *object_list_at(const void *address)
{
    for (struct member *member = first_member(); member < end_of_members(); member++)
        if (image_holds(&member->image, address))
            return member;
    return NULL;
}

struct member *object_list_find(uint64_t arrival)
{
    for (struct member *member = first_member(); member < end_of_members(); member++)
        if (member->arrival == arrival)
            return member;
    return NULL;
}

/* FNV-1a */
static uint64_t hash_of(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

static const char *file_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct roll_call {
    size_t known; /* members from the last one */
    size_t next;  /* the first of them that has not answered */
    size_t at_start;
    bool some_left;
};

/* The loader keeps its objects in order, and adds new ones at the end. */
static int count_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct roll_call *roll = argument;
    for (size_t i = roll->next; i < roll->known; i++) {
        struct member *known = &first_member()[i];
        if (known->image.segments != info->dlpi_phdr ||
            (roll->some_left && known->path_hash != hash_of(info->dlpi_name)))
            continue;
        if (roll->some_left)
            known->image = image_of(info);
        first_member()[members.count++] = *known;
        roll->next = i + 1;
        return 0;
    }
    roll->next = roll->known;
    struct member *member = table_add(&members);
    if (!member)
        return 1;
    const struct image image = image_of(info);
    const char *name = image_name(&image);
    const uint64_t arrival = ++present_time;
    *member = (struct member){.image = image,
                              .arrival = arrival,
                              .came_at_start = arrival <= roll->at_start,
                              .is_filter = image_next_filtee(&image, &(size_t){0}) != NULL,
                              .path_hash = hash_of(image.path),
                              .file_hash = hash_of(file_of(image.path)),
                              .name_hash = name ? hash_of(name) : 0};
    if (member->came_at_start) {
        member->global_since = 1;
        member->global_place = member->arrival;
    }
    return 0;
}

static int take_departures(struct dl_phdr_info *info, size_t size, void *departures)
{
    (void)size;
    *(uint64_t *)departures = info->dlpi_subs;
    return 1;
}

static void call_roll(size_t at_start)
{
    static uint64_t departures;
    const uint64_t earlier = departures;
    loader_walk(take_departures, &departures);
    struct roll_call roll = {members.count, 0, at_start, departures != earlier};
    members.count = 0;
    loader_walk(count_object, &roll);
}

static void drop_dead_aliases(void)
{
    struct alias *rows = aliases.rows;
    for (size_t i = aliases.count; i-- > 0;)
        if (!object_list_find(rows[i].arrival))
            table_remove(&aliases, &rows[i]);
}

/* False if only the loader can tell. Otherwise `found` is the object of that name, or NULL. */
static bool match_name(const char *name, struct member **found)
{
    /* The loader has expanded $ORIGIN and the like in the paths that it keeps. */
    const uint64_t hash = hash_of(strchr(name, '$') ? file_of(name) : name);
    size_t files = 0;
    for (struct member *member = first_member(); member < end_of_members(); member++) {
        const bool is_certain = member->name_hash == hash || member->path_hash == hash;
        if (is_certain || member->file_hash == hash) {
            *found = member;
            if (++files == 1 && is_certain)
                return true;
        }
    }
    if (files == 1)
        return true;
    const struct alias *rows = aliases.rows;
    for (size_t i = aliases.count; i-- > 0;) {
        if (rows[i].hash == hash_of(name)) {
            *found = object_list_find(rows[i].arrival);
            return true;
        }
    }
    *found = NULL;
    return false;
}

/* Puts what a filter stands for in front of it. False if all of that is in the walk already. */
static bool insert_filtee(struct member **link, bool only_rootless)
{
    struct member *filter = *link;
    size_t place = 0;
    for (const char *name;
         filter->is_filter && (name = image_next_filtee(&filter->image, &place));) {
        struct member *filtee = NULL;
        match_name(name, &filtee);
        if (!filtee || filtee->walk == filter->walk || (only_rootless && filtee->root))
            continue;
        filtee->walk = filter->walk;
        filtee->next = filter;
        *link = filtee;
        return true;
    }
    return false;
}

static struct member *walk_from(struct member *root, bool only_rootless)
{
    static uint64_t walks;
    struct member *first = root;
    struct member *last = root;
    root->walk = ++walks;
    root->next = NULL;
    for (struct member **link = &first; *link; link = &(*link)->next) {
        while (insert_filtee(link, only_rootless))
            ;
        size_t place = 0;
        for (const char *name; (name = image_next_dependency(&(*link)->image, &place));) {
            struct member *needed = NULL;
            match_name(name, &needed);
            if (!needed || needed->walk == walks || (only_rootless && needed->root))
                continue;
            needed->walk = walks;
            needed->next = NULL;
            last = last->next = needed;
        }
    }
    return first;
}

struct member *object_list_walk(struct member *root)
{
    return walk_from(root, false);
}

bool object_list_needs(struct member *root, const struct member *member)
{
    return object_list_walk(root)->walk == member->walk;
}

struct inquiry {
    object_list_callback *callback;
    void *argument;
    bool needs_scopes;
    size_t at_start;
    bool is_answered;
    struct kept_name unknown;   /* a name to ask the loader about before the next try */
    const void *unknown_is_for; /* an address in the object that it gave, or NULL */
    bool gives_up_on_names;
};

/* False if the loader has to be asked first. */
static bool identify(struct inquiry *inquiry, const char *name, struct member **found)
{
    if (match_name(name, found) || inquiry->gives_up_on_names)
        return true;
    inquiry->gives_up_on_names = !loader_keep_name(&inquiry->unknown, name);
    return inquiry->gives_up_on_names;
}

static bool has_all_dependencies(const struct member *member)
{
    struct member *needed = NULL;
    for (; member < end_of_members(); member++) {
        size_t place = 0;
        for (const char *name; (name = image_next_dependency(&member->image, &place));)
            if (!member->root && !match_name(name, &needed))
                return false;
    }
    return true;
}

/* This thread's last dlopen() has loaded all that it will. Another's may not have begun. */
static bool conclude_openings(struct inquiry *inquiry)
{
    struct opening *rows = openings.rows;
    for (size_t i = openings.count; i-- > 0;) {
        const struct opening *opening = &rows[i];
        const bool is_own = pthread_equal(opening->thread, pthread_self()) && !is_inside_opening;
        struct member *opened = NULL;
        if (!is_own || !(opening->flags & RTLD_GLOBAL))
            match_name(opening->path, &opened);
        else if (!identify(inquiry, opening->path, &opened))
            return false;
        if (opened && opened->arrival > opening->time && !opened->flags)
            opened->flags = opening->flags;
        if (opened && (opening->flags & RTLD_GLOBAL) && !opened->global_since && !opened->promotion)
            opened->promotion = opening->time;
        if (is_own || (opened && has_all_dependencies(opened)))
            table_remove(&openings, &rows[i]);
    }
    return true;
}

static bool identify_dependencies(struct inquiry *inquiry)
{
    struct member *needed = NULL;
    for (const struct member *member = first_member(); member < end_of_members(); member++) {
        size_t place = 0;
        for (const char *name;
             !member->root && (name = image_next_dependency(&member->image, &place));)
            if (!identify(inquiry, name, &needed))
                return false;
    }
    return true;
}

/* An object that no earlier one needs was opened by name, and brought in the rest of its walk. */
static void assign_roots(void)
{
    for (struct member *root = first_member(); root < end_of_members(); root++) {
        if (root->root)
            continue;
        for (struct member *member = walk_from(root, true); member; member = member->next) {
            member->root = root->arrival;
            member->flags = root->came_at_start ? RTLD_LAZY : root->flags;
        }
    }
}

static void promote(struct member *root)
{
    uint64_t place = 0;
    for (struct member *member = object_list_walk(root); member; member = member->next) {
        if (member->global_since && member->global_since <= root->promotion)
            continue;
        member->global_since = root->promotion;
        member->global_place = place++;
    }
    root->promotion = 0;
}

static void learn_alias(struct inquiry *inquiry)
{
    const struct member *member = object_list_at(inquiry->unknown_is_for);
    struct alias *alias = table_add(&aliases);
    if (alias)
        *alias = (struct alias){hash_of(inquiry->unknown.text), member ? member->arrival : 0};
    else
        inquiry->gives_up_on_names = true;
}

static void try_to_answer(void *argument)
{
    struct inquiry *inquiry = argument;
    call_roll(inquiry->at_start);
    if (inquiry->unknown.text)
        learn_alias(inquiry);
    else
        drop_dead_aliases();
    if (!conclude_openings(inquiry) || (inquiry->needs_scopes && !identify_dependencies(inquiry)))
        return;
    if (inquiry->needs_scopes) {
        assign_roots();
        for (struct member *member = first_member(); member < end_of_members(); member++)
            if (member->promotion)
                promote(member);
    }
    const struct object_list object_list = {first_member(), end_of_members(),
                                            openings.count > 0 || lost_an_opening};
    inquiry->callback(&object_list, inquiry->argument);
    inquiry->is_answered = true;
}

static void inquire(object_list_callback *callback, void *argument, bool needs_scopes)
{
    struct inquiry inquiry = {callback, argument, needs_scopes, .at_start = loader_first_objects(),
                              .gives_up_on_names = is_inside_opening};
    loader_exclusively(try_to_answer, &inquiry);
    while (!inquiry.is_answered) {
        inquiry.unknown_is_for = loader_address_in(inquiry.unknown.text);
        loader_exclusively(try_to_answer, &inquiry);
    }
    loader_keep_name(&inquiry.unknown, NULL);
}

void object_list_ask(object_list_callback *callback, void *argument)
{
    inquire(callback, argument, true);
}

void object_list_glance(object_list_callback *callback, void *argument)
{
    inquire(callback, argument, false);
}

struct request {
    const char *path;
    int flags;
    uint64_t time;
};

static void add_opening(const struct object_list *object_list, void *argument)
{
    (void)object_list;
    struct request *request = argument;
    request->time = ++present_time;
    struct opening *opening = table_add(&openings);
    lost_an_opening |= !opening;
    if (!opening)
        return;
    opening->thread = pthread_self();
    opening->time = request->time;
    opening->flags = request->flags;
    (void)snprintf(opening->path, sizeof opening->path, "%s", request->path);
}

uint64_t object_list_before_open(const char *path, int flags)
{
    struct request request = {path, .flags = flags};
    object_list_glance(add_opening, &request);
    return request.time;
}

void object_list_note_binding(bool is_binding)
{
    is_inside_opening = is_binding;
}

bool object_list_binds_now(int flags)
{
    const char *always = variable_get("LD_BIND_NOW");
    return !(flags & RTLD_LAZY) || (always && *always);
}
