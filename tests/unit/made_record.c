#include "tests/unit/made_record.h"
#include "shim/record/internal.h"
#include "tools/report/internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EDIT_BYTES = 6 };

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void act_like_a_job(void)
{
    settings_load();
    record_start();
    record_blas(&(struct blas_identity){"OpenBLAS", "1", "Haswell", "pthread", 2, 4}, "libblas.so");
    record_spill_folder("/scratch");
    record_profile_note("a note");
    record_allocated(record_site_here(), 90 * MIB, RESIDENCE_SPILL);
    record_allocated(record_site_static(&environ), 5 * MIB, RESIDENCE_HEAP);
    record_refused(1, 7 * MIB, true);
    store.base->thrashing = (struct stored_thrashing){1, 2, MIB, 1, 0, ACCESS_SWEEP};
    struct script_stack script = {1, {{.line = 3, .function = "load", .file = "job.py"}}};
    script_table_add(&script, store.base->sites[1].script);
    store.base->sites[1].hash = stored_site_hash(&store.base->sites[1]);
    const struct call_detail detail = {3, 200, 100, .plan = {.policy_shortfall_bytes = 1}};
    for (uint64_t i = 0; i < 12; i++) {
        struct call_mark mark;
        const struct call_shape shape = {
            record_routine(i % 2 ? "dgemm" : "dgesv"), 3000 + i % 3, 3000, 3000, 1000000, 1000};
        record_call_begin(&mark, &shape, false);
        record_call_progress(&mark, 0.5);
        if (i < 11)
            record_call_end(&mark, (enum outcome)i, &detail);
    }
}

unsigned char *made_record(size_t *bytes)
{
    char path[] = "/tmp/spillway-record-XXXXXX";
    close(mkstemp(path));
    if (fork() == 0) {
        setenv("SPILLWAY_RECORD", path, 1);
        setenv("SPILLWAY_LIMIT", "64M", 1);
        act_like_a_job();
        _exit(0);
    }
    wait(NULL);
    const int fd = open(path, O_RDONLY);
    unlink(path);
    *bytes = sizeof(struct record_base) + sizeof(struct stored_ring);
    unsigned char *whole = must_allocate(*bytes, 1);
    require(read(fd, whole, *bytes) == (ssize_t)*bytes);
    close(fd);
    return whole;
}

/* Most of a record is unused, so edits aim at the parts that are not. */
static size_t aim(const uint8_t *edit)
{
#define IN_BASE(table) offsetof(struct record_base, table)
#define IN_RING(table) sizeof(struct record_base) + offsetof(struct stored_ring, table)
    static const struct {
        size_t offset, bytes;
    } parts[] = {{0, sizeof(struct record_start)},
                 {IN_BASE(exit_status), IN_BASE(counters) - IN_BASE(exit_status)},
                 {IN_BASE(exit_status), IN_BASE(process) - IN_BASE(exit_status)},
                 {IN_BASE(layout), 40 * sizeof(struct stored_section)},
                 {IN_BASE(limits), IN_BASE(clear) - IN_BASE(limits)},
                 {IN_BASE(routines), 48},
                 {IN_BASE(process), offsetof(struct stored_process, kills_file)},
                 {IN_BASE(process), sizeof(struct stored_process)},
                 {IN_BASE(retired), sizeof(struct stored_totals)},
                 {IN_BASE(samples), 3 * sizeof(struct stored_sample)},
                 {IN_BASE(modules), 4 * sizeof(struct stored_module)},
                 {IN_BASE(sites), 3 * sizeof(struct stored_site)},
                 {IN_BASE(script_frame_count), IN_BASE(clear) - IN_BASE(script_frame_count)},
                 {IN_BASE(samples_shared_bytes), 24},
                 {IN_BASE(script_frames), 3 * sizeof(struct stored_script_frame)},
                 {IN_RING(head), offsetof(struct stored_ring, totals)},
                 {IN_RING(totals), sizeof(struct stored_totals)},
                 {IN_RING(entries), 13 * sizeof(struct stored_entry)},
                 {IN_RING(details), 12 * sizeof(struct stored_detail)}};
    const size_t part = edit[0] % (sizeof parts / sizeof *parts);
    return parts[part].offset + (edit[1] + 256U * edit[2]) % parts[part].bytes;
}

/* An edit is a part, two bytes of offset, a kind, a value and a length. Gives the new size. */
static size_t spoil(unsigned char *copy, size_t bytes, const uint8_t *edit)
{
    const size_t at = aim(edit);
    struct record_base *base = (struct record_base *)copy;
    if (edit[3] == 255)
        return min_u64(bytes, at);
    if (edit[3] == 254) { /* as a forger would, to reach what lies behind the hashes */
        base->start.process_hash = stored_process_hash(&base->process);
        for (size_t i = 0; i < 4; i++) {
            struct stored_site *site = &base->sites[i];
            base->modules[i].hash = stored_module_hash(&base->modules[i]);
            site->hash = site->frame_count <= RECORD_FRAMES ? stored_site_hash(site) : 0;
            base->script_frames[i].hash = stored_script_frame_hash(&base->script_frames[i]);
        }
    } else {
        memset(copy + at, edit[4], edit[3] % 2 ? 1 : 1 + edit[5] % 64);
    }
    /* A layout that fails its hash is refused outright, which would leave the reader untried. */
    base->layout.hash = RECORD_HASH_BETWEEN(&base->layout, base_bytes, sections);
    return bytes;
}

static void show(struct record *record, int json_fd)
{
    static struct output words;
    static struct output json;
    if (words.fd == 0)
        words.fd = open("/dev/null", O_WRONLY);
    json.fd = json_fd < 0 ? words.fd : json_fd;
    const struct run run = {.records = &record, .count = 1};
    names_find(record, NAMING_FULL);
    report_write_text(&words, &run, AS_IT_RAN);
    report_write_text(&words,
                      &(struct run){.records = (struct record *[]){record, record}, .count = 2},
                      AS_IT_RAN);
    diff_write_text(&words, (struct run[]){run, run});
    report_write_json(&json, &run, (struct what_if){32 * MIB, UNBOUNDED});
    report_write_trace(&json, &run, AS_IT_RAN);
    diff_write_json(&json, (struct run[]){run, run});
    require(output_flush(&json));
}

bool show_spoilt_record(const unsigned char *whole, size_t bytes, const uint8_t *edits,
                        size_t edit_bytes, int json_fd)
{
    static unsigned char *copy;
    static int fd;
    if (!copy) {
        fd = memfd_create("record", 0);
        copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    }
    require(copy != MAP_FAILED && ftruncate(fd, (off_t)bytes) == 0);
    memcpy(copy, whole, bytes);
    for (size_t at = 0; at + EDIT_BYTES <= edit_bytes; at += EDIT_BYTES)
        bytes = spoil(copy, bytes, edits + at);
    require(ftruncate(fd, (off_t)bytes) == 0);
    struct complaint complaint = {""};
    struct record *record = record_read_from(fd, "spoilt", &complaint);
    require(record || complaint.text[0]);
    if (!record)
        return false;
    show(record, json_fd);
    record_free(record);
    return true;
}
