#include "tools/report/internal.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Red Hat's binutils-devel has it */
#endif

enum { MOST_NESTING = 200, MOST_ARRAYS = 3 };

struct debug_info {
    struct debug_info *next;
    struct stored_module module;
    enum binary_state state;
    Dwfl *session;
    Dwfl_Module *file;
    /* libdw would pass over all the symbols, or all the units, for each address. */
    struct span_index symbols, units;
    bool has_symbols, has_units;
    void *answers, *indexed_units; /* search trees */
};

struct answer {
    uint64_t offset;
    size_t count;
    struct place places[];
};

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static const char *kept(const char *text)
{
    static void *texts;
    char *const *known = tfind(text, &texts, by_text);
    if (!known)
        known = tsearch(must_copy(text), &texts, by_text);
    return known ? *known : "";
}

static bool is_fortran_external(const char *name, size_t length)
{
    return length > 1 && name[0] != '_' && name[length - 1] == '_' && name[length - 2] != '_' &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

const char *readable_name(const char *symbol)
{
    struct text name = {.length = 0};
    /* Compilers add ".constprop.0" and the like, and libraries add "@VERSION". */
    text_add(&name, "%.*s", (int)strcspn(symbol, ".@"), symbol);
    char *demangled = cplus_demangle_v3(name.bytes, DMGL_ANSI);
    const char *in_module = strstr(name.bytes, "_MOD_");
    struct text readable = {.length = 0};
    if (demangled)
        text_add(&readable, "%s", demangled);
    else if (strncmp(name.bytes, "__", 2) == 0 && in_module > name.bytes + 2)
        text_add(&readable, "%.*s::%s", (int)(in_module - name.bytes - 2), name.bytes + 2,
                 in_module + strlen("_MOD_"));
    else if (strcmp(name.bytes, "MAIN__") == 0)
        text_add(&readable, "main program");
    else
        text_add(&readable, "%.*s",
                 (int)(name.length - is_fortran_external(name.bytes, name.length)), name.bytes);
    free(demangled);
    return kept(readable.bytes);
}

static bool is_the_file_that_ran(const struct debug_info *info, const struct stat *status)
{
    const struct stored_module *module = &info->module;
    const unsigned char *id = NULL;
    GElf_Addr id_address = 0;
    const int id_bytes = dwfl_module_build_id(info->file, &id, &id_address);
    if (module->build_id_bytes > 0)
        return id_bytes >= module->build_id_bytes &&
               memcmp(id, module->build_id, module->build_id_bytes) == 0;
    return (uint64_t)status->st_size == module->file_bytes &&
           (uint64_t)status->st_mtim.tv_sec * SECOND_NS + (uint64_t)status->st_mtim.tv_nsec ==
               module->modified_ns;
}

/*
 * Many systems set DEBUGINFOD_URLS for every user. libdw would send those servers the file's build
 * ID, and wait for them on a node with no network. It has no switch for that but the environment.
 */
static int find_debug_file_here(Dwfl_Module *file, void **user, const char *name, Dwarf_Addr base,
                                const char *path, const char *link, GElf_Word link_checksum,
                                char **found_path)
{
    static char *no_variables[] = {NULL};
    char **const variables = environ;
    environ = no_variables;
    const int fd =
        dwfl_standard_find_debuginfo(file, user, name, base, path, link, link_checksum, found_path);
    environ = variables;
    return fd;
}

static enum binary_state open_file(struct debug_info *info)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file_here,
                                             .section_address = dwfl_offline_section_address};
    const char *path = info->module.path;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !(info->session = dwfl_begin(&callbacks)))
        return BINARY_MISSING;
    info->file = dwfl_report_elf(info->session, path, path, -1, 0, true);
    dwfl_report_end(info->session, NULL, NULL);
    if (!info->file)
        return BINARY_MISSING;
    return is_the_file_that_ran(info, &status) ? BINARY_SAME : BINARY_REBUILT;
}

struct debug_info *debug_info_of(const struct stored_module *module)
{
    static struct debug_info *all;
    /* Every process loads a file at another address, and the rest is the same. */
    const size_t from = offsetof(struct stored_module, file_bytes);
    struct debug_info *info = all;
    while (info && memcmp((char *)&info->module + from, (const char *)module + from,
                          sizeof *module - from) != 0)
        info = info->next;
    if (info)
        return info;
    info = must_allocate(1, sizeof *info);
    *info = (struct debug_info){.next = all, .module = *module};
    info->state = open_file(info);
    return all = info;
}

