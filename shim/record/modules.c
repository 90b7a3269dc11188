#include "shim/record/modules.h"

#include "planner/bytes.h"
#include "shim/os/clock.h"
#include "shim/record/format/contents.h"
#include "shim/record/store.h"

#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    _Atomic uint64_t loader_changes;
    _Atomic uint64_t own_start, own_end;
    _Atomic uint32_t unwound_and_gone;
    atomic_bool has_greenlet;
    /* The rest is guarded by the store's lock. */
    uint32_t last_scan;
    uint32_t seen_in_scan[RECORD_MODULES];
    bool unwound[RECORD_MODULES];
    bool gone[RECORD_MODULES];
} modules;

struct scan {
    uint32_t number; /* 0 until the loader is seen to have changed */
    uint64_t loader_changes;
};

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

/* The loader counts only as far as its code, since libraries may lie between that and its data. */
static void read_segments(struct stored_module *module, const struct dl_phdr_info *info)
{
    const bool is_loader = info->dlpi_addr == _r_debug.r_ldbase;
    *module = (struct stored_module){.bias = info->dlpi_addr, .start = UINT64_MAX};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        if (segment->p_type == PT_NOTE)
            find_build_id(module, segment);
        if (segment->p_type != PT_LOAD || (is_loader && (segment->p_flags & PF_W)))
            continue;
        module->start = min_u64(module->start, module->bias + segment->p_vaddr);
        module->end = max_u64(module->end, module->bias + segment->p_vaddr + segment->p_memsz);
    }
}

static void read_file_facts(struct stored_module *module, const char *name)
{
    char *path = module->path;
    if (name[0] == '\0') {
        if (readlink("/proc/self/exe", path, sizeof module->path - 1) < 0)
            TEXT_COPY(module->path, "program");
    } else {
        const bool is_relative = name[0] != '/' && strchr(name, '/');
        if (!is_relative || !getcwd(path, sizeof module->path))
            path[0] = '\0';
        const size_t length = strlen(path);
        snprintf(path + length, sizeof module->path - length, "%s%s", length ? "/" : "", name);
    }
    struct stat status;
    if (module->build_id_bytes == 0 && stat(path, &status) == 0) {
        module->file_bytes = (uint64_t)status.st_size;
        module->modified_ns =
            (uint64_t)status.st_mtim.tv_sec * SECOND_NS + (uint64_t)status.st_mtim.tv_nsec;
    }
    module->hash = stored_module_hash(module);
}

static bool mark_if_known(const struct stored_module *module, uint32_t scan)
{
    for (uint32_t i = 0; i < store.base->module_count; i++) {
        const struct stored_module *known = &store.base->modules[i];
        if (!modules.gone[i] && known->start == module->start && known->end == module->end &&
            memcmp(known->build_id, module->build_id, sizeof known->build_id) == 0) {
            modules.seen_in_scan[i] = scan;
            return true;
        }
    }
    return false;
}

bool module_is_greenlet(const struct stored_module *module)
{
    return strstr(path_last_part(module->path), "greenlet.") != NULL;
}

bool modules_have_greenlet(void)
{
    return modules.has_greenlet;
}

static void add_module(struct stored_module *module, const char *name, uint32_t scan)
{
    read_file_facts(module, name);
    if (module_is_greenlet(module))
        modules.has_greenlet = true;
    store_lock();
    const uint32_t count = store.base->module_count;
    if (count < RECORD_MODULES) {
        store.base->modules[count] = *module;
        modules.seen_in_scan[count] = scan;
        STORE_PUBLISH(store.base->module_count, count + 1);
    }
    store_unlock();
}

/* The loader runs these one scan at a time. */
static int scan_module(struct dl_phdr_info *info, size_t info_bytes, void *context)
{
    (void)info_bytes;
    struct scan *scan = context;
    scan->loader_changes = info->dlpi_adds + info->dlpi_subs;
    if (scan->number == 0 && scan->loader_changes == modules.loader_changes)
        return 1;
    struct stored_module module;
    read_segments(&module, info);
    const uint64_t here = (uintptr_t)&modules;
    if (info->dlpi_name[0] != '\0' && module.start <= here && here < module.end) {
        modules.own_start = module.start;
        modules.own_end = module.end;
    }
    store_lock();
    if (scan->number == 0)
        scan->number = ++modules.last_scan;
    const bool is_known = mark_if_known(&module, scan->number);
    store_unlock();
    if (!is_known)
        add_module(&module, info->dlpi_name, scan->number);
    return 0;
}

void modules_refresh(void)
{
    struct scan scan = {0};
    dl_iterate_phdr(scan_module, &scan);
    if (scan.number == 0)
        return;
    store_lock();
    for (uint32_t i = 0; i < store.base->module_count; i++) {
        if (!modules.gone[i] && modules.seen_in_scan[i] < scan.number) {
            modules.gone[i] = true;
            modules.unwound_and_gone += modules.unwound[i];
        }
    }
    modules.loader_changes = scan.loader_changes;
    store_unlock();
}

void modules_mark_unwound(const struct stored_module *module)
{
    modules.unwound[module - store.base->modules] = true;
}

uint32_t modules_unwound_and_gone(void)
{
    return modules.unwound_and_gone;
}

const struct stored_module *modules_find(uint64_t address)
{
    return module_at(store.base, __atomic_load_n(&store.base->module_count, __ATOMIC_ACQUIRE),
                     address);
}

bool modules_is_ours(uint64_t address)
{
    return modules.own_start <= address && address < modules.own_end;
}
