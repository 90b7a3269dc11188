#include "shim/loader/image.h"

#include <string.h>

enum { VERSION_HIDDEN = 0x8000, OLDEST_VERSION = 2 };

uintptr_t image_thread_pointer(void)
{
#ifdef __x86_64__
    uintptr_t pointer = 0;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}

struct image image_of(const struct dl_phdr_info *info)
{
    struct image image = {info->dlpi_name,
                          info->dlpi_addr,
                          info->dlpi_phdr,
                          info->dlpi_phnum,
                          NULL,
                          info->dlpi_tls_modid,
                          (uintptr_t)info->dlpi_tls_data - image_thread_pointer()};
    for (size_t i = 0; i < image.segment_count; i++)
        if (image.segments[i].p_type == PT_DYNAMIC)
            image.dynamic = (const Elf64_Dyn *)(image.base + image.segments[i].p_vaddr);
    return image;
}

static uintptr_t our_start(void)
{
    return (uintptr_t)__ehdr_start;
}

struct image image_of_ourselves(void)
{
    const Elf64_Ehdr *header = (const void *)our_start();
    return image_of(&(struct dl_phdr_info){our_start(), "",
                                           (const Elf64_Phdr *)(our_start() + header->e_phoff),
                                           .dlpi_phnum = header->e_phnum});
}

bool image_holds(const struct image *image, const void *address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)address - (image->base + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

void image_each_code_segment(const struct image *image,
                             void (*visit)(const void *start, uint64_t bytes, void *argument),
                             void *argument)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            visit((const void *)(image->base + segment->p_vaddr), segment->p_memsz, argument);
    }
}

static const Elf64_Dyn *entry_of(const struct image *image, int64_t tag)
{
    for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry;
    return NULL;
}

static uint64_t number_of(const struct image *image, int64_t tag)
{
    const Elf64_Dyn *entry = entry_of(image, tag);
    return entry ? entry->d_un.d_val : 0;
}

/*
 * The loader has added the base to these addresses, unless the dynamic section is read-only. It
 * never does so for the versions. A base is negative if the object lies below its linked address.
 */
static const void *table_at(const struct image *image, const Elf64_Dyn *entry)
{
    if (!entry)
        return NULL;
    const uintptr_t address = entry->d_un.d_ptr;
    const bool has_base = entry->d_tag != DT_VERDEF && entry->d_tag != DT_VERNEED &&
                          (intptr_t)address >= (intptr_t)image->base;
    return (const void *)(has_base ? address : image->base + address);
}

static const void *table_of(const struct image *image, int64_t tag)
{
    return table_at(image, entry_of(image, tag));
}

static const char *string_at(const struct image *image, uint64_t offset)
{
    return (const char *)table_of(image, DT_STRTAB) + offset;
}

const char *image_name(const struct image *image)
{
    const Elf64_Dyn *entry = entry_of(image, DT_SONAME);
    return entry ? string_at(image, entry->d_un.d_val) : NULL;
}

static const char *next_name(const struct image *image, size_t *place, int64_t tag, int64_t or_tag)
{
    while (image->dynamic && image->dynamic[*place].d_tag != DT_NULL) {
        const Elf64_Dyn *entry = &image->dynamic[(*place)++];
        if (entry->d_tag == tag || entry->d_tag == or_tag)
            return string_at(image, entry->d_un.d_val);
    }
    return NULL;
}

const char *image_next_dependency(const struct image *image, size_t *place)
{
    return next_name(image, place, DT_NEEDED, DT_NEEDED);
}

const char *image_next_filtee(const struct image *image, size_t *place)
{
    return next_name(image, place, DT_FILTER, DT_AUXILIARY);
}

/* The entry that lies `offset` bytes on. An offset of 0 ends a list. */
static const void *follow(const void *entry, uint32_t offset)
{
    return offset ? (const char *)entry + offset : NULL;
}

struct symbols {
    const struct image *image;
    const Elf64_Sym *entries;
    const char *strings;
    const uint16_t *versions; /* may be NULL, as may the hash tables */
    const uint32_t *gnu_table, *classic_table;
    const Elf64_Verdef *own_versions; /* may be NULL, as may `needed_versions` */
    const Elf64_Verneed *needed_versions;
};

