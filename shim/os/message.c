#include "shim/os/message.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void text_add_list(struct text *text, const char *format, va_list arguments)
{
    const size_t room = sizeof text->bytes - text->length;
    const int wanted = vsnprintf(text->bytes + text->length, room, format, arguments);
    if (wanted > 0)
        text->length += (size_t)wanted < room ? (size_t)wanted : room - 1;
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

/* Takes back the signal that our own failed write raised, unless the program had one waiting. */
static void swallow(int signal, const sigset_t *pending_before)
{
    if (sigismember(pending_before, signal))
        return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    sigtimedwait(&only, NULL, &(struct timespec){0});
}

void message_write(const char *text, size_t bytes)
{
    const int saved_errno = errno;
    sigset_t raised_by_writes;
    sigset_t mask;
    sigset_t pending;
    sigemptyset(&raised_by_writes);
    sigaddset(&raised_by_writes, SIGPIPE);
    sigaddset(&raised_by_writes, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised_by_writes, &mask);
    sigpending(&pending);
    while (bytes > 0) {
        /* Not write(), which is a cancellation point. */
        const long written = syscall(SYS_write, STDERR_FILENO, text, bytes);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0 && (errno == EPIPE || errno == EFBIG))
            swallow(errno == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
        if (written <= 0)
            break;
        text += written;
        bytes -= (size_t)written;
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    errno = saved_errno;
}

void message(const char *format, ...)
{
    const int saved_errno = errno;
    struct text text = {.length = 0};
    text_add(&text, "spillway: ");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    text.bytes[text.length] = '\n';
    message_write(text.bytes, text.length + 1);
    errno = saved_errno;
}

const char *error_text(int error)
{
    /* strerror() would translate, and so allocate and lock. */
    const char *description = strerrordesc_np(error);
    return description ? description : "unknown error";
}
