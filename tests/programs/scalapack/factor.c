/*
 * mpirun factor CASE...: makes one ScaLAPACK call for each case, and checks it on every rank.
 *
 *   CASE is "ROUTINE ROWSxCOLUMNS M N TILE OFFSET [FLAW [AT]]", such as "pdgesv 2x2 100 3 8 0".
 *
 * ROUTINE may end in L or U, for potrf. For gesv, M is the order and N counts the right-hand sides.
 * The matrix lies OFFSET tiles inside a larger one. Rank 0 prints INFO and a digest of the results.
 * Factors are judged by their product with a random vector, which takes no second matrix.
 */
#include "distributed.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

struct trial {
    char routine[16], flaw[16];
    int m, n, tile, offset, at;
    bool is_solve, is_cholesky, is_upper;
    struct distributed a, b;
    int *pivots;
    int info;
};

static bool has_flaw(const struct trial *trial, const char *flaw)
{
    return strcmp(trial->flaw, flaw) == 0;
}

/* With the flaw "singular", INFO has to be AT. */
static number entry_of_a(const struct trial *trial, int row, int column)
{
    const bool is_flawed = has_flaw(trial, "singular") && column == trial->at - 1;
    if (!trial->is_cholesky)
        return is_flawed ? 0 : noise(row, column);
    if (row == column)
        return is_flawed ? -1 : trial->m;
    return row > column ? noise(row, column) : conj(noise(column, row));
}

static bool may_change(const struct trial *trial, const struct distributed *matrix, struct place at)
{
    const bool is_inside =
        at.row >= 0 && at.row < matrix->rows && at.column >= 0 && at.column < matrix->columns;
    return is_inside &&
           (!trial->is_cholesky || (trial->is_upper ? at.row <= at.column : at.row >= at.column));
}

static number first_value(const struct trial *trial, const struct distributed *matrix,
                          struct place at)
{
    return matrix == &trial->a && may_change(trial, matrix, at)
               ? entry_of_a(trial, at.row, at.column)
               : noise(at.row + 7777, at.column);
}

static void fill(const struct trial *trial, struct distributed *matrix)
{
    for (struct place at = {0}; next_place(matrix, &at);)
        put(matrix, at, first_value(trial, matrix, at));
}

static void check_untouched(const struct trial *trial, const struct distributed *matrix, bool all)
{
    for (struct place at = {0}; next_place(matrix, &at);)
        if (all || !may_change(trial, matrix, at))
            require(get(matrix, at) == first_value(trial, matrix, at), "an entry was overwritten");
}

/* The left or the right factor, times `x`. The caller frees it. */
static number *times_factor(const struct trial *trial, bool is_left, const number *x)
{
    const struct distributed *a = &trial->a;
    const int steps = a->rows < a->columns ? a->rows : a->columns;
    const bool is_mirrored = trial->is_cholesky && is_left == trial->is_upper;
    number *y = calloc((size_t)a->rows, sizeof *y);
    for (struct place at = {0}; next_place(a, &at);) {
        const int row = is_mirrored ? at.column : at.row;
        const int column = is_mirrored ? at.row : at.column;
        if (!may_change(trial, a, at) || (is_left ? row < column : row > column))
            continue;
        number value = is_mirrored ? conj(get(a, at)) : get(a, at);
        if (is_left && !trial->is_cholesky) {
            value = row == column ? 1 : value;
            require(cabs(value) < 1.42, "a pivot was not the largest in its column");
        }
        y[row] += (is_left ? column : row) < steps ? value * x[column] : 0;
    }
    sum_over_grid(y, a->rows);
    return y;
}

static number *times_a(const struct trial *trial, const number *x)
{
    number *y = calloc((size_t)trial->a.rows, sizeof *y);
    for (struct place at = {0}; next_place(&trial->a, &at);)
        if (at.row >= 0 && at.row < trial->a.rows && at.column >= 0 && at.column < trial->a.columns)
            y[at.row] += entry_of_a(trial, at.row, at.column) * x[at.column];
    sum_over_grid(y, trial->a.rows);
    return y;
}

static double norm_of(const number *x, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += cabs(x[i]);
    return sum;
}

static void require_close(number *x, number *y, int count, double scale, const char *complaint)
{
    for (int i = 0; i < count; i++)
        require(cabs(x[i] - y[i]) <= 32 * epsilon() * scale, complaint);
    free(x);
    free(y);
}

/* Each column of the grid has all the pivots, and goes by its own. */
static void swap_rows(const struct trial *trial, number *y)
{
    const struct distributed *a = &trial->a;
    const int steps = a->rows < a->columns ? a->rows : a->columns;
    int *swaps = calloc((size_t)steps + 1, sizeof *swaps);
    for (int i = 0; i < a->local_rows; i++)
        if (row_of(a, i) >= 0 && row_of(a, i) < steps)
            swaps[row_of(a, i)] = trial->pivots[i] - a->first_row;
    Cigsum2d(grid.context, "Column", " ", steps + 1, 1, swaps, steps + 1, -1, -1);
    for (int i = 0; i < steps; i++) {
        require(swaps[i] >= i && swaps[i] < a->rows, "a pivot is out of range");
        const number kept = y[i];
        y[i] = y[swaps[i]];
        y[swaps[i]] = kept;
    }
    free(swaps);
}

static void check_factors(const struct trial *trial)
{
    number *x = calloc((size_t)trial->a.columns + 1, sizeof *x);
    for (int i = 0; i < trial->a.columns; i++)
        x[i] = noise(i, 4242);
    number *expected = times_a(trial, x);
    if (!trial->is_cholesky)
        swap_rows(trial, expected);
    number *half = times_factor(trial, false, x);
    require_close(times_factor(trial, true, half), expected, trial->a.rows,
                  norm_of(x, trial->a.columns) * (trial->is_cholesky ? 2 : 4), "wrong factors");
    free(half);
    free(x);
}

