#include "tools/cli/internal.h"

#include "shim/blas/link/link.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DEEPEST_SCRIPT_CHAIN 4

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool binary_locate(const char *name, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_file(path);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        const int length = (int)strcspn(folders, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, folders, length ? "" : ".", name) <
                PATH_MAX &&
            is_file(path) && access(path, X_OK) == 0)
            return true;
        folders += length;
        if (!*folders)
            return false;
    }
}

/* Replaces a script's path with that of its interpreter. False if it is no script. */
static bool follow_script(char path[PATH_MAX])
{
    char line[256] = "";
    FILE *stream = is_file(path) ? fopen(path, "re") : NULL;
    if (!stream)
        return false;
    const bool is_script = fgets(line, sizeof line, stream) && strncmp(line, "#!", 2) == 0;
    fclose(stream);
    char *rest = NULL;
    const char *interpreter = is_script ? strtok_r(line + 2, " \t\n", &rest) : NULL;
    if (!interpreter)
        return false;
    if (strcmp(basename(interpreter), "env") == 0) {
        for (const char *word; (word = strtok_r(NULL, " \t\n", &rest));) {
            if (word[0] != '-' && !strchr(word, '=') && binary_locate(word, path))
                return true;
        }
    }
    snprintf(path, PATH_MAX, "%s", interpreter);
    return true;
}

static bool gains_privileges(const char *path)
{
    struct stat status;
    struct statvfs filesystem;
    if (stat(path, &status) != 0 ||
        (statvfs(path, &filesystem) == 0 && filesystem.f_flag & ST_NOSUID))
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static void add_symbol(struct symbol_list *list, const char *name)
{
    const size_t used = strlen(list->names);
    if (list->shown == list->count++ && used + strlen(name) + 1 < sizeof list->names) {
        snprintf(list->names + used, sizeof list->names - used, "%s%s", used ? " " : "", name);
        list->shown++;
    }
}

static void read_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct binary *binary)
{
    Elf_Data *data = elf_getdata(section, NULL);
    const bool exported = header->sh_type == SHT_DYNSYM;
    /* The full table, where there is one, repeats what the loader's table defines. */
    struct symbol_list defined = {.count = 0};
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        const bool is_defined = symbol.st_shndx != SHN_UNDEF;
        if (name && exported && is_defined && strcmp(name, "malloc") == 0)
            binary->defines_malloc = true;
        /* A function that is defined under one of MKL's other names may be anything. */
        if (name && (exported || is_defined) &&
            (is_intercepted_routine(name) ||
             (!is_defined && symbol_from_name(name, &(struct symbol){0}))))
            add_symbol(is_defined ? &defined : &binary->called, name);
    }
    binary->exports_routines |= exported && defined.count > 0;
    if (defined.count > binary->defined.count)
        binary->defined = defined;
}

static bool section_holds_text(const void *section, const char *text)
{
    const Elf_Data *data = section ? elf_getdata((Elf_Scn *)section, NULL) : NULL;
    return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

static void read_sections(Elf *elf, struct binary *binary)
{
    size_t names_index = 0;
    elf_getshdrstrndx(elf, &names_index);
    bool stripped = true;
    Elf_Scn *constants = NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names_index, header.sh_name);
        if (name && strcmp(name, ".rodata") == 0)
            constants = section;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            read_symbols(elf, section, &header, binary);
        stripped &= header.sh_type != SHT_SYMTAB;
    }
    binary->stripped_blas = stripped && binary->called.count == 0 && binary->defined.count == 0 &&
                            holds_blas_names(section_holds_text, constants);
}

/* A static program may have a dynamic section too, to relocate itself: it then says it is a PIE. */
static bool is_shared_library(Elf *elf, const GElf_Phdr *dynamic)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
            return false;
    }
    return true;
}

static void read_segments(Elf *elf, const GElf_Ehdr *header, struct binary *binary)
{
    bool has_loader = false;
    bool shared = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        has_loader |= segment.p_type == PT_INTERP;
        if (segment.p_type == PT_DYNAMIC && header->e_type == ET_DYN)
            shared = is_shared_library(elf, &segment);
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W) {
            binary->data_bytes = add_u64(binary->data_bytes, segment.p_memsz);
            binary->bss_bytes =
                add_u64(binary->bss_bytes, sub_u64(segment.p_memsz, segment.p_filesz));
        }
    }
    binary->is_library = shared && !has_loader;
    binary->kind = has_loader || shared ? BINARY_DYNAMIC : BINARY_STATIC;
}

static void read_elf(Elf *elf, struct binary *binary)
{
    const ElfW(Ehdr) *own = (const void *)__ehdr_start;
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
        binary->kind = BINARY_NOT_ELF;
    } else if (header.e_machine != own->e_machine ||
               header.e_ident[EI_CLASS] != own->e_ident[EI_CLASS]) {
        binary->kind = BINARY_FOREIGN;
    } else {
        read_segments(elf, &header, binary);
        read_sections(elf, binary);
    }
}

void binary_inspect(const char *path, struct binary *binary)
{
    *binary = (struct binary){.kind = BINARY_UNREADABLE};
    snprintf(binary->path, sizeof binary->path, "%s", path);
    for (int depth = 0; depth < DEEPEST_SCRIPT_CHAIN && follow_script(binary->path); depth++)
        binary->is_script = true;
    binary->gains_privileges = gains_privileges(binary->path);
    const int fd = is_file(binary->path) ? open(binary->path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    read_elf(elf, binary);
    elf_end(elf);
    close(fd);
}
