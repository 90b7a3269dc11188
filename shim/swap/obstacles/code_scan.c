#include "shim/swap/obstacles/internal.h"

#include "planner/placement/placement.h"
#include "shim/os/os.h"

#include <elf.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define STEP_BYTES (64 * KIB)
#define AHEAD_BYTES (16 * STEP_BYTES)
#define BUFFER_BYTES (RAW_CALL_LEAD_BYTES + STEP_BYTES + INSTRUCTION_READ_BYTES)

enum { SCANNED_MOST = 4096, TRAP_OPCODE = 0xcc };

/* The latest mappings that were scanned. Two threads may scan the same one, which does no harm. */
static struct {
    struct {
        _Atomic uintptr_t start;
        _Atomic uintptr_t end;
        _Atomic uint64_t inode; /* set last, and 0 for a free entry */
    } list[SCANNED_MOST];
} scanned;
static atomic_size_t scanned_count;

static atomic_uint dangers;

static _Atomic uint64_t libc_inode;

struct pass {
    uintptr_t start, end; /* if there is an end, it scans just this, and notes nothing */
    unsigned dangers;
    unsigned char *buffer; /* mapped when it is first needed */
    bool is_complete;
};

static bool was_scanned(const struct mapping *mapping)
{
    const size_t count = min_u64(scanned_count, SCANNED_MOST);
    for (size_t i = 0; i < count; i++)
        if (scanned.list[i].inode == mapping->file.inode &&
            scanned.list[i].start <= mapping->start && mapping->end <= scanned.list[i].end)
            return true;
    return false;
}

static void note_scanned(const struct mapping *mapping)
{
    const size_t index = scanned_count++ % SCANNED_MOST;
    scanned.list[index].inode = 0;
    scanned.list[index].start = mapping->start;
    scanned.list[index].end = mapping->end;
    scanned.list[index].inode = mapping->file.inode;
}

void code_scan_forget(const void *address)
{
    const size_t count = min_u64(scanned_count, SCANNED_MOST);
    for (size_t i = 0; i < count; i++)
        if (scanned.list[i].start <= (uintptr_t)address && (uintptr_t)address < scanned.list[i].end)
            scanned.list[i].inode = 0;
}

/*
 * Traps stand for what lies before the first byte, and after the last.
 *
 * The kernel's own read-ahead would cache the code in pieces of up to 2 MiB. A fault maps all of
 * such a piece, which would add megabytes to the RSS of every later user of the file.
 */
static bool scan_bytes(long fd, struct extent code, struct pass *pass,
                       unsigned (*find)(const unsigned char *code, size_t bytes))
{
    const uint64_t offset = code.offset, bytes = code.bytes;
    unsigned char *buffer = pass->buffer;
    RAW(SYS_fadvise64, fd, 0, 0, POSIX_FADV_RANDOM);
    for (uint64_t done = 0, asked = 0; done < bytes; done += STEP_BYTES) {
        for (; asked < min_u64(bytes, done + AHEAD_BYTES); asked += STEP_BYTES)
            RAW(SYS_fadvise64, fd, offset + asked, STEP_BYTES, POSIX_FADV_WILLNEED);
        const uint64_t lead_bytes = done > 0 ? RAW_CALL_LEAD_BYTES : 0;
        unsigned char *into = buffer + RAW_CALL_LEAD_BYTES - lead_bytes;
        memset(buffer, TRAP_OPCODE, RAW_CALL_LEAD_BYTES);
        const long got =
            RAW(SYS_pread64, fd, into, lead_bytes + min_u64(bytes - done, STEP_BYTES + 1),
                offset + done - lead_bytes);
        if (got < 0)
            return false;
        into[got] = TRAP_OPCODE;
        pass->dangers |= find(buffer + RAW_CALL_LEAD_BYTES,
                              min_u64(sub_u64((uint64_t)got, lead_bytes), STEP_BYTES));
    }
    return true;
}

