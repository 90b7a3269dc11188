#include "shim/system/settings.h"

#include "config/load.h"
#include "shim/system/message.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXIT_BAD_CONFIGURATION 2

static struct options current = OPTIONS_DEFAULTS;
static bool loaded;

static void load(const char *invoked_as, const char *executable)
{
    struct reading reading = {.options = &current, .program_paths = {invoked_as, executable}};
    loaded = true;
    const bool ok = options_load(&reading);
    for (const char *line = reading.warnings.text; *line; line += strcspn(line, "\n") + 1)
        message("%.*s", (int)strcspn(line, "\n"), line);
    if (ok)
        return;
    message("%s", reading.error.text);
    /* Not exit() or _exit(): the program has not begun, and the shim hooks both. */
    syscall(SYS_exit_group, EXIT_BAD_CONFIGURATION);
}

void settings_load(void)
{
    const int saved_errno = errno;
    /* The caller of a setuid program must not choose the files that it writes. */
    if (!loaded && !getauxval(AT_SECURE)) {
        /* For a script these differ: the interpreter, and the script itself. */
        load(program_invocation_name, (const char *)getauxval(AT_EXECFN));
    }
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
