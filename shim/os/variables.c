#include "shim/os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char **find_slot(const char *name)
{
    const size_t length = strlen(name);
    for (char **slot = environ; slot && *slot; slot++) {
        if (**slot == *name && strncmp(*slot, name, length) == 0 && (*slot)[length] == '=')
            return slot;
    }
    return NULL;
}

const char *variable_get(const char *name)
{
    char *const *slot = find_slot(name);
    return slot ? *slot + strlen(name) + 1 : NULL;
}

/* libc hands main whatever `environ` is by then. The old array is not ours to free. */
static char **add_slot(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **grown = calloc(count + 2, sizeof *grown);
    if (!grown)
        return NULL;
    if (count > 0)
        memcpy(grown, environ, count * sizeof *grown);
    environ = grown;
    return &grown[count];
}

bool variable_set(const char *name, const char *value)
{
    char *entry = NULL;
    if (asprintf(&entry, "%s=%s", name, value) < 0)
        return false;
    char **slot = find_slot(name);
    if (!slot)
        slot = add_slot();
    if (!slot) {
        free(entry);
        return false;
    }
    *slot = entry;
    return true;
}
