/* The spillway command: picks a subcommand. */
#include "tools/cli/internal.h"

#include "tools/calibrate/calibrate.h"
#include "tools/plan/plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

static int command_help(int argc, char **argv);

static const struct subcommand subcommands[] = {
    {"run", command_run, "Run a program with Spillway preloaded"},
    {"doctor", command_doctor, "Say what Spillway would see in a program, and the limits here"},
    {"ps", command_ps, "List your running jobs, with their memory and state"},
    {"report", command_report, "Say how a job ended, and what held its memory"},
    {"watch", command_watch, "Follow a running job"},
    {"limit", command_limit, "Raise or lower a running job's limit"},
    {"clear", command_clear, "Forget a running job's calls so far, to profile one phase"},
    {"diff", command_diff, "Compare the records of two runs"},
    {"compare", command_compare, "Run a program under two sets of variables, and compare"},
    {"plan", command_plan, "Show the memory budget here, or how a call would run under a limit"},
    {"calibrate", command_calibrate, "Measure this host, and write a profile"},
    {"help", command_help, "Show this text, or a command's flags"},
};

#define SUBCOMMAND_COUNT (sizeof subcommands / sizeof *subcommands)

static void print_overview(FILE *stream)
{
    fputs("Usage: spillway COMMAND [flags] ...\n\n"
          "Lets a program that would be killed for memory finish, by keeping its large\n"
          "arrays on disk and running its BLAS calls in blocks.\n\n"
          "  spillway run --limit 4G -- ./solver\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++)
        fprintf(stream, "  %-10s %s\n", subcommands[i].name, subcommands[i].summary);
    fputs("\nspillway COMMAND --help lists its flags; spillway --version shows the version.\n",
          stream);
}

static int run_subcommand(int argc, char **argv)
{
    const struct subcommand *nearest = subcommands;
    for (size_t i = 0; i < SUBCOMMAND_COUNT; i++) {
        if (strcmp(argv[0], subcommands[i].name) == 0)
            return subcommands[i].run(argc, argv);
        if (name_distance(argv[0], subcommands[i].name) < name_distance(argv[0], nearest->name))
            nearest = &subcommands[i];
    }
    if (argv[0][0] == '-' || name_distance(argv[0], nearest->name) > 2)
        message(
            "\"%s\" is not a command.\n"
            "  Fix: to run a program, use spillway run [flags] -- PROGRAM. See spillway --help.",
            SHOWN(argv[0]));
    else
        message("\"%s\" is not a command. Did you mean %s?", SHOWN(argv[0]), nearest->name);
    return EXIT_USAGE;
}

static int command_help(int argc, char **argv)
{
    if (argc > 1 && argv[1][0] != '-') {
        char flag[] = "--help";
        return run_subcommand(2, (char *[]){argv[1], flag, NULL});
    }
    print_overview(stdout);
    return EXIT_SUCCESS;
}

static int answer(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        version_print();
        return EXIT_SUCCESS;
    }
    const bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    return (wants_help ? command_help : run_subcommand)(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    const int status = answer(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    message("could not write the output: %s.", error_text(errno));
    return status == EXIT_SUCCESS ? EXIT_FAILURE : status;
}