static struct symbols symbols_of(const struct image *image)
{
    struct symbols symbols = {.image = image};
    for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            symbols.entries = table_at(image, entry);
        else if (entry->d_tag == DT_STRTAB)
            symbols.strings = table_at(image, entry);
        else if (entry->d_tag == DT_VERSYM)
            symbols.versions = table_at(image, entry);
        else if (entry->d_tag == DT_GNU_HASH)
            symbols.gnu_table = table_at(image, entry);
        else if (entry->d_tag == DT_HASH)
            symbols.classic_table = table_at(image, entry);
        else if (entry->d_tag == DT_VERDEF)
            symbols.own_versions = table_at(image, entry);
        else if (entry->d_tag == DT_VERNEED)
            symbols.needed_versions = table_at(image, entry);
    }
    return symbols;
}

static uint16_t version_number(const struct symbols *symbols, size_t index)
{
    return symbols->versions ? symbols->versions[index] & ~VERSION_HIDDEN : 0;
}

static const char *version_name(const struct symbols *symbols, uint16_t number)
{
    if (number < OLDEST_VERSION)
        return NULL;
    for (const Elf64_Verdef *own = symbols->own_versions; own; own = follow(own, own->vd_next))
        if (own->vd_ndx == number)
            return symbols->strings +
                   ((const Elf64_Verdaux *)((const char *)own + own->vd_aux))->vda_name;
    for (const Elf64_Verneed *file = symbols->needed_versions; file;
         file = follow(file, file->vn_next))
        for (const Elf64_Vernaux *needed = follow(file, file->vn_aux); needed;
             needed = follow(needed, needed->vna_next))
            if ((needed->vna_other & ~VERSION_HIDDEN) == number)
                return symbols->strings + needed->vna_name;
    return NULL;
}

struct search {
    const struct symbols *symbols;
    const struct reference *reference;
    size_t found; /* the best so far, or STN_UNDEF */
    size_t count; /* of the definitions that it has seen */
};

/*
 * A versioned reference takes that version, or a symbol that has none. An unversioned relocation
 * prefers the oldest version, and dlsym() takes the default. True if no better symbol can follow.
 */
static bool consider(struct search *search, size_t index)
{
    const struct symbols *symbols = search->symbols;
    const struct reference *reference = search->reference;
    const Elf64_Sym *symbol = &symbols->entries[index];
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        strcmp(symbols->strings + symbol->st_name, reference->name) != 0)
        return false;
    search->count++;
    const uint16_t number = version_number(symbols, index);
    const char *version = version_name(symbols, number);
    const bool is_exact =
        !version || (reference->version ? strcmp(version, reference->version) == 0
                                        : reference->is_relocation && number == OLDEST_VERSION);
    if (is_exact || (!reference->version && !(symbols->versions[index] & VERSION_HIDDEN)))
        search->found = index;
    return is_exact;
}

/* They lie past the table's header and its Bloom filter. */
static const uint32_t *gnu_buckets(const uint32_t *table)
{
    return table + 4 + 2 * (size_t)table[2];
}

static void search_gnu_table(struct search *search, const uint32_t *table)
{
    const uint32_t bucket_count = table[0];
    const uint32_t first_hashed = table[1];
    const uint32_t *buckets = gnu_buckets(table);
    const uint32_t *chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = search->reference->name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; index++) {
        const uint32_t link = chains[index - first_hashed];
        if (((link | 1) == (hash | 1) && consider(search, index)) || (link & 1))
            return;
    }
}

