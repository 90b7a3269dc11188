/*
 * glibc's getc() and its relatives lock their stream only once the process has had a second thread,
 * and then take five times as long. A thread of ours would bring that on, although it never uses
 * the program's streams. So while the program has one thread, a call that needs only the stream's
 * buffer is answered here. The fields that we use are those that glibc's own header uses in
 * getc_unlocked(), so they can't change. putchar() is left out, since glibc's always locks.
 */
#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"

#include <stdio.h>

struct byte_call {
    char name[sizeof "_IO_getc"];
    void *_Atomic next;
    const atomic_uint *_Atomic glibc_threads; /* NULL if `next` has to get every call */
};

typedef int stream_function(FILE *stream);
typedef int byte_function(int byte, FILE *stream);

static __attribute__((noinline)) void *look_up(struct byte_call *call)
{
    void *const address = next_address(call->name, &call->next);
    /* glibc has kept this count in libc since version 2.34, for debuggers. */
    if (call->next)
        call->glibc_threads = next_variable_beside(call->name, "__nptl_nthreads");
    return address;
}

static inline void *next_of(struct byte_call *call)
{
    void *const address = call->next;
    return address ? address : look_up(call);
}

static inline bool needs_no_lock(const struct byte_call *call)
{
    const atomic_uint *const glibc_threads = call->glibc_threads;
    return __builtin_expect(glibc_threads && thread_has_no_siblings(glibc_threads), 1);
}

static inline bool can_get(const struct byte_call *call, const FILE *stream)
{
    return needs_no_lock(call) && stream->_IO_read_ptr < stream->_IO_read_end;
}

static inline int get_from_buffer(FILE *stream)
{
    return (unsigned char)*stream->_IO_read_ptr++;
}

static inline int get_byte(struct byte_call *call, FILE *stream)
{
    return can_get(call, stream) ? get_from_buffer(stream)
                                 : ((stream_function *)next_of(call))(stream);
}

static inline int put_byte(struct byte_call *call, int byte, FILE *stream)
{
    if (!needs_no_lock(call) || stream->_IO_write_ptr >= stream->_IO_write_end)
        return ((byte_function *)next_of(call))(byte, stream);
    *stream->_IO_write_ptr++ = (char)byte;
    return (unsigned char)byte;
}

static inline int has_flag(struct byte_call *call, FILE *stream, int flag)
{
    return needs_no_lock(call) ? (stream->_flags & flag) != 0
                               : ((stream_function *)next_of(call))(stream);
}

EXPORTED int(getc)(FILE *stream)
{
    static struct byte_call call = {.name = "getc"};
    return get_byte(&call, stream);
}

EXPORTED int fgetc(FILE *stream)
{
    static struct byte_call call = {.name = "fgetc"};
    return get_byte(&call, stream);
}

EXPORTED int getchar(void)
{
    static struct byte_call call = {.name = "getchar"};
    return can_get(&call, stdin) ? get_from_buffer(stdin) : ((int (*)(void))next_of(&call))();
}

EXPORTED int(putc)(int byte, FILE *stream)
{
    static struct byte_call call = {.name = "putc"};
    return put_byte(&call, byte, stream);
}

EXPORTED int fputc(int byte, FILE *stream)
{
    static struct byte_call call = {.name = "fputc"};
    return put_byte(&call, byte, stream);
}

/* C++'s std::cin looks at each byte by getting it and putting it back. */
EXPORTED int ungetc(int byte, FILE *stream)
{
    static struct byte_call call = {.name = "ungetc"};
    if (!needs_no_lock(&call) || feof_unlocked(stream) ||
        stream->_IO_read_ptr <= stream->_IO_read_base ||
        (unsigned char)stream->_IO_read_ptr[-1] != byte)
        return ((byte_function *)next_of(&call))(byte, stream);
    stream->_IO_read_ptr--;
    return byte;
}

EXPORTED int feof(FILE *stream)
{
    static struct byte_call call = {.name = "feof"};
    return has_flag(&call, stream, _IO_EOF_SEEN);
}

EXPORTED int ferror(FILE *stream)
{
    static struct byte_call call = {.name = "ferror"};
    return has_flag(&call, stream, _IO_ERR_SEEN);
}

/* Before glibc 2.28, getc() and putc() were macros for these. */
EXPORTED int _IO_getc(FILE *stream);
EXPORTED int _IO_putc(int byte, FILE *stream);

int _IO_getc(FILE *stream)
{
    static struct byte_call call = {.name = "_IO_getc"};
    return get_byte(&call, stream);
}

int _IO_putc(int byte, FILE *stream)
{
    static struct byte_call call = {.name = "_IO_putc"};
    return put_byte(&call, byte, stream);
}