/* Opens a mapping's file, or gives -1 if the name has come to mean another. */
static long open_mapped(const struct mapping *mapping, const char *name)
{
    struct stat status = {0};
    if (RAW(SYS_newfstatat, AT_FDCWD, name, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
        status.st_ino != mapping->file.inode)
        return -1;
    return RAW(SYS_openat, AT_FDCWD, name, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

/* Under READ_IMPLIES_EXEC, files of data are mapped as executable too. */
static bool is_data(long fd)
{
    char magic[SELFMAG] = "";
    return RAW(SYS_pread64, fd, magic, SELFMAG, 0) >= 0 && memcmp(magic, ELFMAG, SELFMAG) != 0;
}

/* Reading the file adds nothing to RSS. One that has been deleted is read through its mapping. */
static bool scan_mapping(const struct mapping *mapping, const char *name, struct pass *pass)
{
    const long file = open_mapped(mapping, name);
    const long fd =
        file >= 0 ? file : RAW(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const struct extent code = {file >= 0 ? mapping->offset : mapping->start,
                                mapping->end - mapping->start};
    const unsigned earlier = pass->dangers;
    pass->dangers = 0;
    bool is_scanned = (file >= 0 && is_data(file)) || scan_bytes(fd, code, pass, raw_calls_in);
    if (is_scanned && (pass->dangers & RAW_GO_DISCARDS))
        is_scanned = scan_bytes(fd, code, pass, raw_calls_asked_of_go);
    if (strstr(name, "/" LIBURING_NAME))
        pass->dangers &= ~(unsigned)RAW_PINS;
    pass->dangers |= earlier;
    RAW(SYS_close, fd);
    return is_scanned;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/*
 * libc's calls pass our wrappers, or are for memory whose contents it does not rely on. The loader
 * belongs to it, and so does libpthread before glibc 2.34. Another copy of Spillway is switched
 * off.
 */
static bool is_accounted_for(const struct mapping *mapping, const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *file = slash ? slash + 1 : name;
    return is_our_code((const void *)mapping->start) || starts_with(file, LIBRARY_NAME) ||
           (mapping->file.inode == libc_inode && starts_with(file, "libc")) ||
           starts_with(file, "ld-linux") || starts_with(file, "ld-2.") ||
           starts_with(file, "libpthread.so") || starts_with(file, "libpthread-2.");
}

static bool take_mapping(const struct mapping *mapping, const char *name, void *argument)
{
    struct pass *pass = argument;
    if (!(mapping->protection & PROT_EXEC) || !mapping->is_private || mapping->file.inode == 0 ||
        is_accounted_for(mapping, name) || swapped_file_of(mapping) >= 0 ||
        (pass->end ? mapping->end <= pass->start || mapping->start >= pass->end
                   : was_scanned(mapping)))
        return true;
    if (!pass->buffer) {
        const long buffer = RAW(SYS_mmap, NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pass->buffer = raw_failed(buffer) ? NULL : (unsigned char *)buffer;
    }
    const bool is_scanned = pass->buffer && scan_mapping(mapping, name, pass);
    pass->is_complete &= is_scanned;
    dangers |= pass->end ? 0 : pass->dangers;
    if (is_scanned && !pass->end)
        note_scanned(mapping);
    return true;
}

/* Unlike a function's address, this text is in libc even if the program has a stub for it. */
static bool find_libc(void)
{
    struct mapping mapping;
    if (libc_inode == 0 && mapping_after((uintptr_t)gnu_get_libc_version(), &mapping))
        libc_inode = mapping.file.inode;
    return libc_inode != 0;
}

static bool run_pass(struct pass *pass)
{
    pass->is_complete = true;
    const bool was_read = find_libc() && mappings_read(take_mapping, pass);
    if (pass->buffer)
        RAW(SYS_munmap, pass->buffer, BUFFER_BYTES);
    return was_read && pass->is_complete;
}

bool code_scan(void)
{
    return run_pass(&(struct pass){0});
}

unsigned code_scan_range(const void *start, uint64_t bytes)
{
    struct pass pass = {(uintptr_t)start, .end = (uintptr_t)start + bytes};
    return run_pass(&pass) ? pass.dangers : ~0U;
}

unsigned code_scan_dangers(void)
{
    return dangers;
}

void code_scan_note(unsigned found)
{
    dangers |= found;
}
