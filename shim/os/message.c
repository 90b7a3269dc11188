#include "shim/os/os.h"

#include <errno.h>
#include <unistd.h>

void message_write(const char *text, size_t bytes)
{
    const int saved_errno = errno;
    write_all_without_signals(STDERR_FILENO, text, bytes);
    errno = saved_errno;
}

void message(const char *format, ...)
{
    const int saved_errno = errno;
    struct text text = {.length = 0};
    text_add(&text, "spillway: ");
    va_list arguments;
    va_start(arguments, format);
    text.length = format_append(text.bytes, sizeof text.bytes, text.length, format, arguments);
    va_end(arguments);
    text.bytes[text.length] = '\n';
    message_write(text.bytes, text.length + 1);
    errno = saved_errno;
}

const char *error_text(int error)
{
    /* strerror() would translate, and so allocate and lock. */
    const char *description = glibc_error_description(error);
    return description ? description : "unknown error";
}
