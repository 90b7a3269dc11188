/*
 * CPython's frames. Its own functions for walking them make objects, which can't be done from
 * inside its allocator, so the frames are read by their offsets in each version.
 */
#include "shim/record/script/internal.h"

#include "shim/os/os.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

enum {
    NONE = -1,
    TYPE_OFFSET = 8,
    SIZE_OFFSET = 16,
    TEXT_STATE_OFFSET = 32,
    TEXT_IS_COMPACT = 0x20,
    WIDE_TEXT_HEAD_BYTES = 32, /* more than that of ASCII, at most */
    MOST_TEXT_CHARACTERS = 16384,
    MOST_CALLS_TO_SHELL = 6, /* between a cell and the call that has its text */
    CODE_HEAD_BYTES = 128,
    TEXT_IS_COMPACT_ASCII = 0x60,
    LARGEST_STRUCTURE_BYTES = 112,
    NAME_BYTES = 512
};

/* Offsets in bytes, from the headers of each version. */
static const struct layout {
    int minor_version;
    int thread_frame, holder_frame;         /* 3.11 and 3.12 keep the frame in a holder */
    int frame_caller, frame_code, frame_at; /* in a frame */
    int code_file, code_name, code_start;   /* in a code object */
    int step_bytes;  /* without `code_start`, a frame has an index, in steps of this size */
    int ascii_start; /* in a string */
    int frame_locals;
} layouts[] = {
    {9, 24, NONE, 24, 32, 104, 104, 112, NONE, 1, 48, 360},
    {10, 24, NONE, 24, 32, 96, 104, 112, NONE, 2, 48, 352},
    {11, 56, 8, 48, 32, 56, 112, 120, 184, 0, 48, 72},
    {12, 56, 0, 8, 0, 56, 112, 120, 192, 0, 40, 72},
    {13, 72, NONE, 8, 0, 56, 112, 120, 200, 0, 40, 72},
    {14, 72, NONE, 8, 0, 56, 112, 120, 208, 0, 40, 80},
    {15, 72, NONE, 8, 0, 56, 112, 120, 208, 0, 40, 80},
};

static struct {
    const struct layout *layout;
    const void *code_type, *text_type;
    int (*is_initialized)(void);
    const char *(*own_thread)(void);
    const char *(*running_thread)(void);
    int (*line_at)(const void *code, int byte_offset);
    ssize_t (*text_length)(const void *text);
    uint32_t (*text_character)(const void *text, ssize_t index);
} python;

const void *python_find(void)
{
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "Py_GetVersion");
    if (!version || strncmp(version(), "3.", 2) != 0 || strstr(version(), "free-threading"))
        return NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor_version == strtol(version() + 2, NULL, 10))
            python.layout = &layouts[i];
    python.code_type = dlsym(RTLD_DEFAULT, "PyCode_Type");
    python.text_type = dlsym(RTLD_DEFAULT, "PyUnicode_Type");
    python.is_initialized = dlsym(RTLD_DEFAULT, "Py_IsInitialized");
    python.own_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
    python.running_thread = dlsym(RTLD_DEFAULT, "PyThreadState_GetUnchecked");
    if (!python.running_thread)
        python.running_thread = dlsym(RTLD_DEFAULT, "_PyThreadState_UncheckedGet");
    python.line_at = dlsym(RTLD_DEFAULT, "PyCode_Addr2Line");
    python.text_length = dlsym(RTLD_DEFAULT, "PyUnicode_GetLength");
    python.text_character = dlsym(RTLD_DEFAULT, "PyUnicode_ReadChar");
    const bool has_all = python.layout && python.code_type && python.text_type &&
                         python.is_initialized && python.own_thread && python.running_thread &&
                         python.line_at && python.text_length && python.text_character;
    return has_all ? (const void *)python.line_at : NULL;
}

static const char *pointer_at(const char *structure, int offset)
{
    const char *pointer = NULL;
    memcpy(&pointer, structure + offset, sizeof pointer);
    return pointer;
}

