#include "tools/cli/internal.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_symbols(const char *verb, const struct symbol_list *list)
{
    if (list->count == 0)
        return;
    printf("    %s %s", verb, list->names);
    if (list->count > list->shown)
        printf(" and %u more", list->count - list->shown);
    putchar('\n');
}

static bool has_large_statics(const struct binary *binary)
{
    return binary->bss_bytes >= settings()->threshold_bytes;
}

static void print_contents(const struct binary *binary)
{
    print_symbols("calls", &binary->called);
    if (binary->is_library && binary->exports_routines)
        printf("    provides %u of the routines that Spillway intercepts\n", binary->defined.count);
    else
        print_symbols("has its own", &binary->defined);
    if (has_large_statics(binary))
        printf("    has %s of static arrays (.bss)\n", SIZE(binary->bss_bytes));
}

static void check_private_blas(const struct binary *library, struct obstacles *obstacles)
{
    if (library->is_library && library->defined.count > 0 && !library->exports_routines)
        complain(obstacles_add(obstacles),
                 "%s has a private, statically linked BLAS, so Spillway will not see its calls.\n"
                 "  Fix: link it with the shared libraries: -llapack -lblas.",
                 SHOWN(library->path));
}

/* Takes one line of ldd's, and says whether that library calls a routine of ours. */
static bool examine_library(char *line, struct obstacles *obstacles)
{
    line += strspn(line, " \t");
    char *arrow = strstr(line, " => ");
    if (arrow && strstr(arrow, " => not found") == arrow) {
        *arrow = '\0';
        complain(obstacles_add(obstacles),
                 "the library %s is not found, so the program will not start.\n"
                 "  Fix: install it, load its module, or add its folder to LD_LIBRARY_PATH.",
                 SHOWN(line));
        return false;
    }
    char *address = strrchr(line, '(');
    if (!address || address == line)
        return false;
    address[-1] = '\0';
    char path[PATH_MAX];
    if (!realpath(arrow ? arrow + strlen(" => ") : line, path) || strstr(path, "/libspillway.so"))
        return false;
    struct binary library;
    binary_inspect(path, &library);
    if (library.called.count > 0 || library.defined.count > 0 || has_large_statics(&library)) {
        printf("  %s\n", SHOWN(path));
        print_contents(&library);
    }
    check_private_blas(&library, obstacles);
    /* A LAPACK calls the BLAS whether or not the program calls it. */
    return library.called.count > 0 && !library.exports_routines;
}

/* ldd applies the loader's own rules of search. Gives its output, or NULL. */
static FILE *start_ldd(const char *path, pid_t *pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    char *const arguments[] = {"ldd", "--", (char *)path, NULL};
    setenv("LC_ALL", "C", 1);
    const int error = posix_spawnp(pid, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *output = error == 0 ? fdopen(ends[0], "r") : NULL;
    if (!output)
        close(ends[0]);
    return output;
}

static bool examine_libraries(const struct binary *program, struct obstacles *obstacles)
{
    /* A program's $ORIGIN is the folder of its real file, but ldd takes that of a link to it. */
    char real[PATH_MAX];
    const bool is_resolved = !program->is_library && realpath(program->path, real);
    pid_t pid = 0;
    FILE *listing = start_ldd(is_resolved ? real : program->path, &pid);
    if (!listing) {
        puts("  Its libraries were not examined, since ldd could not be run.");
        return false;
    }
    bool some_call = false;
    char line[2 * PATH_MAX];
    while (fgets(line, sizeof line, listing))
        some_call |= examine_library(line, obstacles);
    fclose(listing);
    waitpid(pid, NULL, 0);
    return some_call;
}

void doctor_program(const struct binary *program, struct obstacles *obstacles)
{
    static const char *const kinds[] = {[BINARY_UNREADABLE] = "can't be read",
                                        [BINARY_NOT_ELF] = "is not an ELF program",
                                        [BINARY_FOREIGN] = "is for another processor or word size",
                                        [BINARY_STATIC] = "is statically linked",
                                        [BINARY_DYNAMIC] = "is dynamically linked"};
    printf("Program\n  %s%s %s\n", SHOWN(program->path),
           program->is_script ? ", the script's interpreter," : "", kinds[program->kind]);
    print_contents(program);
    check_private_blas(program, obstacles);
    if (program->kind == BINARY_UNREADABLE || program->kind == BINARY_NOT_ELF)
        complain(obstacles_add(obstacles),
                 "%s %s, so nothing can be told of it.\n"
                 "  Fix: name a readable binary, or a script whose #! line names one.",
                 SHOWN(program->path), kinds[program->kind]);
    if (program->kind == BINARY_DYNAMIC && !examine_libraries(program, obstacles) &&
        program->called.count == 0)
        puts("  It makes no call that Spillway splits, though a library that it loads later may,\n"
             "  as in Python or R. Its large allocations can still spill.");
}
