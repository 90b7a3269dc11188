#include "tools/cli/internal.h"

#include "shim/os/os.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void usage_error(const struct usage *usage, const char *format, ...)
{
    struct complaint complaint;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint.text, sizeof complaint.text, format, arguments);
    va_end(arguments);
    message("%s\n  See: spillway %s --help", complaint.text, usage->name);
    exit(EXIT_USAGE);
}

static const struct flag *find_flag(const struct usage *usage, const char *name)
{
    for (const struct flag *flag = usage->flags; flag && flag->name; flag++) {
        if (strcmp(flag->name, name) == 0)
            return flag;
    }
    return NULL;
}

static _Noreturn void unknown_flag(const struct usage *usage, const char *argument,
                                   const char *name)
{
    const struct option_name option = option_flag(option_nearest(name));
    const char *nearest = usage->takes_options ? option.text : "help";
    for (const struct flag *flag = usage->flags; flag && flag->name; flag++) {
        if (name_distance(name, flag->name) < name_distance(name, nearest))
            nearest = flag->name;
    }
    usage_error(usage, "%s has no flag %s. Did you mean --%s?", usage->name, SHOWN(argument),
                nearest);
}

static void store_value(const struct usage *usage, const struct flag *flag, const char *value)
{
    if (flag->text)
        *flag->text = value;
    const enum number_fault fault =
        flag->size_bytes ? size_parse(value, flag->size_bytes) : NUMBER_OK;
    if (fault != NUMBER_OK)
        usage_error(usage, "--%s \"%s\" %s.\n  Fix: give a size such as 512M, 4G or 1.5GiB.",
                    flag->name, SHOWN(value), size_fault_text(fault));
    if (flag->count && count_parse(value, flag->count) != NUMBER_OK)
        usage_error(usage, "--%s \"%s\" is not a count.\n  Fix: give a whole number, such as 10.",
                    flag->name, SHOWN(value));
    if (!flag->list)
        return;
    if (flag->list->count == sizeof flag->list->values / sizeof *flag->list->values)
        usage_error(usage, "--%s may be given %zu times at most.", flag->name, flag->list->count);
    flag->list->values[flag->list->count++] = value;
}

/* A flag beats the environment by replacing it, which also hands it to the program. */
static void export_option(const struct usage *usage, const struct option_row *row,
                          const char *value)
{
    struct options checked;
    struct path_base base = {.folder = NULL};
    struct complaint cause = {""};
    if (!option_set(&checked, row, value, &base, &cause))
        usage_error(usage, "--%s \"%s\" %s", option_flag(row).text, SHOWN(value), cause.text);
    setenv(option_variable(row).text, value, 1);
}

/* Reads the flag at arguments[0], and returns how many arguments it took. */
static int read_flag(const struct usage *usage, char **arguments)
{
    const char *argument = arguments[0];
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        usage_print(usage);
        exit(EXIT_SUCCESS);
    }
    if (strcmp(argument, "--version") == 0) {
        version_print();
        exit(EXIT_SUCCESS);
    }
    struct shown_text name = shown_text(argument + (argument[1] == '-' ? 2 : 1));
    name.text[strcspn(name.text, "=")] = '\0';
    const struct flag *flag = find_flag(usage, name.text);
    const struct option_row *row = usage->takes_options ? option_find(name.text) : NULL;
    if (argument[1] != '-' || (!flag && !row))
        unknown_flag(usage, argument, name.text);

    const char *equals = strchr(argument, '=');
    const char *value_name = flag ? flag->value_name : row->value_name;
    if (flag && flag->given)
        *flag->given = true;
    if (!value_name && equals)
        usage_error(usage, "--%s takes no value.", name.text);
    if (!value_name)
        return 1;
    const char *value = equals ? equals + 1 : arguments[1];
    if (!value || (!equals && strncmp(value, "--", 2) == 0))
        usage_error(usage, "--%s needs a value: %s.", name.text, value_name);
    if (flag)
        store_value(usage, flag, value);
    else
        export_option(usage, row, value);
    return equals ? 1 : 2;
}

int flags_parse(const struct usage *usage, int argc, char **argv)
{
    int operands = 0;
    bool flags_ended = false;
    for (int next = 1; next < argc;) {
        if (flags_ended || argv[next][0] != '-' || argv[next][1] == '\0') {
            argv[++operands] = argv[next++];
            flags_ended |= usage->runs_program;
        } else if (strcmp(argv[next], "--") == 0) {
            flags_ended = true;
            next++;
        } else {
            next += read_flag(usage, &argv[next]);
        }
    }
    argv[operands + 1] = NULL;
    if (usage->takes_options)
        settings_load_for(usage->runs_program ? argv[1] : NULL);
    return operands;
}
