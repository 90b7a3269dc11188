#include "shim/os/proc/proc.h"

#include "shim/os/threads/threads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum { LINE_BYTES = 2048 };

void kernel_path_with_number(char *path, const char *start, uint64_t number)
{
    char digits[21] = "";
    char *first = digits + sizeof digits - 1;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    path[0] = '\0';
    kernel_path_append(path, start);
    kernel_path_append(path, first);
}

bool kernel_path_append(char *path, const char *more)
{
    const size_t length = strlen(path);
    const size_t added = strlen(more);
    if (length + added >= KERNEL_PATH_BYTES)
        return false;
    memcpy(path + length, more, added + 1);
    return true;
}

/* libc's open, read and close are cancellation points, and malloc must not be one. */
static long open_file(struct kernel_file file)
{
    char path[KERNEL_PATH_BYTES];
    path[0] = '\0';
    if (!kernel_path_append(path, file.folder) || !kernel_path_append(path, file.name))
        return -1;
    return RAW(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

static long read_some(long fd, char *into, size_t bytes)
{
    long got = 0;
    while ((got = RAW(SYS_read, fd, into, bytes)) == -EINTR)
        ;
    return got;
}

static bool visit_lines(long fd, line_visitor *visit, void *context)
{
    char buffer[LINE_BYTES + 1];
    buffer[0] = '\0';
    size_t filled = 0;
    bool in_overflow = false; /* the buffer starts with the rest of a line that was cut off */
    for (;;) {
        const long got = read_some(fd, buffer + filled, LINE_BYTES - filled);
        if (got < 0)
            return false;
        filled += (size_t)got;
        buffer[filled] = '\0';
        char *line = buffer;
        for (char *end = strchr(line, '\n'); end; line = end + 1, end = strchr(line, '\n')) {
            *end = '\0';
            if (!in_overflow && !visit(line, context))
                return true;
            in_overflow = false;
        }
        filled -= (size_t)(line - buffer);
        if (got == 0 || filled == LINE_BYTES) {
            if ((filled > 0 && !in_overflow && !visit(line, context)) || got == 0)
                return true;
            in_overflow = true;
            filled = 0;
        }
        memmove(buffer, line, filled);
    }
}

bool kernel_descriptor_lines(long fd, line_visitor *visit, void *context)
{
    return RAW(SYS_lseek, fd, 0, SEEK_SET) == 0 && visit_lines(fd, visit, context);
}

bool kernel_file_lines_here(struct kernel_file file, line_visitor *visit, void *context)
{
    const long fd = open_file(file);
    if (fd < 0)
        return false;
    const bool was_read = visit_lines(fd, visit, context);
    RAW(SYS_close, fd);
    return was_read;
}

struct read_request {
    struct kernel_file file;
    line_visitor *visit;
    void *context;
    bool was_read;
};

static void read_lines(void *argument)
{
    struct read_request *request = argument;
    request->was_read = kernel_file_lines_here(request->file, request->visit, request->context);
}

bool kernel_file_lines(struct kernel_file file, line_visitor *visit, void *context)
{
    struct read_request request = {file, visit, context, false};
    private_fd_run(read_lines, &request);
    return request.was_read;
}

bool kernel_folder_numbers(long folder_fd, void (*visit)(long number, void *context), void *context)
{
    _Alignas(struct dirent64) char entries[4096] = "";
    long bytes = RAW(SYS_lseek, folder_fd, 0, SEEK_SET);
    while (bytes >= 0 && (bytes = RAW(SYS_getdents64, folder_fd, entries, sizeof entries)) > 0) {
        for (long at = 0; at < bytes;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            const uint64_t number = kernel_number(entry->d_name);
            if (number != UNBOUNDED)
                visit((long)number, context);
            at += entry->d_reclen;
        }
    }
    return bytes == 0;
}

bool kernel_path_numbers(const char *path, void (*visit)(long number, void *context), void *context)
{
    const long folder = RAW(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    const bool is_listed = kernel_folder_numbers(folder, visit, context);
    RAW(SYS_close, folder);
    return is_listed;
}

static void close_unless(long fd, void *kept_fd)
{
    if (fd != *(const long *)kept_fd)
        RAW(SYS_close, fd);
}

bool kernel_close_each_descriptor(void)
{
    RAW(SYS_close, 0); /* in case the table is full */
    long folder = RAW(SYS_openat, AT_FDCWD, "/proc/thread-self/fd", O_RDONLY | O_DIRECTORY);
    return kernel_folder_numbers(folder, close_unless, &folder) && RAW(SYS_close, folder) == 0;
}

uint64_t kernel_number(const char *text)
{
    text += strspn(text, " \t");
    if (*text < '0' || *text > '9')
        return UNBOUNDED;
    uint64_t value = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        value = add_u64(mul_u64(value, 10), (uint64_t)(*text - '0'));
    if (*text != '\0' && *text != ' ' && *text != '\t')
        return UNBOUNDED;
    return strcmp(text, " kB") == 0 ? mul_u64(value, KIB) : value;
}

uint64_t kernel_number_after(const char *text, unsigned skipped)
{
    for (; skipped > 0 && text; skipped--)
        text = strchr(text + 1, ' ');
    return text ? kernel_number(text) : UNBOUNDED;
}

/* "12 (a name) S 11 12 12 0 -1 4194368 ...". The name may hold brackets and newlines. */
bool kernel_take_stat(char *line, void *stat)
{
    const char *name_end = strrchr(line, ')');
    if (name_end && name_end[1] == ' ')
        *(struct task_stat *)stat =
            (struct task_stat){.state = name_end[2],
                               .parent = kernel_number_after(name_end, 2),
                               .flags = kernel_number_after(name_end, 7),
                               .user_ticks = kernel_number_after(name_end, 12),
                               .threads = kernel_number_after(name_end, 18),
                               .start_ticks = kernel_number_after(name_end, 20)};
    return true;
}

bool kernel_take_number(char *line, void *value)
{
    *(uint64_t *)value = kernel_number(line);
    return false;
}

uint64_t kernel_file_number(struct kernel_file file)
{
    uint64_t value = UNBOUNDED;
    kernel_file_lines(file, kernel_take_number, &value);
    return value;
}

struct field_search {
    const struct kernel_field *fields;
    size_t missing;
};

static bool take_field(char *line, void *context)
{
    struct field_search *search = context;
    for (const struct kernel_field *field = search->fields; field->key; field++) {
        if (field->key[0] != line[0])
            continue;
        const size_t length = strlen(field->key);
        if (strncmp(line, field->key, length) != 0 || (line[length] != ':' && line[length] != ' '))
            continue;
        const uint64_t value = kernel_number(line + length + 1);
        if (value != UNBOUNDED)
            *field->value = value;
        search->missing--;
    }
    return search->missing > 0;
}

static struct field_search search_for(const struct kernel_field *fields)
{
    struct field_search search = {fields, 0};
    while (fields[search.missing].key)
        search.missing++;
    return search;
}

bool kernel_file_fields(struct kernel_file file, const struct kernel_field *fields)
{
    struct field_search search = search_for(fields);
    return kernel_file_lines(file, take_field, &search);
}

void kernel_text_fields(char *text, const struct kernel_field *fields)
{
    struct field_search search = search_for(fields);
    for (char *end = strchr(text, '\n'); end && search.missing > 0; end = strchr(text, '\n')) {
        *end = '\0';
        take_field(text, &search);
        *end = '\n';
        text = end + 1;
    }
}