static bool is_a(struct readable_pages *known, const char *object, const void *type, size_t bytes)
{
    return is_readable(known, object, bytes) && pointer_at(object, TYPE_OFFSET) == type;
}

/* Only a compact string holds its own characters. Python might allocate to read any other. */
static bool is_text(struct readable_pages *known, const char *text)
{
    const size_t head_bytes = (size_t)python.layout->ascii_start;
    if (!is_a(known, text, python.text_type, head_bytes))
        return false;
    const size_t length = (uintptr_t)pointer_at(text, SIZE_OFFSET);
    const unsigned state = (unsigned char)text[TEXT_STATE_OFFSET];
    if (length > MOST_TEXT_CHARACTERS || !(state & TEXT_IS_COMPACT))
        return false;
    if ((state & TEXT_IS_COMPACT_ASCII) == TEXT_IS_COMPACT_ASCII)
        return is_readable(known, text, head_bytes + length + 1) && !text[head_bytes + length];
    const size_t character_bytes = state >> 2 & 7;
    return is_readable(known, text, head_bytes + WIDE_TEXT_HEAD_BYTES + length * character_bytes);
}

/* Python keeps a byte of a file's name that is not UTF-8 as a surrogate. */
static char *put_utf8(char *end, uint32_t character)
{
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *end++ = (char)character;
        return end;
    }
    int following = 1 + (character >= 0x800) + (character >= 0x10000);
    *end++ = (char)(0xff80U >> following | character >> 6 * following);
    while (following-- > 0)
        *end++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return end;
}

/* The string's own bytes, or its end in `buffer`. PyUnicode_AsUTF8() would allocate. */
static const char *text_of(const char *text, char buffer[NAME_BYTES])
{
    if ((text[TEXT_STATE_OFFSET] & TEXT_IS_COMPACT_ASCII) == TEXT_IS_COMPACT_ASCII)
        return text + python.layout->ascii_start;
    const ssize_t length = python.text_length(text);
    const ssize_t most = NAME_BYTES / 4 - 1;
    char *end = buffer;
    for (ssize_t i = length > most ? length - most : 0; i < length; i++)
        end = put_utf8(end, python.text_character(text, i));
    *end = '\0';
    return buffer;
}

/* "<string>" is the file of `python -c`, and also of the methods that Python generates. */
static bool is_users_own(const char *file, const char *function)
{
    if (strcmp(file, "<string>") == 0)
        return strncmp(function, "__", 2) != 0 && strcmp(function, "<lambda>") != 0;
    if (file[0] == '<')
        return strncmp(file, "<stdin", strlen("<stdin")) == 0 || strstr(file, "python-input-");
    return !runtime_has(PATH_IS_INSTALLED, file);
}

static int line_of(const char *frame, const char *code)
{
    const struct layout *layout = python.layout;
    int index = 0;
    memcpy(&index, frame + layout->frame_at, sizeof index);
    const intptr_t offset =
        layout->code_start == NONE
            ? (intptr_t)index * layout->step_bytes
            : (intptr_t)pointer_at(frame, layout->frame_at) - (intptr_t)(code + layout->code_start);
    /* Since 3.11, a code object's size is the number of its instructions, of two bytes each. */
    if (layout->code_start != NONE && offset >= 2 * (intptr_t)pointer_at(code, SIZE_OFFSET))
        return 0;
    return python.line_at(code, offset < 0 ? -1 : (int)offset);
}

/* Since 3.14, the low bits of a reference in a frame are flags. */
static const char *object_at(const char *frame, int offset)
{
    return (const char *)((uintptr_t)pointer_at(frame, offset) & ~7UL);
}

/* NULL unless it has a name and a file. */
static const char *code_of(struct readable_pages *known, const char *frame)
{
    const char *code = object_at(frame, python.layout->frame_code);
    return is_a(known, code, python.code_type, CODE_HEAD_BYTES) &&
                   is_text(known, pointer_at(code, python.layout->code_file)) &&
                   is_text(known, pointer_at(code, python.layout->code_name))
               ? code
               : NULL;
}