static void search_classic_table(struct search *search, const uint32_t *table)
{
    const uint32_t *buckets = table + 2;
    const uint32_t *chains = buckets + table[0];
    uint32_t hash = 0;
    for (const char *letter = search->reference->name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = buckets[hash % table[0]];
    while (index != STN_UNDEF && !consider(search, index))
        index = chains[index];
}

static struct search search_table(const struct symbols *symbols, const struct reference *reference)
{
    struct search search = {symbols, reference, .found = STN_UNDEF};
    const uint32_t *table = symbols->gnu_table ? symbols->gnu_table : symbols->classic_table;
    if (table && table[0] > 0 && symbols->entries && symbols->strings)
        (symbols->gnu_table ? search_gnu_table : search_classic_table)(&search, table);
    return search;
}

/* STN_UNDEF if there is none. */
static size_t find_symbol(const struct symbols *symbols, const struct reference *reference)
{
    return search_table(symbols, reference).found;
}

const char *image_only_version(const struct image *image, const char *name)
{
    const struct symbols symbols = symbols_of(image);
    const struct reference reference = {.name = name};
    const struct search search = search_table(&symbols, &reference);
    return search.count == 1 && search.found != STN_UNDEF
               ? version_name(&symbols, version_number(&symbols, search.found))
               : NULL;
}

static struct image_symbol definition_at(const struct symbols *symbols, size_t index)
{
    const Elf64_Sym *symbol = &symbols->entries[index];
    return (struct image_symbol){(void *)(symbols->image->base + symbol->st_value),
                                 symbols->strings + symbol->st_name,
                                 version_name(symbols, version_number(symbols, index)),
                                 ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC, symbol};
}

struct image_symbol image_define(const struct image *image, const struct reference *reference)
{
    const struct symbols symbols = symbols_of(image);
    const size_t found = find_symbol(&symbols, reference);
    if (found == STN_UNDEF || !symbols.entries)
        return (struct image_symbol){0};
    return definition_at(&symbols, found);
}

/* Every definition lies below this index. Only the hash tables tell where the symbols end. */
static size_t end_of_definitions(const struct symbols *symbols)
{
    const uint32_t *table = symbols->gnu_table;
    if (!table)
        return symbols->classic_table ? symbols->classic_table[1] : 0;
    const uint32_t *buckets = gnu_buckets(table);
    const uint32_t *chains = buckets + table[0];
    size_t last = STN_UNDEF;
    for (size_t i = 0; i < table[0]; i++)
        last = max_u64(last, buckets[i]);
    while (last != STN_UNDEF && !(chains[last - table[1]] & 1))
        last++;
    return last + 1;
}

void image_each_shared_definition(const struct image *image, const struct image *other,
                                  void (*visit)(const struct image_symbol *symbol, void *argument),
                                  void *argument)
{
    const struct symbols symbols = symbols_of(image);
    const struct symbols others = symbols_of(other);
    if (!symbols.entries || !symbols.strings)
        return;
    const size_t end = end_of_definitions(&symbols);
    for (size_t index = STN_UNDEF + 1; index < end; index++) {
        const struct reference name = {.name = symbols.strings + symbols.entries[index].st_name};
        if (symbols.entries[index].st_shndx == SHN_UNDEF ||
            find_symbol(&others, &name) == STN_UNDEF)
            continue;
        const struct image_symbol symbol = definition_at(&symbols, index);
        visit(&symbol, argument);
    }
}

static bool binds_at_load(const struct image *image)
{
    return entry_of(image, DT_BIND_NOW) || (number_of(image, DT_FLAGS) & DF_BIND_NOW) ||
           (number_of(image, DT_FLAGS_1) & DF_1_NOW);
}

/* One name, or all that an object defines, or some imports, or else every name. */
struct names {
    const char *only;
    struct symbols definer;
    bool (*wants_import)(const char *name);
};

static bool includes(const struct names *names, const Elf64_Sym *symbol, const char *name)
{
    if (names->wants_import)
        return symbol->st_shndx == SHN_UNDEF &&
               (ELF64_ST_BIND(symbol->st_info) == STB_WEAK || names->wants_import(name));
    if (names->only)
        return strcmp(name, names->only) == 0;
    return !names->definer.image ||
           find_symbol(&names->definer, &(struct reference){.name = name}) != STN_UNDEF;
}

#ifdef __x86_64__
enum {
    CALL = R_X86_64_JUMP_SLOT,
    ADDRESS = R_X86_64_GLOB_DAT,
    POINTER = R_X86_64_64,
    COPY = R_X86_64_COPY,
    TLS_MODULE = R_X86_64_DTPMOD64,
    TLS_OFFSET = R_X86_64_TPOFF64,
    TLS_DESCRIPTOR = R_X86_64_TLSDESC
};
#else
enum {
    CALL = R_AARCH64_JUMP_SLOT,
    ADDRESS = R_AARCH64_GLOB_DAT,
    POINTER = R_AARCH64_ABS64,
    COPY = R_AARCH64_COPY,
    TLS_MODULE = R_AARCH64_TLS_DTPMOD,
    TLS_OFFSET = R_AARCH64_TLS_TPREL,
    TLS_DESCRIPTOR = R_AARCH64_TLSDESC
};
#endif

static bool stores_address(const Elf64_Rela *relocation)
{
    const uint64_t type = ELF64_R_TYPE(relocation->r_info);
    return type == CALL || type == ADDRESS || type == POINTER;
}

static void **slot_of(const struct image *image, const Elf64_Rela *relocation)
{
    return stores_address(relocation) && relocation->r_addend == 0
               ? (void **)(image->base + relocation->r_offset)
               : NULL;
}

static bool any_reference(const struct image *image, const struct names *names,
                          bool (*visit)(const struct reference *reference, void *argument),
                          void *argument)
{
    const struct {
        const Elf64_Rela *entries;
        uint64_t first, bytes;
        bool may_wait;
    } lists[] = {
        {table_of(image, DT_RELA), number_of(image, DT_RELACOUNT), number_of(image, DT_RELASZ),
         false},
        {table_of(image, DT_JMPREL), 0, number_of(image, DT_PLTRELSZ), !binds_at_load(image)},
    };
    const struct symbols symbols = symbols_of(image);
    if (!symbols.entries || !symbols.strings)
        return false;
    const bool is_symbolic =
        entry_of(image, DT_SYMBOLIC) || (number_of(image, DT_FLAGS) & DF_SYMBOLIC);
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++) {
        const size_t count = lists[list].entries ? lists[list].bytes / sizeof(Elf64_Rela) : 0;
        for (size_t i = lists[list].first; i < count; i++) {
            const size_t index = ELF64_R_SYM(lists[list].entries[i].r_info);
            const Elf64_Sym *symbol = &symbols.entries[index];
            if (index == STN_UNDEF || !includes(names, symbol, symbols.strings + symbol->st_name))
                continue;
            if (symbol->st_shndx != SHN_UNDEF &&
                (is_symbolic || ELF64_ST_VISIBILITY(symbol->st_other) != STV_DEFAULT))
                continue;
            const struct reference reference = {
                symbols.strings + symbol->st_name,
                version_name(&symbols, version_number(&symbols, index)),
                true,
                lists[list].may_wait,
                slot_of(image, &lists[list].entries[i]),
                symbol->st_shndx == SHN_UNDEF,
                ELF64_ST_BIND(symbol->st_info) == STB_WEAK,
                &lists[list].entries[i]};
            if (visit(&reference, argument))
                return true;
        }
    }
    return false;
}

