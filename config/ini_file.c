#include "config/internal.h"

#include "shim/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* No option's name comes near this, so a name that is cut here is still unknown. */
enum { LONGEST_NAME_BYTES = 128 };

enum section { SECTION_GENERAL, SECTION_THIS_PROGRAM, SECTION_OTHER_PROGRAM, SECTION_UNKNOWN };

struct parser {
    struct loading *loading;
    struct line_source source;
    enum section section;
    const char *value; /* the rest of the line, after the name that inih is given */
    unsigned line_in_section[OPTION_COUNT]; /* where this section set each option, or 0 */
    bool set_for_program[OPTION_COUNT];
};

void loading_warn(struct loading *loading, const struct complaint *warning)
{
    if (strlen(loading->warnings.text) + strlen(warning->text) + 1 < sizeof loading->warnings.text)
        complain(&loading->warnings, "%s\n", warning->text);
}

/* A complaint that so far has the file's name and the line's number. */
static struct complaint at_line(const struct parser *parser)
{
    struct complaint complaint = {""};
    complain(&complaint, "%s:%u: ", SHOWN(parser->loading->options->config),
             parser->source.line_number);
    return complaint;
}

static bool fail(struct parser *parser, const char *cause, const char *fix)
{
    parser->loading->error = at_line(parser);
    return complain(&parser->loading->error, "%s.\n  Fix: %s.", cause, fix);
}

static bool is_comment_or_end(const char *text)
{
    text = ascii_skip_space(text);
    return *text == '\0' || *text == '#' || *text == ';';
}

