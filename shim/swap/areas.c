#include "shim/swap/areas.h"

#include "shim/os/kernel_file.h"
#include "shim/os/raw.h"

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

struct area_reader {
    area_visitor *visit;
    void *context;
    bool in_full;
    struct area area;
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
static void read_heading(const char *line, struct area_reader *reader)
{
    struct area *area = &reader->area;
    *area = (struct area){.start = take_number(&line, 16)};
    area->end = take_number(&line, 16);
    area->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                       (line[2] == 'x' ? PROT_EXEC : 0);
    area->is_private = line[3] == 'p';
    line += 5;
    area->offset = take_number(&line, 16);
    area->file.device = take_number(&line, 16) << 32;
    area->file.device |= take_number(&line, 16);
    area->file.inode = take_number(&line, 10);
    line += strspn(line, " ");
    const size_t length = strlen(line);
    const size_t cut = sub_u64(length, NAME_BYTES - 1); /* the end of a path says the most */
    memcpy(reader->name, line + cut, length - cut + 1);
}

static void read_attribute(const char *flag, struct area *area)
{
    area->has_attributes = true;
    for (unsigned i = 0; i < ADVISED_COUNT; i++)
        if (strcmp(flag, advised[i].flag) == 0) {
            area->advice |= 1U << i;
            return;
        }
    /* The swap goes round guard pages, but nothing that copies a file's mapping does. */
    if (strcmp(flag, "gu ") != 0 || area->file.inode != 0)
        area->must_stay = true;
}

static void read_flags(const char *flags, struct area *area)
{
    for (; flags[0] == ' ' && flags[1] && flags[2]; flags += 3) {
        const char flag[] = {flags[1], flags[2], ' ', '\0'};
        if (!strstr(plain_flags, flag))
            read_attribute(flag, area);
        area->is_soft_dirty = area->is_soft_dirty || strcmp(flag, "sd ") == 0;
        area->reads_pages = area->reads_pages || strcmp(flag, "rr ") == 0;
        area->reads_huge_pages = area->reads_huge_pages || strcmp(flag, "hg ") == 0;
        area->grows_down = area->grows_down || strcmp(flag, "gd ") == 0;
    }
}

static const char *after(const char *line, const char *key)
{
    const size_t length = strlen(key);
    return line[0] == key[0] && strncmp(line, key, length) == 0 ? line + length : NULL;
}

static bool take_line(char *line, void *argument)
{
    struct area_reader *reader = argument;
    struct area *area = &reader->area;
    const char *value = NULL;
    if (line[0] < 'A' || line[0] > 'Z') {
        read_heading(line, reader);
        return reader->in_full || reader->visit(area, reader->name, reader->context);
    }
    if ((value = after(line, "Rss:")) != NULL)
        area->resident_bytes = kernel_number(value);
    else if ((value = after(line, "Anonymous:")) != NULL)
        area->anonymous_bytes = kernel_number(value);
    else if ((value = after(line, "Shared_Clean:")) || (value = after(line, "Shared_Dirty:")))
        area->shared_bytes += kernel_number(value);
    else if ((value = after(line, "FilePmdMapped:")) != NULL)
        area->huge_file_bytes = kernel_number(value);
    else if ((value = after(line, "Swap:")) != NULL)
        area->away_bytes = kernel_number(value);
    else if ((value = after(line, "ProtectionKey:")) != NULL)
        area->has_attributes = area->must_stay = kernel_number(value) != 0;
    else if ((value = after(line, "VmFlags:")) != NULL) { /* the last line of an area */
        read_flags(value, area);
        return reader->visit(area, reader->name, reader->context);
    }
    return true;
}

static bool read_file(const char *name, struct area_reader *reader)
{
    return kernel_file_lines_here((struct kernel_file){"/proc/thread-self", name}, take_line,
                                  reader);
}

bool areas_read(area_visitor *visit, void *context)
{
    return read_file("/maps", &(struct area_reader){.visit = visit, .context = context});
}

bool areas_read_in_full(area_visitor *visit, void *context)
{
    return read_file("/smaps",
                     &(struct area_reader){.visit = visit, .context = context, .in_full = true});
}

static bool take_first_after(const struct area *area, const char *name, void *argument)
{
    (void)name;
    struct area *found = argument;
    if (area->end <= found->start)
        return true;
    *found = *area;
    return false;
}

bool area_after(uintptr_t address, struct area *found)
{
    *found = (struct area){.start = address};
    return areas_read(take_first_after, found);
}

bool area_advise_alike(const struct area *area, uintptr_t start, uint64_t bytes)
{
    for (unsigned i = 0; i < ADVISED_COUNT; i++)
        if ((area->advice >> i & 1U) && RAW(SYS_madvise, start, bytes, advised[i].advice) != 0)
            return false;
    return true;
}