enum binary_state debug_info_state(const struct debug_info *info)
{
    return info->state;
}

/* An item is a symbol's number, and above that a rank, so that a global name beats its aliases. */
static void index_symbols(struct debug_info *info)
{
    const int count = dwfl_module_getsymtab(info->file);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name =
            dwfl_module_getsym_info(info->file, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        const unsigned binding = GELF_ST_BIND(symbol.st_info);
        const uint64_t rank = binding == STB_LOCAL ? 2 : binding == STB_WEAK;
        span_index_add(&info->symbols, (struct indexed_span){start, add_u64(start, symbol.st_size),
                                                             rank << 32 | (uint64_t)i});
    }
    info->has_symbols = true;
}

const char *debug_info_function(struct debug_info *info, uint64_t offset)
{
    if (info->state != BINARY_SAME)
        return "";
    if (!info->has_symbols)
        index_symbols(info);
    const struct indexed_span *span = span_index_find(&info->symbols, offset);
    GElf_Sym symbol;
    return span ? readable_name(
                      dwfl_module_getsym(info->file, (int)(span->item & INT32_MAX), &symbol, NULL))
                : "";
}

static void index_ranges(Dwarf_Die *entry, Dwarf_Addr bias, struct span_index *index, uint64_t item)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start < end)
            span_index_add(index, (struct indexed_span){start + bias, end + bias, item});
}

static void index_units(struct debug_info *info)
{
    Dwarf_Addr bias = 0;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(info->file, unit, &bias));)
        index_ranges(unit, bias, &info->units, (uintptr_t)unit);
    info->has_units = true;
}

static Dwarf_Die *unit_at(struct debug_info *info, uint64_t offset, Dwarf_Addr *bias)
{
    if (!dwfl_module_getdwarf(info->file, bias))
        return NULL;
    Dwarf_Die *unit = dwfl_module_addrdie(info->file, offset, &(Dwarf_Addr){0});
    if (unit && dwarf_haspc(unit, offset - *bias) > 0)
        return unit;
    /* Clang writes no index of addresses. */
    if (!info->has_units)
        index_units(info);
    const struct indexed_span *span = span_index_find(&info->units, offset);
    return span ? (Dwarf_Die *)(uintptr_t)span->item : NULL;
}

/* The function at an address, and the calls that were inlined into it, outermost first. */
struct scopes {
    Dwarf_Die calls[MOST_INLINED];
    size_t count;
};

static void find_inlined(Dwarf_Die *parent, Dwarf_Addr address, struct scopes *scopes, int depth)
{
    Dwarf_Die child;
    const size_t count = scopes->count;
    for (int end = dwarf_child(parent, &child);
         end == 0 && depth < MOST_NESTING && scopes->count == count && count < MOST_INLINED;
         end = dwarf_siblingof(&child, &child)) {
        const bool is_call = dwarf_tag(&child) == DW_TAG_inlined_subroutine;
        if (is_call && dwarf_haspc(&child, address) <= 0)
            continue;
        if (is_call)
            scopes->calls[scopes->count++] = child;
        find_inlined(&child, address, scopes, depth + 1);
    }
}

/* An item is the place of a function's entry in the debugging information. */
struct indexed_unit {
    uint64_t entry;
    struct span_index functions;
};

/* dwarf_getscopes() misses the procedures that a Fortran module or procedure contains. */
static void index_functions(Dwarf_Die *parent, struct span_index *functions, int depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); end == 0 && depth < MOST_NESTING;
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram)
            index_ranges(&child, 0, functions, (uintptr_t)child.addr);
        if (tag != DW_TAG_inlined_subroutine)
            index_functions(&child, functions, depth + 1);
    }
}

