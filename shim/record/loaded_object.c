#include "shim/record/internal.h"

#include <string.h>
#include <sys/auxv.h>

enum { MOST_OBJECTS = 1 << 16, MOST_NOTE_BYTES = 1 << 16, FINGERPRINT_BYTES = 1024 };

bool loaded_object_next(struct module_walk *walk, struct object_link *link)
{
    const struct link_map *next = link->count == 0 ? _r_debug.r_map : link->map.l_next;
    link->is_past_loader |= link->count > 0 && link->map.l_addr == _r_debug.r_ldbase;
    if (!next || link->count++ == MOST_OBJECTS ||
        (link->is_past_loader &&
         !(walk->sees_all && is_readable(&walk->known, next, sizeof *next))))
        return false;
    link->map = *next;
    return true;
}

uint64_t loaded_object_fingerprint(struct module_walk *walk, uintptr_t start)
{
    return bytes_are_readable(&walk->known, start, FINGERPRINT_BYTES)
               ? record_hash((const void *)start, FINGERPRINT_BYTES)
               : 0;
}

static void find_build_id(struct stored_module *module, const ElfW(Phdr) * segment)
{
    const uint64_t alignment = segment->p_align == 8 ? 8 : 4;
    const char *notes = (const char *)(module->bias + segment->p_vaddr);
    for (uint64_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        const uint64_t value_at = round_up(at + sizeof *note + note->n_namesz, alignment);
        at = round_up(value_at + note->n_descsz, alignment);
        if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            memcmp(note + 1, "GNU", 4) == 0) {
            module->build_id_bytes = (uint8_t)min_u64(note->n_descsz, sizeof module->build_id);
            memcpy(module->build_id, notes + value_at, module->build_id_bytes);
        }
    }
}

static void read_segment(struct module_walk *walk, const ElfW(Phdr) * segment,
                         struct loaded_object *object)
{
    struct module *module = &object->module;
    struct stored_module *stored = &object->stored;
    const uintptr_t start = stored->bias + segment->p_vaddr;
    if (segment->p_type == PT_GNU_EH_FRAME)
        module->frame_index = start;
    if (segment->p_type == PT_NOTE && segment->p_memsz <= MOST_NOTE_BYTES &&
        bytes_are_readable(&walk->known, start, segment->p_memsz))
        find_build_id(stored, segment);
    /* The loader counts only as far as its code: libraries may lie between that and its data. */
    if (segment->p_type != PT_LOAD ||
        (stored->bias == _r_debug.r_ldbase && (segment->p_flags & PF_W)))
        return;
    stored->start = min_u64(stored->start, start);
    stored->end = max_u64(stored->end, start + segment->p_memsz);
    if (segment->p_flags & PF_X) {
        module->code_start = min_u64(module->code_start, start);
        module->code_end = max_u64(module->code_end, start + segment->p_memsz);
    }
}

/* A library starts with its ELF header. The program need not start at its bias. */
static size_t find_segments(struct module_walk *walk, const struct object_link *link,
                            const ElfW(Phdr) * *segments)
{
    const ElfW(Ehdr) *header = (const void *)link->map.l_addr;
    if (link->count == 1) {
        *segments = (const void *)getauxval(AT_PHDR);
        return getauxval(AT_PHNUM);
    }
    if (!is_readable(&walk->known, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    *segments = (const void *)(link->map.l_addr + header->e_phoff);
    return header->e_phnum;
}

bool loaded_object_read(struct module_walk *walk, const struct object_link *link,
                        struct loaded_object *object)
{
    const ElfW(Phdr) *segments = NULL;
    const size_t count = find_segments(walk, link, &segments);
    if (!is_readable(&walk->known, segments, count * sizeof *segments))
        return false;
    *object = (struct loaded_object){
        .module = {.code_start = UINTPTR_MAX, .is_permanent = !link->is_past_loader},
        .stored = {.bias = link->map.l_addr, .start = UINT64_MAX}};
    for (size_t i = 0; i < count; i++)
        read_segment(walk, &segments[i], object);
    object->module.start = object->stored.start;
    object->module.fingerprint = loaded_object_fingerprint(walk, object->stored.start);
    const char *name = link->map.l_name;
    for (size_t i = 0; i + 1 < sizeof object->name &&
                       bytes_are_readable(&walk->known, (uintptr_t)name + i, 1) && name[i];
         i++)
        object->name[i] = name[i];
    return object->module.fingerprint != 0;
}

/* Code lies before the dynamic section, so we never read an object that only lies near it. */
bool loaded_object_at(struct module_walk *walk, uintptr_t address, bool is_code,
                      struct loaded_object *object)
{
    struct object_link nearest = {0};
    for (struct object_link link = {0}; loaded_object_next(walk, &link);)
        if (link.map.l_addr <= address &&
            (nearest.count == 0 || link.map.l_addr > nearest.map.l_addr))
            nearest = link;
    return nearest.count > 0 &&
           (!is_code || !nearest.is_past_loader || address < (uintptr_t)nearest.map.l_ld) &&
           loaded_object_read(walk, &nearest, object) && object->stored.start <= address &&
           address < object->stored.end;
}
