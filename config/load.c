#include "config/internal.h"

#include "shim/os/os.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool is_internal(const char *variable)
{
    /* SPILLWAY_PROC_ROOT is for tests, which give the snapshot reader a tree of their own. */
    static const char *const names[] = {VARIABLE_JOB,          VARIABLE_CONFIG_BASE,
                                        VARIABLE_RUN_FOLDER,   VARIABLE_WARNED,
                                        VARIABLE_CGROUP_LIMIT, "SPILLWAY_PROC_ROOT"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(variable, names[i]) == 0)
            return true;
    }
    return false;
}

static bool read_value(struct loading *loading, const struct option_row *row, const char *value)
{
    struct path_base base = {.folder = NULL};
    struct complaint cause;
    cause.text[0] = '\0';
    if (!option_set(loading->options, row, value, &base, &cause))
        return complain(&loading->error, "%s=\"%s\" %s", option_variable(row).text, SHOWN(value),
                        cause.text);
    loading->overridden[row - option_table] = true;
    if (base.was_needed) {
        char absolute[OPTION_TEXT_BYTES];
        option_text(loading->options, row, absolute, sizeof absolute);
        variable_set(option_variable(row).text, absolute);
    }
    return true;
}

static bool read_variable(struct loading *loading, const char *entry)
{
    const char *equals = strchrnul(entry, '=');
    struct shown_text variable = shown_text(entry);
    *strchrnul(variable.text, '=') = '\0';
    const char *name = variable.text + strlen(VARIABLE_PREFIX);
    const struct option_row *row = option_find(name);
    if (row && strcmp(variable.text, option_variable(row).text) == 0) {
        /* Empty means unset, and of two entries for one name the first counts, as for getenv. */
        return !*equals || !*ascii_skip_space(equals + 1) ||
               loading->overridden[row - option_table] || read_value(loading, row, equals + 1);
    }
    if (!is_internal(variable.text)) {
        struct complaint warning = {""};
        complain(&warning, "ignoring %s, which is not an option. Did you mean %s?", variable.text,
                 option_variable(option_nearest(name)).text);
        loading_warn(loading, &warning);
    }
    return true;
}

/* The base is stored as "CONFIG:FOLDER", so that it lapses when another file is named. */
static const char *inherited_base(const char *config)
{
    const char *stored = variable_get(VARIABLE_CONFIG_BASE);
    const size_t length = strlen(config);
    if (!stored || strncmp(stored, config, length) != 0 || strncmp(stored + length, ":/", 2) != 0)
        return NULL;
    return stored + length + 1;
}

static bool read_config(struct loading *loading)
{
    const char *config = loading->options->config;
    loading->base = (struct path_base){.folder = inherited_base(config)};
    if (!ini_read_file(loading))
        return false;
    if (loading->base.was_needed && !loading->base.folder) {
        char stored[2 * OPTION_TEXT_BYTES];
        const int length = snprintf(stored, sizeof stored, "%s:", config);
        if (getcwd(stored + length, OPTION_TEXT_BYTES))
            variable_set(VARIABLE_CONFIG_BASE, stored);
    }
    return true;
}

static void take_temporary_record(struct options *options)
{
    static const char name[] = "/{pid}";
    const char *folder = variable_get(VARIABLE_RUN_FOLDER);
    if (!folder || *folder != '/' || strlen(folder) + sizeof name > sizeof options->record)
        return;
    memcpy(stpcpy(options->record, folder), name, sizeof name);
    options->record_is_temporary = true;
}

/* A sum over the lines, since a shell passes the environment on in an order of its own. */
static uint64_t digest_of_lines(const char *text)
{
    uint64_t sum = 0;
    for (uint64_t line = 0; *text; text++) {
        line = (line ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
        if (*text == '\n') {
            sum += line;
            line = 0;
        }
    }
    return sum;
}

static void drop_repeated_warnings(struct complaint *warnings)
{
    char digest[20];
    snprintf(digest, sizeof digest, "%" PRIx64, digest_of_lines(warnings->text));
    const char *given = variable_get(VARIABLE_WARNED);
    if (given && strcmp(given, digest) == 0)
        warnings->text[0] = '\0';
    else
        variable_set(VARIABLE_WARNED, digest);
}

bool options_load(struct loading *loading)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (**entry == VARIABLE_PREFIX[0] &&
            strncmp(*entry, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 &&
            !read_variable(loading, *entry))
            return false;
    }
    if (*loading->options->config && !read_config(loading))
        return false;
    if (!*loading->options->record && loading->options->stats != STATS_OFF)
        take_temporary_record(loading->options);
    if (*loading->warnings.text)
        drop_repeated_warnings(&loading->warnings);
    return true;
}
