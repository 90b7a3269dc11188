#include "tools/report/internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHAPES = 8, SITES_AT_EACH_END = 5 };

static const char *const side_keys[] = {"a", "b"};

/* A routine or shape, with its totals in each run: no calls where it was absent. */
struct pair {
    struct work_row row;
    struct stored_tally tallies[2];
};

/* A's rows in their order, with those that only B has at the end of their routine's. */
static struct pair *pairs_of(const struct run runs[2], size_t *count)
{
    size_t counts[2];
    struct work_row *rows[] = {run_work(&runs[0], &counts[0]), run_work(&runs[1], &counts[1])};
    struct pair *pairs = must_allocate(counts[0] + counts[1], sizeof *pairs);
    *count = 0;
    for (size_t side = 0; side < 2; side++) {
        for (const struct work_row *row = rows[side]; row < rows[side] + counts[side]; row++) {
            const struct work_row *in_a = work_find(rows[0], counts[0], row);
            const struct work_row *in_b = work_find(rows[1], counts[1], row);
            if (side == 1 && in_a)
                continue;
            size_t at = *count;
            while (row->is_shape && at > 0 && strcmp(pairs[at - 1].row.routine, row->routine) != 0)
                at--;
            memmove(pairs + at + 1, pairs + at, ((*count)++ - at) * sizeof *pairs);
            const struct stored_tally none = {0};
            pairs[at] = (struct pair){*row, {in_a ? in_a->tally : none, in_b ? in_b->tally : none}};
        }
    }
    free(rows[0]);
    free(rows[1]);
    return pairs;
}

static struct differences differences_of(const struct run runs[2])
{
    return differences_between(run_main_record(&runs[0])->base, run_main_record(&runs[1])->base);
}

static const char *damage_in(const struct run *run)
{
    for (size_t i = 0; i < run->count; i++) {
        if (run->records[i]->damage)
            return run->records[i]->damage;
    }
    return NULL;
}

static void write_heading(struct output *out, char letter, const struct run *run)
{
    const struct record *record = run_main_record(run);
    output_add(out, "%c: ", letter);
    output_shown(out, record->path);
    output_add(out, ": ");
    summary_who(out, record->base);
    output_add(out, " %s", ending_of(record).words);
    if (run->count > 1)
        output_add(out, "; figures are for all %zu processes", run->count);
    if (record->base->start.epoch > 0)
        output_add(out, "; calls count from a clear");
    if (damage_in(run))
        output_add(out, "; PARTIAL: %s", damage_in(run));
    output_add(out, "\n");
}

static void write_settings(struct output *out, const struct run runs[2])
{
    struct differences found = differences_of(runs);
    output_add(out, "\n%s\n", found.count > 0 ? "What differed:" : "The settings were the same.");
    for (const struct difference *item = found.all; item < found.all + found.count; item++) {
        output_add(out, "  ");
        output_shown(out, item->name);
        output_add(out, "%*s ", (int)sub_u64(26, strlen(item->name)), "");
        for (size_t side = 0; side < 2; side++) {
            output_shown(out, item->values[side] ? item->values[side] : "(unset)");
            output_add(out, side == 0 ? "  ->  " : "\n");
        }
    }
    differences_free(&found);
}

static void write_measures(struct output *out, const struct run runs[2])
{
    const struct measures a = measures_of(&runs[0]);
    const struct measures b = measures_of(&runs[1]);
    output_add(out, "\n  %-26s %11s %11s %9s\n", "", "A", "B", "change");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        output_add(out, "  %-26s %11s %11s %9s\n", measure_names[measure].words,
                   measure_text(measure, a.values[measure]).text,
                   measure_text(measure, b.values[measure]).text,
                   change_text(a.values[measure], b.values[measure]).text);
}

static void write_sites(struct output *out, const struct run runs[2])
{
    size_t count = 0;
    struct site_change *changes = site_changes_between(runs, &count);
    if (count > 0)
        output_add(out, "\n  %11s %11s %9s  %s\n", "A", "B", "change", "held at the peak by");
    for (size_t i = 0; i < count; i++) {
        const struct site_change *change = &changes[i];
        if (i >= SITES_AT_EACH_END && i + SITES_AT_EACH_END < count) {
            if (i == SITES_AT_EACH_END)
                output_add(out, "%37sand more sites, which --json lists\n", "");
            continue;
        }
        struct text name = {.length = 0};
        holder_add_name(&name, &change->holder);
        output_add(out, "  %11s %11s %9s  ", SIZE(change->bytes[0]), SIZE(change->bytes[1]),
                   change_text((double)change->bytes[0], (double)change->bytes[1]).text);
        output_shown(out, name.bytes);
        output_add(out, "%s\n", change->is_estimate ? " (estimated)" : "");
    }
    free(changes);
}

