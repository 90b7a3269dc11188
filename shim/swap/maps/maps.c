#include "shim/swap/maps/maps.h"

#include "shim/os/os.h"
#include "shim/os/proc/proc.h"

#include <string.h>
#include <sys/mman.h>

enum { NAME_BYTES = 256 };

/* The flags that a new mapping has too, or that are only advice. Any other is an attribute. */
static const char plain_flags[] = "rd wr ex sh mr mw me ms ac nr sd hg nh sr rr gd ";

/* The attributes that madvise() gives to a mapping of a file too. */
static const struct {
    const char *flag;
    int advice;
} advised[] = {{"dc ", MADV_DONTFORK}, {"dd ", MADV_DONTDUMP}, {"mg ", MADV_MERGEABLE}};

enum { ADVISED_COUNT = sizeof advised / sizeof *advised };

struct mapping_reader {
    mapping_visitor *visit;
    void *context;
    bool in_full;
    struct mapping mapping;
    char name[NAME_BYTES];
};

/* Also steps over the character after the number. */
static uint64_t take_number(const char **text, unsigned base)
{
    uint64_t value = 0;
    for (char c = **text; (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); c = *++*text)
        value = value * base + (unsigned)(c <= '9' ? c - '0' : c - 'a' + 10);
    *text += **text != '\0';
    return value;
}

/* "7f00-7f10 rw-p 00002000 fe:00 1234   /usr/lib/libm.so" */
static void read_heading(const char *line, struct mapping_reader *reader)
{
    struct mapping *mapping = &reader->mapping;
    *mapping = (struct mapping){.start = take_number(&line, 16)};
    mapping->end = take_number(&line, 16);
    mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                          (line[2] == 'x' ? PROT_EXEC : 0);
    mapping->is_private = line[3] == 'p';
    line += 5;
    mapping->offset = take_number(&line, 16);
    mapping->file.device = take_number(&line, 16) << 32;
    mapping->file.device |= take_number(&line, 16);
    mapping->file.inode = take_number(&line, 10);
    line += strspn(line, " ");
    const size_t length = strlen(line);
    const size_t cut = sub_u64(length, NAME_BYTES - 1); /* the end of a path says the most */
    memcpy(reader->name, line + cut, length - cut + 1);
}

static void read_attribute(const char *flag, struct mapping *mapping)
{
    mapping->has_attributes = true;
    for (unsigned i = 0; i < ADVISED_COUNT; i++)
        if (strcmp(flag, advised[i].flag) == 0) {
            mapping->advice |= 1U << i;
            return;
        }
    /* The swap goes round guard pages, but nothing that copies a file's mapping does. */
    if (strcmp(flag, "gu ") != 0 || mapping->file.inode != 0)
        mapping->must_stay = true;
}

static void read_flags(const char *flags, struct mapping *mapping)
{
    for (; flags[0] == ' ' && flags[1] && flags[2]; flags += 3) {
        const char flag[] = {flags[1], flags[2], ' ', '\0'};
        if (!strstr(plain_flags, flag))
            read_attribute(flag, mapping);
        mapping->is_soft_dirty = mapping->is_soft_dirty || strcmp(flag, "sd ") == 0;
        mapping->reads_pages = mapping->reads_pages || strcmp(flag, "rr ") == 0;
        mapping->reads_huge_pages = mapping->reads_huge_pages || strcmp(flag, "hg ") == 0;
        mapping->grows_down = mapping->grows_down || strcmp(flag, "gd ") == 0;
    }
}

static const char *after(const char *line, const char *key)
{
    const size_t length = strlen(key);
    return line[0] == key[0] && strncmp(line, key, length) == 0 ? line + length : NULL;
}

static bool take_line(char *line, void *argument)
{
    struct mapping_reader *reader = argument;
    struct mapping *mapping = &reader->mapping;
    const char *value = NULL;
    if (line[0] < 'A' || line[0] > 'Z') {
        read_heading(line, reader);
        return reader->in_full || reader->visit(mapping, reader->name, reader->context);
    }
    if ((value = after(line, "Rss:")) != NULL)
        mapping->resident_bytes = kernel_number(value);
    else if ((value = after(line, "Anonymous:")) != NULL)
        mapping->anonymous_bytes = kernel_number(value);
    else if ((value = after(line, "Shared_Clean:")) || (value = after(line, "Shared_Dirty:")))
        mapping->shared_bytes += kernel_number(value);
    else if ((value = after(line, "FilePmdMapped:")) != NULL)
        mapping->huge_file_bytes = kernel_number(value);
    else if ((value = after(line, "Swap:")) != NULL)
        mapping->away_bytes = kernel_number(value);
    else if ((value = after(line, "ProtectionKey:")) != NULL)
        mapping->has_attributes = mapping->must_stay = kernel_number(value) != 0;
    else if ((value = after(line, "VmFlags:")) != NULL) { /* the last line of a mapping */
        read_flags(value, mapping);
        return reader->visit(mapping, reader->name, reader->context);
    }
    return true;
}

static bool read_file(const char *name, struct mapping_reader *reader)
{
    return kernel_file_lines_here((struct kernel_file){"/proc/thread-self", name}, take_line,
                                  reader);
}

bool mappings_read(mapping_visitor *visit, void *context)
{
    return read_file("/maps", &(struct mapping_reader){.visit = visit, .context = context});
}

bool mappings_read_in_full(mapping_visitor *visit, void *context)
{
    return read_file("/smaps",
                     &(struct mapping_reader){.visit = visit, .context = context, .in_full = true});
}

static bool take_first_after(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct mapping *found = argument;
    if (mapping->end <= found->start)
        return true;
    *found = *mapping;
    return false;
}

bool mapping_after(uintptr_t address, struct mapping *found)
{
    *found = (struct mapping){.start = address};
    return mappings_read(take_first_after, found);
}

bool mapping_advise_alike(const struct mapping *mapping, uintptr_t start, uint64_t bytes)
{
    for (unsigned i = 0; i < ADVISED_COUNT; i++)
        if ((mapping->advice >> i & 1U) && RAW(SYS_madvise, start, bytes, advised[i].advice) != 0)
            return false;
    return true;
}
