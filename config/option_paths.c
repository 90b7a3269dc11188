#include "config/internal.h"

#include "shim/os/os.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool too_long(struct complaint *complaint)
{
    return complain(complaint, "comes to more than %d bytes.\n  Fix: use a shorter path.",
                    OPTION_TEXT_BYTES - 1);
}

static bool append(char *path, const char *text, size_t length, struct complaint *complaint)
{
    const size_t used = strlen(path);
    if (used + length >= OPTION_TEXT_BYTES)
        return too_long(complaint);
    memcpy(path + used, text, length);
    path[used + length] = '\0';
    return true;
}

static bool append_all(char *path, const char *text, struct complaint *complaint)
{
    return append(path, text, strlen(text), complaint);
}

static bool start_at_base(struct path_base *base, char *path, struct complaint *complaint)
{
    base->was_needed = true;
    if (base->folder)
        return append_all(path, base->folder, complaint);
    return getcwd(path, OPTION_TEXT_BYTES) ||
           complain(complaint, "is relative, and the working folder is gone or has no name.\n"
                               "  Fix: give an absolute path.");
}

static bool start_at_home(struct path_base *base, char *path, struct complaint *complaint)
{
    const char *home = variable_get("HOME");
    if (!home || home[0] != '/')
        return complain(complaint, "starts with ~, and HOME names no folder.\n"
                                   "  Fix: give an absolute path.");
    base->was_needed = true;
    return append_all(path, home, complaint);
}

bool path_resolve(const char *text, struct path_base *base, char *path, struct complaint *complaint)
{
    path[0] = '\0';
    if (text[0] == '/')
        return append_all(path, text, complaint);
    if (text[0] == '~' && (text[1] == '/' || text[1] == '\0'))
        return start_at_home(base, path, complaint) && append_all(path, text + 1, complaint);
    if (!start_at_base(base, path, complaint))
        return false;
    while (text[0] == '.' && (text[1] == '/' || text[1] == '\0'))
        text += 1 + strspn(text + 1, "/");
    if (*text && strcmp(path, "/") != 0 && !append_all(path, "/", complaint))
        return false;
    return append_all(path, text, complaint);
}

static bool add_to_list(char *list, const char *entry, struct complaint *complaint)
{
    return (!*list || append_all(list, ":", complaint)) && append_all(list, entry, complaint);
}

/* Copies the next entry of a list, without the space around it, and returns what follows. */
static const char *take_entry(const char *text, char *entry)
{
    text = ascii_skip_space(text);
    const size_t length = strcspn(text, ":");
    snprintf(entry, OPTION_TEXT_BYTES, "%.*s", (int)ascii_trimmed_length(text, length), text);
    return text + length + (text[length] == ':');
}

static bool has_other_separator(const char *entry)
{
    return strstr(entry, ",/") || strstr(entry, ", /") || strstr(entry, ";/") ||
           strstr(entry, "; /") || strstr(entry, " /");
}

bool path_list_resolve(const char *text, struct path_base *base, char *list,
                       struct complaint *complaint)
{
    char entry[OPTION_TEXT_BYTES];
    char path[OPTION_TEXT_BYTES];
    list[0] = '\0';
    while (*text) {
        text = take_entry(text, entry);
        if (!*entry)
            continue;
        if (has_other_separator(entry) && access(entry, F_OK) != 0)
            return complain(complaint, "is not a colon-separated list.\n"
                                       "  Fix: write it as /scratch:/var/tmp.");
        if (!path_resolve(entry, base, path, complaint))
            return false;
        if (strchr(path, ':'))
            return complain(complaint,
                            "leads to %s, and a list can't hold a path with a colon.\n"
                            "  Fix: give the absolute path of a symbolic link to it.",
                            SHOWN(path));
        if (!add_to_list(list, path, complaint))
            return false;
    }
    return *list || complain(complaint, "names no folder.\n  Fix: write it as /scratch:/var/tmp.");
}

static bool starts_with_placeholder(const char *text)
{
    static const char *const placeholders[] = {"{pid}", "{rank}", "{job}", "{host}"};
    for (size_t i = 0; i < sizeof placeholders / sizeof *placeholders; i++) {
        if (strncmp(text, placeholders[i], strlen(placeholders[i])) == 0)
            return true;
    }
    return false;
}

bool path_check_output(const char *text, struct complaint *complaint)
{
    /* Only the last part: the braces in a folder's name may be its own. */
    const char *slash = strrchr(text, '/');
    const char *name = slash ? slash + 1 : text;
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(text, "~") == 0)
        return complain(complaint, "names a folder.\n  Fix: add a file name, such as run-{pid}.");
    for (const char *brace = strchr(name, '{'); brace; brace = strchr(brace + 1, '{')) {
        if (!starts_with_placeholder(brace))
            return complain(complaint, "has an unknown placeholder.\n"
                                       "  Fix: use {pid}, {rank}, {job} or {host}.");
    }
    return true;
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (text[length] == '_' || ascii_is_letter(text[length]) ||
           (length > 0 && ascii_is_digit(text[length])))
        length++;
    return length;
}

/* Reads $NAME or ${NAME}, and returns how much text that took: 0 if it is neither. */
static size_t read_reference(const char *text, struct shown_text *name)
{
    if (text[0] != '$')
        return 0;
    const size_t braces = text[1] == '{' ? 2 : 0;
    const char *start = text + 1 + braces / 2;
    const size_t length = name_length(start);
    if (length == 0 || (braces && start[length] != '}'))
        return 0;
    snprintf(name->text, sizeof name->text, "%.*s", (int)length, start);
    return 1 + length + braces;
}

/* Stops at the first variable that is unset or empty, and leaves its name in `unset`. */
static bool expand(const char *text, char *expanded, struct shown_text *unset,
                   struct complaint *complaint)
{
    expanded[0] = '\0';
    while (*text) {
        const size_t taken = read_reference(text, unset);
        const char *value = taken ? variable_get(unset->text) : text;
        if (!value || !*value)
            return true;
        if (!append(expanded, value, taken ? strlen(value) : 1, complaint))
            return false;
        text += taken ? taken : 1;
    }
    unset->text[0] = '\0';
    return true;
}

bool path_expand_variables(const char *text, bool is_list, char *expanded,
                           struct complaint *complaint)
{
    struct shown_text unset;
    if (strlen(text) >= OPTION_TEXT_BYTES)
        return too_long(complaint);
    if (!is_list || !strchr(text, '$'))
        return expand(text, expanded, &unset, complaint) &&
               (!*unset.text ||
                complain(complaint,
                         "uses $%s, which is not set.\n  Fix: set it, or write the path out.",
                         unset.text));
    char entry[OPTION_TEXT_BYTES];
    char path[OPTION_TEXT_BYTES];
    expanded[0] = '\0';
    while (*text) {
        text = take_entry(text, entry);
        if (!expand(entry, path, &unset, complaint) ||
            (!*unset.text && !add_to_list(expanded, path, complaint)))
            return false;
    }
    return true;
}
