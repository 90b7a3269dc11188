/* The fields of a stream that we use are those that glibc's own header uses, so they can't change.
 */
#include "shim/entry/internal.h"

#include "shim/os/threads/threads.h"

#include <stdio.h>
#include <string.h>

enum function { GETC, GETCHAR, PUTC, UNGETC, FEOF, FERROR, FUNCTIONS };

/* Each is set before any call is led to the stand-in that needs it. */
static void *_Atomic in_glibc[FUNCTIONS];
static const atomic_uint *_Atomic glibc_threads;

#define IN_GLIBC(function, name) ((__typeof__(name) *)in_glibc[function])

/* glibc always locks a stream that has functions in place of a descriptor. */
static inline bool needs_lock(const FILE *stream)
{
    return __builtin_expect(!thread_has_no_siblings(glibc_threads) || stream->_fileno < 0, 0);
}

static inline bool can_get(const FILE *stream)
{
    return !needs_lock(stream) && stream->_IO_read_ptr < stream->_IO_read_end;
}

static int get_byte(FILE *stream)
{
    return can_get(stream) ? (unsigned char)*stream->_IO_read_ptr++ : IN_GLIBC(GETC, getc)(stream);
}

static int get_input_byte(void)
{
    return can_get(stdin) ? (unsigned char)*stdin->_IO_read_ptr++ : IN_GLIBC(GETCHAR, getchar)();
}

static int put_byte(int byte, FILE *stream)
{
    if (needs_lock(stream) || stream->_IO_write_ptr >= stream->_IO_write_end)
        return IN_GLIBC(PUTC, putc)(byte, stream);
    *stream->_IO_write_ptr++ = (char)byte;
    return (unsigned char)byte;
}

/* C++'s std::cin looks at each byte by getting it and putting it back. */
static int unget_byte(int byte, FILE *stream)
{
    if (byte == EOF || needs_lock(stream) || (stream->_flags & _IO_EOF_SEEN) ||
        stream->_IO_read_ptr <= stream->_IO_read_base ||
        (unsigned char)stream->_IO_read_ptr[-1] != byte)
        return IN_GLIBC(UNGETC, ungetc)(byte, stream);
    stream->_IO_read_ptr--;
    return byte;
}

static int is_at_end(FILE *stream)
{
    return needs_lock(stream) ? IN_GLIBC(FEOF, feof)(stream) : (stream->_flags & _IO_EOF_SEEN) != 0;
}

static int has_error(FILE *stream)
{
    return needs_lock(stream) ? IN_GLIBC(FERROR, ferror)(stream)
                              : (stream->_flags & _IO_ERR_SEEN) != 0;
}

/*
 * Before glibc 2.28, getc() and putc() were macros for the names with _IO_. putchar() is left out,
 * since glibc's always locks.
 */
static enum function function_named(const char *name)
{
    static const struct {
        char name[sizeof "_IO_getc"];
        enum function function;
    } rows[] = {{"getc", GETC}, {"fgetc", GETC},   {"_IO_getc", GETC}, {"getchar", GETCHAR},
                {"putc", PUTC}, {"fputc", PUTC},   {"_IO_putc", PUTC}, {"ungetc", UNGETC},
                {"feof", FEOF}, {"ferror", FERROR}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (name[0] == rows[i].name[0] && name[1] == rows[i].name[1] &&
            strcmp(name, rows[i].name) == 0)
            return rows[i].function;
    return FUNCTIONS;
}

static void *const stand_ins[FUNCTIONS] = {
    [GETC] = get_byte,     [GETCHAR] = get_input_byte, [PUTC] = put_byte,
    [UNGETC] = unget_byte, [FEOF] = is_at_end,         [FERROR] = has_error};

bool is_byte_stream_function(const char *name)
{
    return function_named(name) != FUNCTIONS;
}

void *byte_stream_stand_in(const struct reference *reference, const struct member *referrer,
                           const struct object_list *object_list)
{
    const enum function function = function_named(reference->name);
    const struct image *glibc =
        function == FUNCTIONS ? NULL : glibc_called_by(reference, referrer, object_list);
    /* libc has kept this count since version 2.34, for debuggers. */
    if (glibc && !glibc_threads)
        glibc_threads = image_define(glibc, &(struct reference){.name = "__nptl_nthreads"}).address;
    if (!glibc || !glibc_threads)
        return NULL;
    in_glibc[function] = image_define(glibc, reference).address;
    return stand_ins[function];
}
