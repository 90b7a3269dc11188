/* Each kind of option, from text and back. */
#include "config/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* In the order of their enums. */
static const char guard_words[] = "balanced|relaxed|strict|SIZE|off";
static const char stats_words[] = "auto|off";

_Static_assert(sizeof(enum when_full) == sizeof(unsigned) &&
                   sizeof(enum page_cache) == sizeof(unsigned) &&
                   sizeof(enum pause_mode) == sizeof(unsigned) &&
                   sizeof(enum scalapack_mode) == sizeof(unsigned),
               "choices are stored as unsigned");

/* The position of `text` among words such as "try|fail", or -1. Upper-case words never match. */
static int find_word(const char *words, const char *text)
{
    for (int position = 0; *words; position++) {
        const size_t length = strcspn(words, "|");
        size_t same = 0;
        while (same < length && ascii_lower(text[same]) == words[same])
            same++;
        if (same == length && text[length] == '\0')
            return position;
        words += length + (words[length] == '|');
    }
    return -1;
}

static void write_word(const char *words, unsigned position, char *text, size_t text_bytes)
{
    for (; position > 0 && strchr(words, '|'); position--)
        words = strchr(words, '|') + 1;
    snprintf(text, text_bytes, "%.*s", (int)strcspn(words, "|"), words);
}

static bool means_unset(const struct option_row *row, const char *text)
{
    return ascii_is_word(text, row->default_text) || find_word("none|off", text) >= 0;
}

static bool set_size(const char *text, uint64_t *bytes, struct complaint *complaint)
{
    uint64_t parsed = 0;
    const enum number_fault fault = size_parse(text, &parsed);
    if (fault != NUMBER_OK || parsed == 0)
        return complain(complaint, "%s.\n  Fix: give a positive size, such as 512M, 4G or 1.5GiB.",
                        fault == NUMBER_OK ? "is zero" : size_fault_text(fault));
    *bytes = parsed;
    return true;
}

static bool set_ceiling(const struct option_row *row, const char *text, uint64_t *bytes,
                        struct complaint *complaint)
{
    uint64_t parsed = UNBOUNDED;
    /* Not "off" or "none" for spill_limit, where they could as well mean no disk at all. */
    if (!ascii_is_word(text, row->default_text) && !set_size(text, &parsed, complaint))
        return false;
    if (row->kind == OPTION_MEMORY_LIMIT && parsed < SMALLEST_LIMIT_BYTES)
        return complain(complaint,
                        "is %s, and a limit must be at least 16 MiB.\n"
                        "  Fix: give a larger size with its unit, such as 512M or 4G.",
                        SIZE(parsed));
    *bytes = parsed;
    return true;
}

static bool set_columns(const struct option_row *row, const char *text, uint64_t *columns,
                        struct complaint *complaint)
{
    uint64_t parsed = 0;
    if (!means_unset(row, text) && (count_parse(text, &parsed) != NUMBER_OK || parsed == 0))
        return complain(complaint, "is not a number of columns.\n"
                                   "  Fix: give a whole number from 1 up, such as 256.");
    *columns = parsed;
    return true;
}

static bool not_a_choice(const struct option_row *row, struct complaint *complaint)
{
    return complain(complaint, "is not one of the choices.\n  Fix: use one of %s.",
                    row->value_name);
}

static bool set_guard(const struct option_row *row, const char *text, struct guard *guard,
                      struct complaint *complaint)
{
    const int word = find_word(guard_words, text);
    struct guard parsed = {.kind = word < 0 ? GUARD_SIZE : (enum guard_kind)word};
    if (word < 0 && !strpbrk(text, "0123456789"))
        return not_a_choice(row, complaint);
    if (word < 0 && !set_size(text, &parsed.size_bytes, complaint))
        return false;
    *guard = parsed;
    return true;
}

static bool set_choice(const struct option_row *row, const char *text, unsigned *choice,
                       struct complaint *complaint)
{
    const int word = find_word(row->value_name, text);
    if (word < 0)
        return not_a_choice(row, complaint);
    *choice = (unsigned)word;
    return true;
}