/* IPython runs a cell from run_cell_async(self, raw_cell, ...). NULL if it is not found. */
static const char *text_of_cell(struct readable_pages *known, const char *frame,
                                char buffer[NAME_BYTES])
{
    const int offset = python.layout->frame_locals + (int)sizeof frame;
    for (int depth = 0; depth < MOST_CALLS_TO_SHELL; depth++) {
        frame = pointer_at(frame, python.layout->frame_caller);
        if (!frame || !is_readable(known, frame, LARGEST_STRUCTURE_BYTES))
            break;
        const char *code = code_of(known, frame);
        if (code && strcmp(text_of(pointer_at(code, python.layout->code_name), buffer),
                           "run_cell_async") == 0)
            return is_readable(known, frame + offset, sizeof frame) &&
                           is_text(known, object_at(frame, offset))
                       ? object_at(frame, offset)
                       : NULL;
    }
    return NULL;
}

/* A line without its indent, in quotes. As in IPython, blank lines at the top don't count. */
static const char *quote_line(const char *cell, int line, char buffer[NAME_BYTES])
{
    const char *full = buffer + sizeof((struct stored_script_frame *)0)->function -
                       sizeof "four...\""; /* a character may take four bytes */
    const ssize_t length = python.text_length(cell);
    char *end = stpcpy(buffer, "\"");
    int at_line = 0;
    for (ssize_t i = 0; i < length && at_line <= line; i++) {
        const uint32_t character = python.text_character(cell, i);
        if (at_line == 0 ? character > ' ' : character == '\n')
            at_line++;
        if (at_line != line || character < ' ' || (character == ' ' && end == buffer + 1))
            continue;
        if (end > full) {
            end = stpcpy(end, "...");
            break;
        }
        end = put_utf8(end, character);
    }
    stpcpy(end, "\"");
    return buffer;
}

static void add_frame(struct script_stack *stack, struct readable_pages *known, const char *frame,
                      bool wants_packages)
{
    const char *code = code_of(known, frame);
    if (!code)
        return;
    char buffers[2][NAME_BYTES];
    const char *file = text_of(pointer_at(code, python.layout->code_file), buffers[0]);
    const char *function = text_of(pointer_at(code, python.layout->code_name), buffers[1]);
    if (wants_packages ? file[0] == '<' : !is_users_own(file, function))
        return;
    const int line = line_of(frame, code);
    /* A cell's file is named by a hash, and is never written, so its text has to name it. */
    if (line > 0 && path_is_notebook_cell(file) &&
        (strcmp(function, "<module>") == 0 || strstr(function, "<cell line"))) {
        const char *cell = text_of_cell(known, frame, buffers[1]);
        function = cell ? quote_line(cell, line, buffers[1]) : "<module>";
    }
    script_stack_add(stack, function, file, line);
}

static void walk(struct script_stack *stack, const char *frame, bool wants_packages)
{
    struct readable_pages known = {{0}};
    for (int depth = 0; frame && depth < MOST_SCRIPT_CALLS && stack->count < RECORD_SCRIPT_DEPTH &&
                        is_readable(&known, frame, LARGEST_STRUCTURE_BYTES);
         depth++, frame = pointer_at(frame, python.layout->frame_caller))
        add_frame(stack, &known, frame, wants_packages);
}

void python_read(struct script_stack *stack, bool by_package)
{
    const char *thread = python.is_initialized() ? python.own_thread() : NULL;
    struct readable_pages known = {{0}};
    if (!thread || !is_readable(&known, thread, LARGEST_STRUCTURE_BYTES) ||
        (!by_package && thread != python.running_thread()))
        return;
    const char *frame = pointer_at(thread, python.layout->thread_frame);
    if (python.layout->holder_frame != NONE)
        frame = frame && is_readable(&known, frame, 2 * sizeof frame)
                    ? pointer_at(frame, python.layout->holder_frame)
                    : NULL;
    walk(stack, frame, false);
    if (stack->count == 0)
        walk(stack, frame, true);
}
