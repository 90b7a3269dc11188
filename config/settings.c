#include "config/internal.h"

#include "shim/os/os.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXIT_BAD_CONFIGURATION 2

static struct options current = OPTIONS_DEFAULTS;

_Noreturn void settings_refuse(void)
{
    /* Not exit() or _exit(): the program has not begun, and the shim hooks both. */
    for (;;)
        syscall(SYS_exit_group, EXIT_BAD_CONFIGURATION);
}

static void load(const char *invoked_as, const char *executable)
{
    struct loading loading = {.options = &current, .program_paths = {invoked_as, executable}};
    const bool ok = options_load(&loading);
    for (const char *line = loading.warnings.text; *line; line += strcspn(line, "\n") + 1)
        message("%.*s", (int)strcspn(line, "\n"), line);
    if (ok)
        return;
    message("%s", loading.error.text);
    settings_refuse();
}

static void load_for_this_process(void)
{
    /* For a script this is the script, and the invocation name is its interpreter's. */
    const char *executable = (const char *)getauxval(AT_EXECFN);
    if (executable && strcmp(basename(executable), "spillway") == 0) {
        /* Under a module, the command is preloaded too. The options are for what it starts. */
        current.guard.kind = GUARD_OFF;
        current.stats = STATS_OFF;
    } else if (!getauxval(AT_SECURE)) {
        /* The caller of a setuid program must not choose the files that it writes. */
        load(program_invocation_name, executable);
    }
}

void settings_load(void)
{
    static bool loaded;
    if (loaded)
        return;
    loaded = true;
    const int saved_errno = errno;
    load_for_this_process();
    errno = saved_errno;
}

void settings_load_for(const char *program)
{
    current = (struct options)OPTIONS_DEFAULTS;
    load(program, NULL);
}

const struct options *settings(void)
{
    return &current;
}