static bool set_path(const struct option_row *row, const char *text, struct path_base *base,
                     char *stored, struct complaint *complaint)
{
    char path[OPTION_TEXT_BYTES];
    /* Someone who writes record=1 does not want a file named 1. */
    if (find_word("0|1|on|off|yes|no|true|false|none|auto|stderr|stdout|-", text) >= 0)
        return complain(complaint,
                        "is not a value that it takes.\n"
                        "  Fix: give %s. If that is really the name, write ./%s.",
                        row->value_name, text);
    const bool is_output = row->kind == OPTION_OUTPUT_FILE || row->kind == OPTION_STATS;
    if (is_output && !path_check_output(text, complaint))
        return false;
    if (row->kind == OPTION_LIBRARY && !strchr(text, '/'))
        snprintf(path, sizeof path, "%s", text);
    else if (!(row->kind == OPTION_FOLDERS ? path_list_resolve : path_resolve)(text, base, path,
                                                                               complaint))
        return false;
    memcpy(stored, path, strlen(path) + 1);
    return true;
}

static bool set_stats(struct options *options, const struct option_row *row, const char *text,
                      struct path_base *base, struct complaint *complaint)
{
    const int word = find_word(stats_words, text);
    if (word >= 0)
        options->stats_file[0] = '\0';
    else if (!set_path(row, text, base, options->stats_file, complaint))
        return false;
    options->stats = word < 0 ? STATS_FILE : (enum stats_mode)word;
    return true;
}

static bool set_trimmed(struct options *options, const struct option_row *row, const char *text,
                        struct path_base *base, struct complaint *complaint)
{
    void *field = (char *)options + row->offset;
    switch (row->kind) {
    case OPTION_MEMORY_LIMIT:
    case OPTION_CEILING:
        return set_ceiling(row, text, field, complaint);
    case OPTION_SIZE:
        return set_size(text, field, complaint);
    case OPTION_COLUMNS:
        return set_columns(row, text, field, complaint);
    case OPTION_GUARD:
        return set_guard(row, text, field, complaint);
    case OPTION_CHOICE:
        return set_choice(row, text, field, complaint);
    case OPTION_STATS:
        return set_stats(options, row, text, base, complaint);
    default:
        if (row->kind == OPTION_FOLDERS ? !ascii_is_word(text, row->default_text)
                                        : !means_unset(row, text))
            return set_path(row, text, base, field, complaint);
        *(char *)field = '\0';
        return true;
    }
}

bool option_set(struct options *options, const struct option_row *row, const char *text,
                struct path_base *base, struct complaint *complaint)
{
    char trimmed[OPTION_TEXT_BYTES];
    text = ascii_skip_space(text);
    const size_t length = ascii_trimmed_length(text, strlen(text));
    if (length == 0)
        return complain(complaint, "is empty.\n  Fix: give %s.", row->value_name);
    if (length >= sizeof trimmed)
        return complain(complaint, "is longer than %zu bytes.\n  Fix: shorten it.",
                        sizeof trimmed - 1);
    memcpy(trimmed, text, length);
    trimmed[length] = '\0';
    return set_trimmed(options, row, trimmed, base, complaint);
}

void option_text(const struct options *options, const struct option_row *row, char *text,
                 size_t text_bytes)
{
    const void *field = (const char *)options + row->offset;
    const uint64_t *number = field;
    const char *path = field;
    snprintf(text, text_bytes, "%s", row->default_text);
    switch (row->kind) {
    case OPTION_MEMORY_LIMIT:
    case OPTION_CEILING:
    case OPTION_SIZE:
        if (*number != UNBOUNDED)
            snprintf(text, text_bytes, "%s", size_exact_text(*number).text);
        break;
    case OPTION_COLUMNS:
        if (*number != 0)
            snprintf(text, text_bytes, "%" PRIu64, *number);
        break;
    case OPTION_GUARD:
        if (options->guard.kind == GUARD_SIZE)
            snprintf(text, text_bytes, "%s", size_exact_text(options->guard.size_bytes).text);
        else
            write_word(guard_words, options->guard.kind, text, text_bytes);
        break;
    case OPTION_CHOICE:
        write_word(row->value_name, *(const unsigned *)field, text, text_bytes);
        break;
    default:
        if (*path && !(path == options->record && options->record_is_temporary))
            snprintf(text, text_bytes, "%s", path);
        else if (row->kind == OPTION_STATS)
            write_word(stats_words, options->stats, text, text_bytes);
    }
}
