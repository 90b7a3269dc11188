#include "shim/loader/image.h"

#include "shim/loader/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

static int take_first(struct dl_phdr_info *info, size_t size, void *image)
{
    (void)size;
    *(struct image *)image = image_of(info);
    return 1;
}

/* NULL unless all of that lies in the file. The kernel runs a file whose tables are cut off. */
static const void *part_of(const struct executable *executable, uint64_t offset, uint64_t bytes)
{
    return offset <= executable->file_bytes && bytes <= executable->file_bytes - offset
               ? (const char *)executable->file + offset
               : NULL;
}

static bool is_the_loaded_file(const struct executable *executable)
{
    const size_t bytes = executable->image.segment_count * sizeof(Elf64_Phdr);
    const Elf64_Ehdr *header = part_of(executable, 0, sizeof *header);
    const void *segments = header ? part_of(executable, header->e_phoff, bytes) : NULL;
    return segments && memcmp(segments, executable->image.segments, bytes) == 0;
}

static bool map_file(struct executable *executable, const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat status = {0};
    void *file = fstat(fd, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    close(fd);
    if (file == MAP_FAILED)
        return false;
    executable->file = file;
    executable->file_bytes = (size_t)status.st_size;
    if (!is_the_loaded_file(executable))
        executable_close(executable);
    return executable->file != NULL;
}

static bool find_table(struct executable *executable, uint32_t type)
{
    const Elf64_Ehdr *header = executable->file;
    const Elf64_Shdr *sections =
        part_of(executable, header->e_shoff, header->e_shnum * sizeof *sections);
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type != type || sections[i].sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *names = &sections[sections[i].sh_link];
        executable->symbols = part_of(executable, sections[i].sh_offset, sections[i].sh_size);
        executable->strings = part_of(executable, names->sh_offset, names->sh_size);
        executable->string_bytes = names->sh_size;
        if (!executable->symbols || !executable->strings || names->sh_size == 0 ||
            executable->strings[names->sh_size - 1] != '\0')
            return false;
        executable->symbol_count = sections[i].sh_size / sizeof(Elf64_Sym);
        return true;
    }
    return false;
}

bool executable_open(struct executable *executable)
{
    *executable = (struct executable){.is_stripped = true};
    loader_walk(take_first, &executable->image);
    /* The first is the loader's file if the program was started as its argument. */
    if (!map_file(executable, "/proc/self/exe") && !map_file(executable, program_invocation_name))
        return false;
    executable->is_stripped = !find_table(executable, SHT_SYMTAB);
    if (executable->is_stripped)
        find_table(executable, SHT_DYNSYM);
    return true;
}

void executable_close(struct executable *executable)
{
    pages_unmap(executable->file, executable->file_bytes);
    executable->file = NULL;
    executable->symbol_count = 0;
}

struct executable_symbol executable_next(const struct executable *executable, size_t *place)
{
    while (*place < executable->symbol_count) {
        const Elf64_Sym *symbol = &executable->symbols[(*place)++];
        const int type = ELF64_ST_TYPE(symbol->st_info);
        char *address = (char *)(executable->image.base + symbol->st_value);
        if (symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT) &&
            symbol->st_name < executable->string_bytes && image_holds(&executable->image, address))
            return (struct executable_symbol){executable->strings + symbol->st_name, address,
                                              symbol->st_size, type == STT_FUNC};
    }
    return (struct executable_symbol){0};
}

void *executable_find(const struct executable *executable, const char *name)
{
    size_t place = 0;
    struct executable_symbol symbol = executable_next(executable, &place);
    while (symbol.address && strcmp(symbol.name, name) != 0)
        symbol = executable_next(executable, &place);
    return symbol.address;
}
