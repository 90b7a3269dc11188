#include "shim/os/os.h"

#include <stdio.h>

size_t format_append(char *buffer, size_t capacity, size_t length, const char *format,
                     va_list arguments)
{
    const size_t room = capacity - length;
    const int wanted = vsnprintf(buffer + length, room, format, arguments);
    if (wanted <= 0)
        return length;
    return length + ((size_t)wanted < room ? (size_t)wanted : room - 1);
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text->length = format_append(text->bytes, sizeof text->bytes, text->length, format, arguments);
    va_end(arguments);
}
