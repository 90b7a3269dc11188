#include "tools/report/internal.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool comes_before(const struct record *a, const struct record *b)
{
    const struct stored_process *first = &a->base->process;
    const struct stored_process *second = &b->base->process;
    return first->rank != second->rank ? first->rank < second->rank
                                       : first->start_unix_ns < second->start_unix_ns;
}

static void note_exec(struct record *earlier, const struct record *later)
{
    const struct stored_process *a = &earlier->base->process;
    const struct stored_process *b = &later->base->process;
    if (a->pid == b->pid && a->start_ticks == b->start_ticks &&
        a->start_unix_ns < b->start_unix_ns && strcmp(a->boot_id, b->boot_id) == 0)
        earlier->was_replaced = true;
}

void run_add(struct run *run, struct record *record)
{
    for (size_t i = 0; i < run->count; i++) {
        if (run->records[i]->base->start.process_hash == record->base->start.process_hash) {
            record_free(record);
            return;
        }
        note_exec(run->records[i], record);
        note_exec(record, run->records[i]);
    }
    run->records = must_grow(run->records, run->count + 1, sizeof(struct record *));
    size_t at = run->count++;
    for (; at > 0 && comes_before(record, run->records[at - 1]); at--)
        run->records[at] = run->records[at - 1];
    run->records[at] = record;
}

static bool is_numbered(const char *name, const char *stem)
{
    const size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && name[length] == '.' &&
           ascii_is_digit(name[length + 1]);
}

/* `folder` is empty or ends in a slash. With a `stem`, only that run's numbered files count. */
static size_t add_from_folder(struct run *run, const char *folder, const char *stem,
                              uint64_t run_id)
{
    size_t added = 0;
    DIR *listing = opendir(folder[0] ? folder : ".");
    for (const struct dirent *item = NULL; listing && (item = readdir(listing));) {
        char path[PATH_MAX];
        if ((stem && !is_numbered(item->d_name, stem)) ||
            snprintf(path, sizeof path, "%s%s", folder, item->d_name) >= (int)sizeof path)
            continue;
        struct record *record = record_read(path, &(struct complaint){""});
        if (record && (!stem || record->base->start.run_id == run_id)) {
            run_add(run, record);
            added++;
        } else {
            record_free(record);
        }
    }
    if (listing)
        closedir(listing);
    return added;
}

bool run_add_path(struct run *run, const char *path, struct complaint *complaint)
{
    char folder[PATH_MAX];
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        snprintf(folder, sizeof folder, "%s/", path);
        return add_from_folder(run, folder, NULL, 0) > 0 ||
               complain(complaint, "the folder %s has no record that can be read.", SHOWN(path));
    }
    struct record *record = record_read(path, complaint);
    if (!record)
        return false;
    const uint64_t run_id = record->base->start.run_id;
    run_add(run, record);
    snprintf(folder, sizeof folder, "%.*s", (int)(path_last_part(path) - path), path);
    add_from_folder(run, folder, path_last_part(path), run_id);
    return true;
}

bool run_add_paths(struct run *run, char *const *paths, size_t count)
{
    bool has_all = true;
    for (size_t i = 0; i < count; i++) {
        struct complaint complaint = {""};
        if (!run_add_path(run, paths[i], &complaint)) {
            message("%s", complaint.text);
            has_all = false;
        }
    }
    return has_all;
}

static bool has_story(const struct record *record)
{
    return base_is_notable(record->base) || record->base->peak_tracked_bytes > 0;
}

static bool has_come_to_grief(const struct record *record)
{
    const struct record_base *base = record->base;
    return ending_is_abrupt(record) ? !ending_was_asked_for(record)
                                    : base->refusal.count > 0 && base->exit_status != 0;
}

static int standing(const struct run *run, const struct record *record)
{
    return 16 * (record->base->process.pid == run->chosen_pid) + 8 * has_story(record) +
           2 * !record->was_replaced +
           4 * (base_is_notable(record->base) && has_come_to_grief(record));
}

struct record *run_main_record(const struct run *run)
{
    struct record *best = run->records[0];
    for (size_t i = 1; i < run->count; i++) {
        struct record *record = run->records[i];
        if (standing(run, record) + (record->base->peak_rss_bytes > best->base->peak_rss_bytes) >
            standing(run, best))
            best = record;
    }
    return best;
}

bool run_shows(const struct run *run, const struct record *record)
{
    return has_story(record) || !has_story(run_main_record(run));
}

size_t run_shown_count(const struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < run->count; i++)
        count += run_shows(run, run->records[i]) && !run->records[i]->was_replaced;
    return count;
}

const struct work_row *work_find(const struct work_row *rows, size_t count,
                                 const struct work_row *like)
{
    for (const struct work_row *row = rows; row < rows + count; row++) {
        if (row->tally.m == like->tally.m && row->tally.n == like->tally.n &&
            row->tally.k == like->tally.k && row->is_shape == like->is_shape &&
            strcmp(row->routine, like->routine) == 0)
            return row;
    }
    return NULL;
}

struct work {
    struct work_row *rows;
    size_t count;
};

static void add_work(struct work *work, struct work_row row)
{
    if (row.tally.calls == 0)
        return;
    const struct work_row *known = work_find(work->rows, work->count, &row);
    if (known) {
        tally_add(&work->rows[known - work->rows].tally, &row.tally);
        return;
    }
    work->rows = must_grow(work->rows, work->count + 1, sizeof row);
    work->rows[work->count++] = row;
}

static int by_falling_time(const void *left, const void *right)
{
    const uint64_t left_ns = tally_ns(&((const struct work_row *)left)->tally);
    const uint64_t right_ns = tally_ns(&((const struct work_row *)right)->tally);
    return (left_ns < right_ns) - (left_ns > right_ns);
}

struct work_row *run_work(const struct run *run, size_t *count)
{
    struct work work = {must_allocate(1, sizeof *work.rows), 0};
    for (size_t i = 0; i < run->count; i++) {
        const struct contents *contents = &run->records[i]->contents;
        for (uint32_t routine = 0; routine < contents->routine_count; routine++)
            add_work(&work, (struct work_row){contents->base->routines[routine], false,
                                              contents_routine(contents, routine)});
        for (const struct stored_tally *shape = contents->totals.shapes;
             shape < contents->totals.shapes + RECORD_SHAPES; shape++)
            add_work(&work,
                     (struct work_row){contents->base->routines[shape->routine], true, *shape});
    }
    qsort(work.rows, work.count, sizeof *work.rows, by_falling_time);
    struct work_row *grouped = must_allocate(work.count, sizeof *grouped);
    *count = 0;
    for (const struct work_row *whole = work.rows; whole < work.rows + work.count; whole++) {
        if (whole->is_shape)
            continue;
        grouped[(*count)++] = *whole;
        for (const struct work_row *part = work.rows; part < work.rows + work.count; part++) {
            if (part->is_shape && strcmp(part->routine, whole->routine) == 0)
                grouped[(*count)++] = *part;
        }
    }
    free(work.rows);
    return grouped;
}

uint64_t run_start_unix_ns(const struct run *run)
{
    uint64_t first_ns = UINT64_MAX;
    for (size_t i = 0; i < run->count; i++)
        first_ns = min_u64(first_ns, run->records[i]->base->process.start_unix_ns);
    return first_ns;
}

void run_free(struct run *run)
{
    for (size_t i = 0; i < run->count; i++)
        record_free(run->records[i]);
    free(run->records);
    *run = (struct run){0};
}
