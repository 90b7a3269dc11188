/*
 * The loaded objects, with what the loader knows of them and does not tell: which dlopen() brought
 * each one in, and when it joined the global scope. It is guarded by loader_exclusively().
 */
#ifndef SPILLWAY_LOADER_OBJECT_LIST_H
#define SPILLWAY_LOADER_OBJECT_LIST_H

#include "shim/loader/image.h"

/* Times are counts of events, from 1. */
struct member {
    struct image image;
    uint64_t arrival;      /* also its identity */
    uint64_t root;         /* the arrival of the object that dlopen() was asked for */
    uint64_t global_since; /* 0 if it is only in local scopes */
    uint64_t global_place; /* among those that joined at that time */
    int flags;             /* of that dlopen() */
    bool came_at_start;
    bool is_filter;
    bool is_examined; /* for scope.c to set */
    struct member *next;

    /* The rest is the list's own. */
    uint64_t path_hash, file_hash, name_hash;
    uint64_t promotion; /* when it was opened with RTLD_GLOBAL, until its dependencies follow it */
    uint64_t walk;
};

struct object_list {
    struct member *first, *end; /* in load order. Without memory, the latest may be missing */
    bool is_loading;            /* another thread's dlopen() may be about to add to them */
};

typedef void object_list_question(const struct object_list *object_list, void *argument);

/* Brings the list up to date, and asks. The question may call neither the loader nor malloc. */
void object_list_ask(object_list_question *question, void *argument);

/* The same at less cost, for a question that needs neither roots, scopes nor walks. */
void object_list_glance(object_list_question *question, void *argument);

/* Before each dlopen() that could load an object or make one global. Returns the time. */
uint64_t object_list_before_open(const char *path, int flags);

/* Whether this thread is inside its dlopen(), where the loader must not be asked about a name. */
void object_list_note_binding(bool is_binding);

/* Whether a dlopen() with these flags binds every call at once. */
bool object_list_binds_now(int flags);

/* The rest are for questions. These two give NULL if there is none. */
struct member *object_list_at(const void *address);
struct member *object_list_find(uint64_t arrival);

/*
 * Links `root` and all that it needs through `next`, in the order of search, until the next walk.
 * It returns the first, which is `root` unless that is a filter.
 */
struct member *object_list_walk(struct member *root);

/* Whether a walk from `root` reaches `member`. */
bool object_list_needs(struct member *root, const struct member *member);

#endif