bool image_any_reference(const struct image *image, const struct image *definer,
                         bool (*visit)(const struct reference *reference, void *argument),
                         void *argument)
{
    const struct names names = {.definer = definer ? symbols_of(definer) : (struct symbols){0}};
    return any_reference(image, &names, visit, argument);
}

bool image_any_import(const struct image *image, bool (*wants)(const char *name),
                      bool (*visit)(const struct reference *reference, void *argument),
                      void *argument)
{
    return any_reference(image, &(struct names){.wants_import = wants}, visit, argument);
}

struct place {
    int protection; /* of its page, once the object is loaded */
    bool is_data;   /* the loader could write to it */
};

static struct place place_of(const struct image *image, const void *address)
{
    struct place place = {PROT_READ, false};
    bool is_sealed = false;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        const uintptr_t start = image->base + segment->p_vaddr;
        const uintptr_t end = start + segment->p_memsz;
        if ((uintptr_t)address < start || (uintptr_t)address >= end)
            continue;
        if (segment->p_type == PT_LOAD) {
            place.is_data = segment->p_flags & PF_W;
            place.protection |= (segment->p_flags & PF_X) ? PROT_EXEC : 0;
        }
        /* The loader leaves a last, partial page writable. */
        is_sealed |=
            segment->p_type == PT_GNU_RELRO && (uintptr_t)address < round_down(end, page_bytes());
    }
    place.protection |= place.is_data && !is_sealed ? PROT_WRITE : 0;
    return place;
}

