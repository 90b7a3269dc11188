/* --help and --version. */
#include "tools/cli/internal.h"

#include <stdio.h>
#include <string.h>

#define PAGE_COLUMNS 80
#define HELP_COLUMN 26

/* Prints words up to the end of a line of `text`, with the cursor starting at `indent`. */
static const char *print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text && *text != '\n'; text += strspn(text, " ")) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_COLUMNS)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
    return text;
}

static void print_description(const char *text)
{
    while (*text) {
        if (*text == ' ')
            text += printf("%.*s\n", (int)strcspn(text, "\n"), text) - 1;
        else
            text = print_wrapped(text, 0);
        text += *text == '\n';
    }
}

static void print_flag(const char *name, const char *value_name, const char *help)
{
    int column = printf("  --%s%s%s", name, value_name ? " " : "", value_name ? value_name : "");
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(help, HELP_COLUMN);
}

static void print_options(void)
{
    puts("\nOptions, which are also SPILLWAY_NAME in the environment and name in an INI file:");
    for (const struct option_row *row = option_table; row < option_table + OPTION_COUNT; row++) {
        char help[512];
        snprintf(help, sizeof help, "%s (default: %s)", row->help, row->default_text);
        print_flag(option_flag(row).text, row->value_name, help);
    }
    puts("\nSizes are binary: 512M, 4G, 1.5GiB.");
}

void usage_print(const struct usage *usage)
{
    printf("Usage: spillway %s [flags]%s%s\n\n", usage->name, *usage->operands ? " " : "",
           usage->operands);
    print_description(usage->description);
    puts("\nFlags:");
    for (const struct flag *flag = usage->flags; flag && flag->name; flag++)
        print_flag(flag->name, flag->value_name, flag->help);
    print_flag("help", NULL, "Show this text");
    print_flag("version", NULL, "Show the version");
    if (usage->takes_options)
        print_options();
}

void version_print(void)
{
    puts("spillway " SPILLWAY_VERSION);
}