static struct span_index *functions_of(struct debug_info *info, Dwarf_Die *unit)
{
    struct indexed_unit *const *known =
        tfind(&(struct indexed_unit){.entry = (uintptr_t)unit->addr}, &info->indexed_units,
              by_first_number);
    if (known)
        return &(*known)->functions;
    struct indexed_unit *indexed = must_allocate(1, sizeof *indexed);
    indexed->entry = (uintptr_t)unit->addr;
    index_functions(unit, &indexed->functions, 0);
    tsearch(indexed, &info->indexed_units, by_first_number);
    return &indexed->functions;
}

static void find_scopes(struct debug_info *info, Dwarf_Die *unit, Dwarf_Addr address,
                        struct scopes *scopes)
{
    const struct indexed_span *span = span_index_find(functions_of(info, unit), address);
    if (!span || !dwarf_die_addr_die(dwarf_cu_getdwarf(unit->cu), (void *)(uintptr_t)span->item,
                                     &scopes->calls[0]))
        return;
    scopes->count = 1;
    find_inlined(&scopes->calls[0], address, scopes, 0);
}

static const char *name_of(Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    if (linked && strncmp(linked, "_Z", 2) == 0)
        return readable_name(linked);
    const char *name = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_name, &attribute));
    return name ? name : "";
}

/* Moves `place` to where this call was inlined. */
static void step_out(Dwarf_Die *unit, Dwarf_Die *call, struct place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    Dwarf_Files *files = NULL;
    const char *name = NULL;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) == 0 &&
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0 &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        name = dwarf_filesrc(files, file, NULL, NULL);
    place->file = name ? name : "";
    place->line = name ? (uint32_t)line : 0;
}

static size_t look_up(struct debug_info *info, struct place place, struct place *places)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = unit_at(info, place.offset, &bias);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, place.offset - bias) : NULL;
    int line = 0;
    struct scopes scopes = {.count = 0};
    if (row && dwarf_lineno(row, &line) == 0 && dwarf_linesrc(row, NULL, NULL)) {
        place.file = dwarf_linesrc(row, NULL, NULL);
        place.line = (uint32_t)line;
        find_scopes(info, unit, place.offset - bias, &scopes);
    }
    if (scopes.count == 0)
        place.function = debug_info_function(info, place.offset);
    places[0] = place;
    for (size_t i = 0; i < scopes.count; i++) {
        Dwarf_Die *call = &scopes.calls[scopes.count - 1 - i];
        place.function = name_of(call);
        places[i] = place;
        step_out(unit, call, &place);
    }
    return max_u64(scopes.count, 1);
}

size_t debug_info_places(struct debug_info *info, struct place frame,
                         struct place places[MOST_INLINED])
{
    if (info->state != BINARY_SAME) {
        places[0] = frame;
        return 1;
    }
    struct answer *const *known =
        tfind(&(struct answer){.offset = frame.offset}, &info->answers, by_first_number);
    if (known) {
        memcpy(places, (*known)->places, (*known)->count * sizeof *places);
        return (*known)->count;
    }
    frame.module = info->module.path;
    const size_t count = look_up(info, frame, places);
    struct answer *answer = must_allocate(1, sizeof *answer + count * sizeof *places);
    answer->offset = frame.offset;
    answer->count = count;
    memcpy(answer->places, places, count * sizeof *places);
    tsearch(answer, &info->answers, by_first_number);
    return count;
}

const char *debug_info_static_arrays(struct debug_info *info)
{
    struct text text = {.length = 0};
    text_add(&text, "static arrays");
    const int count = info->state == BINARY_SAME ? dwfl_module_getsymtab(info->file) : 0;
    int named[MOST_ARRAYS] = {0};
    for (size_t found = 0; found < MOST_ARRAYS; found++) {
        GElf_Sym symbol;
        uint64_t largest_bytes = MIB - 1;
        for (int i = 1; i < count; i++) {
            bool is_new = true;
            for (size_t earlier = 0; earlier < found; earlier++)
                is_new = is_new && named[earlier] != i;
            if (is_new && dwfl_module_getsym(info->file, i, &symbol, NULL) &&
                GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size > largest_bytes) {
                largest_bytes = symbol.st_size;
                named[found] = i;
            }
        }
        if (named[found] == 0)
            break;
        text_add(&text, "%s %s", found == 0 ? ":" : ",",
                 readable_name(dwfl_module_getsym(info->file, named[found], &symbol, NULL)));
    }
    return kept(text.bytes);
}