/* The page stays readable, and executable if it was, since other threads may be using it. */
static bool set_writable(const void *start, size_t bytes, int protection, bool is_writable)
{
    const uintptr_t page = round_down((uintptr_t)start, page_bytes());
    return (protection & PROT_WRITE) || RAW(SYS_mprotect, page, (uintptr_t)start + bytes - page,
                                            protection | (is_writable ? PROT_WRITE : 0)) == 0;
}

static bool store(uintptr_t *word, uintptr_t value, int protection)
{
    if (!set_writable(word, sizeof *word, protection, true))
        return false;
    *(volatile uintptr_t *)word = value;
    set_writable(word, sizeof *word, protection, false);
    return true;
}

static bool store_bytes(const struct image *image, void *into, const void *from, size_t bytes)
{
    const int protection = place_of(image, into).protection;
    if (!set_writable(into, bytes, protection, true))
        return false;
    memcpy(into, from, bytes);
    set_writable(into, bytes, protection, false);
    return true;
}

bool image_rebind(const struct image *image, void **slot, void *address)
{
    const struct place place = place_of(image, slot);
    return place.is_data && store((uintptr_t *)slot, (uintptr_t)address, place.protection);
}

bool image_redefine(const struct image *image, const struct image_symbol *symbol, void *address)
{
    uintptr_t *value = (uintptr_t *)&symbol->entry->st_value;
    return !symbol->is_indirect &&
           store(value, (uintptr_t)address - image->base, place_of(image, value).protection);
}

/* Such objects' data lies at a fixed distance from the image's own, in every thread. */
bool image_redefine_as_tls(const struct image *image, const struct image_symbol *symbol,
                           uintptr_t tls_offset)
{
    Elf64_Sym entry = *symbol->entry;
    entry.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_TLS);
    entry.st_value = tls_offset - image->tls_offset;
    return store_bytes(image, (void *)symbol->entry, &entry, sizeof entry);
}

bool image_make_indirect(const struct image *image, const struct image_symbol *symbol)
{
    const unsigned char kind = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
    return store_bytes(image, (void *)&symbol->entry->st_info, &kind, sizeof kind);
}

/* Like us, the loader searches the classic table only if there is no other. */
void image_hide_definitions(const struct image *image)
{
    const struct symbols symbols = symbols_of(image);
    const uint32_t *table = symbols.gnu_table ? symbols.gnu_table : symbols.classic_table;
    if (!table)
        return;
    void *buckets = (void *)(symbols.gnu_table ? gnu_buckets(table) : table + 2);
    const size_t bytes = table[0] * sizeof *table;
    const int protection = place_of(image, buckets).protection;
    if (!set_writable(buckets, bytes, protection, true))
        return;
    memset(buckets, STN_UNDEF, bytes);
    set_writable(buckets, bytes, protection, false);
}

void image_skip_constructors(const struct image *image)
{
    const Elf64_Dyn *entry = entry_of(image, DT_INIT_ARRAYSZ);
    if (entry)
        store((uintptr_t *)&entry->d_un.d_val, 0, place_of(image, entry).protection);
}

/* 0 if the image needs no such version. */
static uint16_t number_of_version(const struct symbols *symbols, const char *name)
{
    for (const Elf64_Verneed *file = symbols->needed_versions; name && file;
         file = follow(file, file->vn_next))
        for (const Elf64_Vernaux *needed = follow(file, file->vn_aux); needed;
             needed = follow(needed, needed->vna_next))
            if (strcmp(symbols->strings + needed->vna_name, name) == 0)
                return needed->vna_other & ~VERSION_HIDDEN;
    return 0;
}

