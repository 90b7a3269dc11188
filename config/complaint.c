#include "config/config.h"

#include "shim/os/os.h"

#include <string.h>

#define LONGEST_COMPARED_NAME 64

bool complain(struct complaint *complaint, const char *format, ...)
{
    const size_t length = strlen(complaint->text);
    va_list arguments;
    va_start(arguments, format);
    format_append(complaint->text, sizeof complaint->text, length, format, arguments);
    va_end(arguments);
    return false;
}

struct shown_text shown_text(const char *text)
{
    static const char cut[] = "...";
    struct shown_text shown = {""};
    size_t length = 0;
    for (; length < sizeof shown.text - sizeof cut && text[length]; length++) {
        const bool control = (unsigned char)text[length] < ' ' || text[length] == '\x7f';
        shown.text[length] = (char)(control ? '?' : text[length]);
    }
    if (text[length])
        memcpy(shown.text + length, cut, sizeof cut);
    return shown;
}

static char folded(char c)
{
    return (char)(c == '-' || c == ' ' ? '_' : ascii_lower(c));
}

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

unsigned name_distance(const char *typed, const char *known)
{
    const size_t typed_length = strnlen(typed, LONGEST_COMPARED_NAME);
    /* edits[i] is the distance from i typed characters to the known ones seen so far. */
    unsigned edits[LONGEST_COMPARED_NAME + 1];
    for (unsigned i = 0; i <= LONGEST_COMPARED_NAME; i++)
        edits[i] = i;
    for (; *known; known++) {
        unsigned diagonal = edits[0]++;
        for (size_t i = 1; i <= typed_length; i++) {
            const unsigned replaced = diagonal + (folded(typed[i - 1]) != folded(*known));
            diagonal = edits[i];
            edits[i] = smaller(replaced, smaller(edits[i], edits[i - 1]) + 1);
        }
    }
    return edits[typed_length];
}
