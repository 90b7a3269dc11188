#include "shim/os/proc/proc.h"

#include <string.h>

/* NULL if there are fewer fields. */
static char *past_fields(char *text, char separator, int count)
{
    for (; text && count > 0; count--) {
        text = strchr(text, separator);
        text = text ? text + 1 : NULL;
    }
    return text;
}

static bool lists_memory(char *controllers)
{
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "memory") == 0)
            return true;
    return false;
}

static bool copy_path(char *into, size_t capacity, const char *path)
{
    const size_t length = strcmp(path, "/") == 0 ? 0 : strlen(path);
    if (length >= capacity)
        return false;
    memcpy(into, path, length);
    into[length] = '\0';
    return true;
}

/* "4:cpu,memory:/path" or "0::/path". A hybrid host has both, and its limit is in v1. */
static bool take_membership(char *line, void *context)
{
    struct cgroup_membership *membership = context;
    line = past_fields(line, ':', 1);
    char *controllers = strsep(&line, ":");
    if (!controllers || !line)
        return true;
    const bool unified = *controllers == '\0';
    if (!unified && !lists_memory(controllers))
        return true;
    membership->version = unified ? CGROUP_V2 : CGROUP_V1;
    if (!copy_path(membership->path, sizeof membership->path, line))
        membership->version = CGROUP_NONE;
    return unified;
}

bool cgroup_read_membership(const char *root, struct cgroup_membership *membership)
{
    membership->version = CGROUP_NONE;
    return kernel_file_lines((struct kernel_file){root, "/proc/self/cgroup"}, take_membership,
                             membership);
}

static const char *path_below(const char *path, const char *ancestor)
{
    const size_t length = strlen(ancestor);
    if (strncmp(path, ancestor, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    const char *below = path + length;
    /* A cgroup outside our cgroup namespace is given as "/../name". */
    const bool is_outside = strncmp(below, "/../", 4) == 0 || strcmp(below, "/..") == 0;
    return is_outside ? NULL : below;
}

const char *cgroup_below_mount(const struct cgroup_membership *membership,
                               const struct cgroup_mount *mount)
{
    if (mount->version == CGROUP_NONE || mount->version != membership->version)
        return NULL;
    return path_below(membership->path, mount->root);
}

/* mountinfo writes a space as \040, and so on. */
static char *unescaped(char *path)
{
    char *out = path;
    for (const char *in = path; *in; in++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return path;
}

/* Of a mount's "TYPE SOURCE OPTIONS". */
static enum cgroup_version version_of(char *filesystem)
{
    const char *type = strsep(&filesystem, " ");
    char *options = past_fields(filesystem, ' ', 1);
    if (strcmp(type, "cgroup2") == 0)
        return CGROUP_V2;
    return strcmp(type, "cgroup") == 0 && lists_memory(options) ? CGROUP_V1 : CGROUP_NONE;
}

struct mount_search {
    const struct cgroup_membership *membership;
    struct cgroup_mount *best;
};

/* "ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS" */
static bool take_mount(char *line, void *context)
{
    const struct mount_search *search = context;
    char *separator = strstr(line, " - ");
    if (!separator || version_of(separator + 3) != search->membership->version)
        return true;
    line = past_fields(line, ' ', 3);
    char *root = strsep(&line, " ");
    char *point = strsep(&line, " ");
    struct cgroup_mount found = {.version = search->membership->version};
    if (!root || !point || !line || !copy_path(found.root, sizeof found.root, unescaped(root)) ||
        !copy_path(found.point, sizeof found.point, unescaped(point)))
        return true;

    /* A later mount hides one at the same point. Otherwise a shorter root shows more ancestors. */
    struct cgroup_mount *best = search->best;
    if (best->version != CGROUP_NONE && strcmp(found.point, best->point) == 0)
        best->version = CGROUP_NONE;
    if (cgroup_below_mount(search->membership, &found) &&
        (best->version == CGROUP_NONE || strlen(found.root) < strlen(best->root)))
        *best = found;
    return true;
}

bool cgroup_find_mount(const char *root, const struct cgroup_membership *membership,
                       struct cgroup_mount *mount)
{
    struct mount_search search = {membership, mount};
    mount->version = CGROUP_NONE;
    return membership->version == CGROUP_NONE ||
           kernel_file_lines((struct kernel_file){root, "/proc/self/mountinfo"}, take_mount,
                             &search);
}
