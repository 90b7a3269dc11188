#include "tools/report/internal.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static void add(struct differences *found, const char *kind, const char *name, const char *a,
                const char *b)
{
    found->all = must_grow(found->all, found->count + 1, sizeof *found->all);
    found->all[found->count++] = (struct difference){
        kind, must_copy(name), {a ? must_copy(a) : NULL, b ? must_copy(b) : NULL}};
}

static void compare_texts(struct differences *found, const char *name, const char *a, const char *b)
{
    if (strcmp(a, b) != 0)
        add(found, "process", name, a, b);
}

/* These differ between any two runs, and say nothing of either. */
static bool is_noise(const char *name)
{
    static const char *const patterns[] = {"record",
                                           "stats",
                                           "_",
                                           "SHLVL",
                                           "OLDPWD",
                                           "SSH_*",
                                           "XDG_SESSION_*",
                                           "TMUX*",
                                           "SLURM*ID",
                                           "SLURM*TIME",
                                           "SLURM*PORT*",
                                           "OMPI_MCA_orte_*",
                                           "OMPI_MCA_ess_*",
                                           "OMPI_FILE_LOCATION",
                                           "PMIX_*",
                                           "PMI_*",
                                           "*_RANK"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

/* What follows the name of an item: "=value" or "#hash". NULL if the list has none. */
static const char *find_in(const char *list, const char *name)
{
    const size_t length = strlen(name);
    for (const char *item = list; *item; item = list_next(item)) {
        if (strncmp(item, name, length) == 0 && (item[length] == '=' || item[length] == '#'))
            return item + length;
    }
    return NULL;
}

static const char *value_of(const char *rest)
{
    return !rest ? NULL : rest[0] == '=' ? rest + 1 : "(not recorded)";
}

static void compare_lists(struct differences *found, const char *kind, const char *a, const char *b)
{
    const char *const lists[] = {a, b};
    for (size_t side = 0; side < 2; side++) {
        for (const char *item = lists[side]; *item; item = list_next(item)) {
            struct text name = {.length = 0};
            text_add(&name, "%.*s", (int)strcspn(item, "=#"), item);
            const char *in_a = find_in(a, name.bytes);
            const char *in_b = find_in(b, name.bytes);
            const bool differs = side == 0 ? in_a && (!in_b || strcmp(in_a, in_b) != 0) : !in_a;
            if (differs && !is_noise(name.bytes))
                add(found, kind, name.bytes, value_of(in_a), value_of(in_b));
        }
    }
}

struct facts {
    struct text command, build, blas;
};

static struct facts facts_of(const struct record_base *base)
{
    const struct stored_process *process = &base->process;
    struct facts facts = {.command = {.length = 0}};
    for (const char *word = process->arguments; word < process->arguments + process->argument_bytes;
         word = list_next(word))
        text_add(&facts.command, "%s%s", word == process->arguments ? "" : " ", word);
    for (size_t i = 0; i < min_u64(base->modules[0].build_id_bytes, 6); i++)
        text_add(&facts.build, "%02x", base->modules[0].build_id[i]);
    for (uint32_t i = 0; i < base->blas_count; i++)
        text_add(&facts.blas, "%s%s", i > 0 ? " and " : "", blas_words(&base->blas[i]).text);
    return facts;
}

struct differences differences_between(const struct record_base *a, const struct record_base *b)
{
    struct differences found = {must_allocate(1, sizeof *found.all), 0};
    const struct facts of_a = facts_of(a);
    const struct facts of_b = facts_of(b);
    compare_texts(&found, "command", of_a.command.bytes, of_b.command.bytes);
    compare_texts(&found, "build id", of_a.build.bytes, of_b.build.bytes);
    compare_texts(&found, "BLAS", of_a.blas.bytes, of_b.blas.bytes);
    compare_texts(&found, "host", a->process.host, b->process.host);
    compare_texts(&found, "Spillway", a->process.version, b->process.version);
    compare_texts(&found, "cgroup limit", SIZE(a->limits.cgroup_bytes),
                  SIZE(b->limits.cgroup_bytes));
    compare_texts(&found, "ulimit -d", SIZE(a->limits.data_bytes), SIZE(b->limits.data_bytes));
    compare_lists(&found, "option", a->process.options, b->process.options);
    compare_lists(&found, "variable", a->process.environment, b->process.environment);
    return found;
}

void differences_free(struct differences *differences)
{
    for (size_t i = 0; i < differences->count; i++) {
        free(differences->all[i].name);
        free(differences->all[i].values[0]);
        free(differences->all[i].values[1]);
    }
    free(differences->all);
}
