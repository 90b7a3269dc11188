#include "tools/report/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_BYTES = 80 };

struct first_difference {
    uint64_t line; /* 0 if there is none */
    char texts[2][SHOWN_BYTES];
};

static struct first_difference first_difference(FILE *a, FILE *b)
{
    FILE *const files[] = {a, b};
    char *lines[2] = {NULL};
    size_t capacities[2] = {0};
    ssize_t lengths[2] = {0};
    struct first_difference found = {0};
    rewind(a);
    rewind(b);
    for (uint64_t line = 1; found.line == 0 && lengths[0] >= 0; line++) {
        for (size_t side = 0; side < 2; side++)
            lengths[side] = getline(&lines[side], &capacities[side], files[side]);
        if (lengths[0] != lengths[1] ||
            (lengths[0] > 0 && memcmp(lines[0], lines[1], (size_t)lengths[0]) != 0))
            found.line = line;
    }
    for (size_t side = 0; side < 2; side++) {
        const char *line = lengths[side] > 0 ? lines[side] : "(no more output)";
        snprintf(found.texts[side], SHOWN_BYTES, "%.*s", (int)strcspn(line, "\n"), line);
        free(lines[side]);
    }
    return found;
}

void outputs_add(struct outputs *outputs, size_t side, FILE *printed)
{
    if (!outputs->first[side]) {
        outputs->first[side] = printed;
        return;
    }
    outputs->varies[side] |= first_difference(outputs->first[side], printed).line > 0;
    fclose(printed);
}

void outputs_write_text(struct output *out, const struct outputs *outputs)
{
    const struct first_difference found = first_difference(outputs->first[0], outputs->first[1]);
    const bool varies = outputs->varies[0] || outputs->varies[1];
    if (found.line == 0 && !varies)
        output_add(out, "The output was the same in every run.\n");
    if (found.line > 0)
        output_add(out, "The output differed, first on line %" PRIu64 ":\n", found.line);
    for (size_t side = 0; found.line > 0 && side < 2; side++) {
        output_add(out, "  %c: ", "AB"[side]);
        output_shown(out, found.texts[side]);
        output_add(out, "\n");
    }
    if (varies)
        output_add(out,
                   "The output also varies between runs of one side, as a printed time would.\n");
}

void outputs_put(struct json *json, const struct outputs *outputs)
{
    const struct first_difference found = first_difference(outputs->first[0], outputs->first[1]);
    json_open(json, "output", '{');
    json_put_flag(json, "differs", found.line > 0);
    json_put_count(json, "first_line", found.line > 0 ? found.line : UINT64_MAX);
    json_put_flag(json, "varies_in_a", outputs->varies[0]);
    json_put_flag(json, "varies_in_b", outputs->varies[1]);
    json_close(json, '}');
}