/* Checks a random combination of the columns. */
static void check_solution(const struct trial *trial)
{
    const struct distributed *b = &trial->b;
    number *x = calloc((size_t)b->rows, sizeof *x);
    number *side = calloc((size_t)b->rows, sizeof *side);
    for (struct place at = {0}; next_place(b, &at);) {
        if (may_change(trial, b, at)) {
            x[at.row] += get(b, at) * (1 + noise(at.column, 99));
            side[at.row] += first_value(trial, b, at) * (1 + noise(at.column, 99));
        }
    }
    sum_over_grid(x, b->rows);
    sum_over_grid(side, b->rows);
    require_close(times_a(trial, x), side, b->rows, norm_of(x, b->rows), "wrong solution");
    free(x);
}

/* Some flaws are on the last rank only, so that the others can't see them. */
static void call(struct trial *trial)
{
    const bool is_last = grid.row == grid.rows - 1 && grid.column == grid.columns - 1;
    struct distributed a = trial->a, b = has_flaw(trial, "overlap") ? a : trial->b;
    char name[16];
    snprintf(name, sizeof name, "%.*s_", trial->is_solve ? 6 : 7, trial->routine);
    void (*routine)() = (void (*)())dlsym(RTLD_DEFAULT, name);
    const char *uplo = has_flaw(trial, "uplo") ? "X" : trial->is_upper ? "u" : "L";
    int m = trial->m - (has_flaw(trial, "uneven") && is_last);
    a.first_row += has_flaw(trial, "row");
    a.first_column += has_flaw(trial, "column");
    a.fields[CONTEXT] = has_flaw(trial, "context") ? -1 : a.fields[CONTEXT];
    a.fields[LEADING] = has_flaw(trial, "leading") && is_last ? 1 : a.fields[LEADING];
    a.fields[TILE_COLUMNS] += has_flaw(trial, "oblong");
    a.fields[COLUMNS] -= has_flaw(trial, "outside") ? MARGIN + 1 : 0;
    b.fields[TILE_ROWS] += has_flaw(trial, "sides");
    if (trial->is_cholesky)
        routine(uplo, &m, SUBMATRIX(a), &trial->info, (size_t)1);
    else if (trial->is_solve)
        routine(&m, &trial->n, SUBMATRIX(a), trial->pivots, SUBMATRIX(b), &trial->info);
    else
        routine(&m, &trial->n, SUBMATRIX(a), trial->pivots, &trial->info);
}

static void check(const struct trial *trial)
{
    int infos[] = {abs(trial->info), 9999 - abs(trial->info)};
    Cigamx2d(grid.context, "All", " ", 2, 1, infos, 2, NULL, NULL, -1, -1, -1);
    require(infos[0] + infos[1] == 9999, "the ranks differ on INFO");
    check_untouched(trial, &trial->a, trial->info < 0);
    check_untouched(trial, &trial->b, trial->info != 0);
    if (trial->info == 0 || (trial->info > 0 && !trial->is_cholesky))
        check_factors(trial);
    if (trial->info == 0 && trial->is_solve)
        check_solution(trial);
}

static void run_on_grid(struct trial *trial)
{
    const int tile = trial->tile, offset = trial->offset;
    const int columns = trial->is_solve ? trial->m : trial->n;
    trial->a = distribute(trial->m, columns, tile, tile, offset, 2 * offset * tile);
    trial->b = distribute(trial->m, trial->is_solve ? trial->n : 0, tile, tile + 1, offset,
                          offset * (tile + 2));
    trial->pivots = calloc((size_t)trial->a.local_rows + (size_t)tile, sizeof(int));
    fill(trial, &trial->a);
    fill(trial, &trial->b);
    call(trial);
    if (!has_flaw(trial, "overlap"))
        check(trial);
    number digest = digest_of(&trial->a) + digest_of(&trial->b);
    sum_over_grid(&digest, 1);
    if (grid.row == 0 && grid.column == 0)
        printf("info %d digest %.0f\n", trial->info, creal(digest));
    fflush(stdout);
    free(trial->pivots);
    free(trial->a.base);
    free(trial->b.base);
}

/* What $HABITS asks for, before MPI starts. */
static void follow_habits(const char *habits)
{
    if (strstr(habits, "fork") && fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
    }
    if (strstr(habits, "close"))
        closefrom(3);
    if (strstr(habits, "wait")) {
        puts("started");
        fflush(stdout);
        exit(getchar() != EOF);
    }
}

int main(int argc, char **argv)
{
    follow_habits(getenv("HABITS") ?: "");
    for (int i = 1; i < argc; i++) {
        struct trial trial = {0};
        int rows = 0, columns = 0;
        current_case = argv[i];
        /* NOLINTNEXTLINE(cert-err34-c): the tests write these numbers */
        require(sscanf(argv[i], "%15s %dx%d %d %d %d %d %15s %d", trial.routine, &rows, &columns,
                       &trial.m, &trial.n, &trial.tile, &trial.offset, trial.flaw, &trial.at) >= 7,
                "can't read the case");
        precision = trial.routine[1];
        trial.is_solve = strstr(trial.routine, "gesv");
        trial.is_cholesky = strstr(trial.routine, "potrf");
        trial.is_upper = strchr(trial.routine, 'U');
        if (join_grid(rows, columns)) {
            run_on_grid(&trial);
            Cblacs_gridexit(grid.context);
        }
    }
    Cblacs_exit(0);
    return 0;
}