/* Copies a value without its quotes and comment. False if the quotes don't enclose all of it. */
static bool unwrap(const char *text, char *value)
{
    text = ascii_skip_space(text);
    size_t length = 0;
    if (*text == '"' || *text == '\'') {
        const char *closing = strchr(text + 1, *text);
        if (!closing || !is_comment_or_end(closing + 1))
            return false;
        length = (size_t)(closing - ++text);
    } else {
        while (text[length] && !((text[length] == '#' || text[length] == ';') &&
                                 (length == 0 || ascii_is_space(text[length - 1]))))
            length++;
        /* A semicolon that ends the line, as in C, is no part of the value. */
        length = ascii_trimmed_length(text, length);
        if (length > 0 && text[length - 1] == ';')
            length--;
    }
    memcpy(value, text, length);
    value[length] = '\0';
    return true;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool enter_program_section(struct parser *parser, const char *text)
{
    char name[INI_LONGEST_LINE_BYTES + 1];
    if (!unwrap(text, name) || !*name || strchr(name, '/'))
        return fail(parser, "this section needs a program's name, without its folder",
                    "write it as [program solver]");
    parser->section = SECTION_OTHER_PROGRAM;
    for (size_t i = 0; i < 2; i++) {
        const char *path = parser->loading->program_paths[i];
        if (path && strcmp(last_part(path), name) == 0)
            parser->section = SECTION_THIS_PROGRAM;
    }
    return true;
}

/* Reads a heading. inih would truncate its name at 49 bytes, and not say on which line it was. */
static bool enter_section(struct parser *parser, char *heading)
{
    char *closing = strchr(heading, ']');
    if (!closing || !is_comment_or_end(closing + 1))
        return fail(parser, "this is not a section heading",
                    "write [spillway] or [program NAME] on a line of its own");
    heading[ascii_trimmed_length(heading, (size_t)(closing - heading))] = '\0';
    const char *name = ascii_skip_space(heading + 1);
    const char *program = ascii_after(name, "program");
    memset(parser->line_in_section, 0, sizeof parser->line_in_section);
    if (program && (!*program || *program == ':' || ascii_is_space(*program)))
        return enter_program_section(parser, program + (*program == ':'));
    parser->section = ascii_is_word(name, "spillway") ? SECTION_GENERAL : SECTION_UNKNOWN;
    if (parser->section == SECTION_UNKNOWN) {
        struct complaint warning = at_line(parser);
        complain(&warning, "ignoring the section [%s]. Did you mean [spillway] or [program NAME]?",
                 SHOWN(name));
        loading_warn(parser->loading, &warning);
    }
    return true;
}

/* Strips the prefixes that a name has when it is pasted from a script or a command line. */
static const char *bare_name(const char *name)
{
    static const char *const prefixes[] = {"export ", "spillway_", "--"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        const char *rest = ascii_after(name, prefixes[i]);
        name = rest ? rest : name;
    }
    return name;
}

static void note_line(struct parser *parser, const struct option_row *row)
{
    unsigned *line_number = &parser->line_in_section[row - option_table];
    if (*line_number != 0) {
        struct complaint warning = at_line(parser);
        complain(&warning, "%s was already set on line %u. Using this later value.", row->name,
                 *line_number);
        loading_warn(parser->loading, &warning);
    }
    *line_number = parser->source.line_number;
}

/* A program's own section beats [spillway], whichever comes first. */
static bool takes_effect(struct parser *parser, const struct option_row *row)
{
    const size_t index = (size_t)(row - option_table);
    if (parser->loading->overridden[index] || parser->section == SECTION_OTHER_PROGRAM)
        return false;
    if (parser->section == SECTION_GENERAL)
        return !parser->set_for_program[index];
    parser->set_for_program[index] = true;
    return true;
}

/* Sets an option. An overridden one is only checked, so that the first process finds a fault. */
static bool store(struct parser *parser, const struct option_row *row, const char *value)
{
    struct loading *loading = parser->loading;
    struct options unused;
    struct complaint cause = {""};
    char expanded[OPTION_TEXT_BYTES];
    const bool expands = row->kind >= OPTION_FOLDERS && strchr(value, '$');
    if (!expands || path_expand_variables(value, row->kind == OPTION_FOLDERS, expanded, &cause)) {
        const char *text = expands ? expanded : value;
        if (option_set(takes_effect(parser, row) ? loading->options : &unused, row,
                       *text ? text : row->default_text, &loading->base, &cause))
            return true;
    }
    loading->error = at_line(parser);
    return complain(&loading->error, "%s = \"%s\" %s", row->name, SHOWN(value), cause.text);
}

static int take_setting(void *user, const char *section, const char *name, const char *no_value)
{
    (void)section;
    (void)no_value;
    struct parser *parser = user;
    const struct option_row *row = option_find(bare_name(name));
    if (!row) {
        struct complaint warning = at_line(parser);
        complain(&warning, "ignoring \"%s\", which is not an option. Did you mean %s?", SHOWN(name),
                 option_nearest(bare_name(name))->name);
        loading_warn(parser->loading, &warning);
        return true;
    }
    if (row->offset == offsetof(struct options, config))
        return fail(parser, "one INI file can't name another", "copy its settings into this one");
    char value[INI_LONGEST_LINE_BYTES + 1];
    if (!unwrap(parser->value, value))
        return fail(parser, "the quotes do not enclose the value",
                    "put one pair round all of it, or none");
    note_line(parser, row);
    return store(parser, row, value);
}

/*
 * Whoever builds inih fixes its longest line, usually at 200 bytes, and its comments, which it
 * finds even inside quotes. So it gets a line only up to the value, and with nothing that it would
 * cut.
 */
static bool take_setting_or_comment(struct parser *parser, const char *line)
{
    const char *separator = line + strcspn(line, "=:");
    const size_t name_bytes = ascii_trimmed_length(line, (size_t)(separator - line));
    char head[LONGEST_NAME_BYTES + sizeof "...="];
    (void)snprintf(head, sizeof head, "%.*s%s%.1s", (int)min_u64(name_bytes, LONGEST_NAME_BYTES),
                   line, name_bytes > LONGEST_NAME_BYTES ? "..." : "", separator);
    for (char *semicolon = head; *head && (semicolon = strchr(semicolon + 1, ';'));)
        *semicolon = '?';
    parser->value = *separator ? separator + 1 : separator;
    if (ini_parse_string(head, take_setting, parser) == 0)
        return true;
    if (*parser->loading->error.text)
        return false;
    parser->loading->error = at_line(parser);
    return complain(&parser->loading->error,
                    "\"%s\" is not a setting.\n"
                    "  Fix: write name = value on one line, or start a comment with #.",
                    SHOWN(line));
}

/* False at the end of the file, or at a fault. */
static bool take_next_line(struct parser *parser)
{
    char line[INI_LONGEST_LINE_BYTES + 1];
    const enum line_result result = line_read(&parser->source, line, sizeof line);
    if (result == LINE_TOO_LONG)
        return fail(parser, "this line is longer than 8192 bytes", "shorten it");
    if (result == LINE_NOT_TEXT)
        return fail(parser, "this line holds a zero byte", "name a text file, saved as UTF-8");
    if (result != LINE_READ)
        return false;
    char *start = line + (ascii_skip_space(line) - line);
    if (*start == '[')
        return enter_section(parser, start);
    return parser->section == SECTION_UNKNOWN || take_setting_or_comment(parser, start);
}

bool ini_read_bytes(struct loading *loading, const char *bytes, size_t byte_count)
{
    if (byte_count == 0) {
        struct complaint warning = {""};
        complain(&warning, "the config file %s is empty.", SHOWN(loading->options->config));
        loading_warn(loading, &warning);
    }
    struct parser parser = {.loading = loading, .source = line_source(bytes, byte_count)};
    while (take_next_line(&parser))
        ;
    return !*loading->error.text;
}

static bool refuse_file(struct loading *loading, const char *cause)
{
    return complain(&loading->error,
                    "can't read the config file %s: %s.\n"
                    "  Fix: set SPILLWAY_CONFIG or --config to an INI file, or to none.",
                    SHOWN(loading->options->config), cause);
}

/* Reads into `bytes`, which has room for one byte more than the largest file. */
static bool read_whole(struct loading *loading, int fd, char *bytes)
{
    size_t length = 0;
    while (length <= INI_LARGEST_FILE_BYTES) {
        const ssize_t got = read(fd, bytes + length, INI_LARGEST_FILE_BYTES + 1 - length);
        if (got == 0)
            return ini_read_bytes(loading, bytes, length);
        if (got < 0 && errno != EINTR)
            return refuse_file(loading, error_text(errno));
        length += got > 0 ? (size_t)got : 0;
    }
    return refuse_file(loading, "it is larger than 256 KiB");
}

static bool read_descriptor(struct loading *loading, int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode))
        return refuse_file(loading, "it is a pipe, and every process of the job must read it");
    /* Not malloc, which may be what called us. */
    char *bytes = mmap(NULL, INI_LARGEST_FILE_BYTES + 1, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return refuse_file(loading, error_text(errno));
    const bool ok = read_whole(loading, fd, bytes);
    munmap(bytes, INI_LARGEST_FILE_BYTES + 1);
    return ok;
}

bool ini_read_file(struct loading *loading)
{
    const int fd = open(loading->options->config, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return refuse_file(loading, error_text(errno));
    const bool ok = read_descriptor(loading, fd);
    close(fd);
    return ok;
}