void image_give_versions(const struct image *image,
                         const char *(*choose)(const char *name, const void *argument),
                         const void *argument)
{
    const struct symbols symbols = symbols_of(image);
    uint16_t *versions = (uint16_t *)symbols.versions;
    const size_t end = end_of_definitions(&symbols);
    const int protection = place_of(image, versions).protection;
    if (!versions || !symbols.entries || !symbols.strings ||
        !set_writable(versions, end * sizeof *versions, protection, true))
        return;
    for (size_t index = STN_UNDEF + 1; index < end; index++) {
        const Elf64_Sym *symbol = &symbols.entries[index];
        if (symbol->st_shndx == SHN_UNDEF || versions[index] >= OLDEST_VERSION)
            continue;
        const uint16_t number =
            number_of_version(&symbols, choose(symbols.strings + symbol->st_name, argument));
        versions[index] = number ? number : versions[index];
    }
    set_writable(versions, end * sizeof *versions, protection, false);
}

/* A module's number and a descriptor's function each have the variable's offset after them. */
void image_relocate_tls(const struct image *image, const struct reference *reference,
                        struct tls_place wrong, struct tls_place right)
{
    const uint64_t type = ELF64_R_TYPE(reference->relocation->r_info);
    const uintptr_t addend = (uintptr_t)reference->relocation->r_addend;
    uintptr_t *word =
        (uintptr_t *)(image->base + reference->relocation->r_offset) + (type == TLS_DESCRIPTOR);
    if (type == TLS_MODULE && *word == wrong.module)
        store_bytes(image, word, (uintptr_t[]){right.module, right.value}, 2 * sizeof *word);
    else if ((type == TLS_OFFSET || type == TLS_DESCRIPTOR) && *word == wrong.tls_offset + addend)
        image_rebind(image, (void **)word, (void *)(right.tls_offset + addend));
}

bool image_has_versions(const struct image *image)
{
    return entry_of(image, DT_VERDEF) != NULL;
}

bool image_is_call(const struct reference *reference)
{
    return reference->slot && ELF64_R_TYPE(reference->relocation->r_info) == CALL;
}

bool image_is_copy(const struct reference *reference)
{
    return ELF64_R_TYPE(reference->relocation->r_info) == COPY;
}

void image_relocate(const struct image *image, const struct reference *reference,
                    const struct image_symbol *symbol, bool (*is_wrong)(const void *address))
{
    const Elf64_Rela *relocation = reference->relocation;
    void *target = (void *)(image->base + relocation->r_offset);
    if (stores_address(relocation) && is_wrong(*(char **)target - relocation->r_addend))
        image_rebind(image, target, (char *)symbol->address + relocation->r_addend);
    const Elf64_Sym *entries = table_of(image, DT_SYMTAB);
    if (!image_is_copy(reference) || !entries)
        return;
    const size_t bytes =
        min_u64(entries[ELF64_R_SYM(relocation->r_info)].st_size, symbol->entry->st_size);
    store_bytes(image, target, symbol->address, bytes);
}

static bool take_reference(const struct reference *reference, void *taken)
{
    *(struct reference *)taken = *reference;
    return true;
}

struct reference image_reference(const struct image *image, const char *name)
{
    struct reference reference = {.name = name};
    any_reference(image, &(struct names){.only = name}, take_reference, &reference);
    return reference;
}

bool image_quotes(const struct image *image, const char *name)
{
    const uintptr_t symbol_names = (uintptr_t)table_of(image, DT_STRTAB);
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        const char *at = (const char *)(image->base + segment->p_vaddr);
        const char *end = at + segment->p_filesz;
        for (; (at = memmem(at, (size_t)(end - at), name, strlen(name) + 1)); at++)
            if ((uintptr_t)at - symbol_names >= number_of(image, DT_STRSZ))
                return true;
    }
    return false;
}

static bool segments_have_text(const struct image *image, uint32_t flags, const char *text,
                               size_t *searched)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD || segment->p_flags != flags)
            continue;
        ++*searched;
        if (memmem((const void *)(image->base + segment->p_vaddr), segment->p_filesz, text,
                   strlen(text)))
            return true;
    }
    return false;
}

/* Code is large, so it is read only if the linker gave the constants no segment of their own. */
bool image_has_text(const struct image *image, const char *text)
{
    size_t searched = 0;
    return segments_have_text(image, PF_R, text, &searched) ||
           (searched == 0 && segments_have_text(image, PF_R | PF_X, text, &searched));
}