static void write_pair(struct output *out, const struct pair *pair)
{
    for (size_t side = 0; side < 2; side++) {
        const struct stored_tally *tally = &pair->tallies[side];
        if (side == 0)
            work_label_write(out, &pair->row);
        else
            output_add(out, "%28s", "");
        output_add(out, " %c %9" PRIu64 " %11s %8s %11s", "AB"[side], tally -> calls,
                   DURATION(tally_ns(tally)), DECIMAL(gigaflops(tally), 1),
                   SIZE(add_u64(tally->read_bytes, tally->written_bytes)));
        if (side == 1)
            output_add(
                out, " %9s",
                change_text((double)tally_ns(&pair->tallies[0]), (double)tally_ns(tally)).text);
        output_add(out, "\n");
    }
}

void diff_write_text(struct output *out, const struct run runs[2])
{
    write_heading(out, 'A', &runs[0]);
    write_heading(out, 'B', &runs[1]);
    write_settings(out, runs);
    write_measures(out, runs);
    write_sites(out, runs);
    size_t count = 0;
    struct pair *pairs = pairs_of(runs, &count);
    if (count > 0)
        output_add(out, "\n  %-26s %11s %11s %8s %11s %9s\n", "by routine and shape", "calls",
                   "time", "GFLOP/s", "moved", "in time");
    size_t shapes = 0;
    for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
        shapes = pair->row.is_shape ? shapes + 1 : 0;
        if (shapes <= MOST_SHAPES)
            write_pair(out, pair);
        else if (shapes == MOST_SHAPES + 1)
            output_add(out, "    and more shapes, which --json lists\n");
    }
    free(pairs);
    output_add(out, "\nOne run of each can't tell a change from noise; spillway compare can.\n");
}

static void put_settings(struct json *json, const struct run runs[2])
{
    struct differences found = differences_of(runs);
    json_open(json, "settings", '[');
    for (const struct difference *item = found.all; item < found.all + found.count; item++) {
        json_open(json, NULL, '{');
        json_put_text(json, "kind", item->kind);
        json_put_text(json, "name", item->name);
        for (size_t side = 0; side < 2; side++)
            json_put_text(json, side_keys[side], item->values[side]);
        json_close(json, '}');
    }
    json_close(json, ']');
    differences_free(&found);
}

static void put_run(struct json *json, const char *key, const struct run *run)
{
    const struct measures measures = measures_of(run);
    json_open(json, key, '{');
    json_put_text(json, "record", run_main_record(run)->path);
    json_put_text(json, "ending", ending_of(run_main_record(run)).words);
    json_put_count(json, "processes", run->count);
    json_put_flag(json, "partial", damage_in(run) != NULL);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        measure_put(json, measure_names[measure].key, measure, measures.values[measure]);
    json_close(json, '}');
}

static void put_sites(struct json *json, const struct run runs[2])
{
    size_t count = 0;
    struct site_change *changes = site_changes_between(runs, &count);
    json_open(json, "sites", '[');
    for (const struct site_change *change = changes; change < changes + count; change++) {
        struct text name = {.length = 0};
        holder_add_name(&name, &change->holder);
        json_open(json, NULL, '{');
        json_put_text(json, "name", name.bytes);
        json_put_flag(json, "estimated", change->is_estimate);
        json_put_count(json, "a_bytes", change->bytes[0]);
        json_put_count(json, "b_bytes", change->bytes[1]);
        json_close(json, '}');
    }
    json_close(json, ']');
    free(changes);
}

static void put_pairs(struct json *json, const struct pair *pairs, size_t count, bool of_shapes)
{
    json_open(json, of_shapes ? "shapes" : "routines", '[');
    for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
        if (pair->row.is_shape != of_shapes)
            continue;
        json_open(json, NULL, '{');
        json_put_text(json, "routine", pair->row.routine);
        if (of_shapes)
            contents_json_dimensions(json, pair->row.tally.m, pair->row.tally.n, pair->row.tally.k);
        for (size_t side = 0; side < 2; side++) {
            json_open(json, side_keys[side], '{');
            contents_json_tally(json, &pair->tallies[side]);
            json_put_decimal(json, "gflops", gigaflops(&pair->tallies[side]));
            json_close(json, '}');
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

void diff_write_json(struct output *out, const struct run runs[2])
{
    struct json json = {.out = out};
    size_t count = 0;
    struct pair *pairs = pairs_of(runs, &count);
    json_open(&json, NULL, '{');
    json_put_count(&json, "format", 1);
    put_settings(&json, runs);
    put_run(&json, side_keys[0], &runs[0]);
    put_run(&json, side_keys[1], &runs[1]);
    put_pairs(&json, pairs, count, false);
    put_pairs(&json, pairs, count, true);
    put_sites(&json, runs);
    json_close(&json, '}');
    free(pairs);
}
