#include "shim/blas/link/internal.h"

#include <stdio.h>

#define CONSEQUENCE "Those calls can't be blocked, and may page slowly."

/* The routines that were left alone for one reason. */
struct skipped {
    const char *first;
    size_t count;
};

struct redirection {
    const struct executable *executable;
    /* Netlib's CBLAS calls the Fortran routines, and has its own way to report bad arguments. */
    bool keeps_cblas;
    struct skipped unknown_width, lacking, unwritable;
};

struct linked_routine {
    struct executable_symbol place;
    struct symbol symbol;
    const struct catalogue_entry *entry;
};

/* A function under one of MKL's aliases may be anything, and MKL's own has the usual name too. */
static bool next_routine(const struct redirection *redirection, size_t *place,
                         struct linked_routine *routine)
{
    while ((routine->place = executable_next(redirection->executable, place)).address) {
        routine->entry = symbol_from_name(routine->place.name, &routine->symbol);
        if (routine->entry && routine->place.is_function && !routine->symbol.is_alias &&
            !(redirection->keeps_cblas && routine->symbol.convention == CONVENTION_CBLAS))
            return true;
    }
    return false;
}

static void skip_routine(struct skipped *list, const struct linked_routine *routine)
{
    if (list->count++ == 0)
        list->first = routine->place.name;
}

static void redirect(struct redirection *redirection, const struct linked_routine *routine,
                     uint32_t integer_bytes)
{
    if (integer_bytes == 0) {
        skip_routine(&redirection->unknown_width, routine);
        return;
    }
    const struct spelling *spelling = substitute_require(routine->symbol.spelling, integer_bytes);
    const struct symbol_name name = symbol_respelled(&routine->symbol, *spelling);
    void *const definition = substitute_find(name.text).address;
    if (!definition)
        skip_routine(&redirection->lacking, routine);
    else if (!stub_overwrite(routine->place.address, routine->place.bytes, name.text, definition))
        skip_routine(&redirection->unwritable, routine);
}

static void warn(const struct skipped *list, const char *reason, const char *fix)
{
    char others[48] = "";
    if (list->count > 1)
        (void)snprintf(others, sizeof others, " and %zu more", list->count - 1);
    if (list->count > 0)
        message("%s keeps its own %s%s, since %s. " CONSEQUENCE "\n  Fix: %s.",
                program_invocation_short_name, list->first, others, reason, fix);
}

static bool image_holds_text(const void *image, const char *text)
{
    return image_has_text(image, text);
}

static bool names_routine(const struct reference *reference, void *unused)
{
    (void)unused;
    struct symbol symbol;
    return symbol_from_name(reference->name, &symbol) != NULL;
}

static void warn_if_hidden(const struct executable *executable)
{
    if (executable->is_stripped &&
        !image_any_reference(&executable->image, NULL, names_routine, NULL) &&
        holds_blas_names(image_holds_text, &executable->image))
        message("%s seems to have a BLAS inside it, but %s, so its routines can't be found and "
                "blas=%s is not used for them. " CONSEQUENCE "\n  Fix: run a copy that %s.",
                program_invocation_short_name,
                executable->file ? "it is stripped" : "its file can't be read", settings()->blas,
                executable->file ? "is not stripped" : "you may read");
}

static void redirect_all(struct redirection *redirection, size_t count)
{
    const size_t bytes = count * sizeof(struct width_trial);
    struct width_trial *trials =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const bool can_try = trials != MAP_FAILED;
    struct linked_routine routine;
    for (size_t i = 0, place = 0; can_try && next_routine(redirection, &place, &routine); i++)
        trials[i] = (struct width_trial){routine.entry, routine.symbol.convention,
                                         .function = (any_function *)routine.place.address};
    /* OpenBLAS chooses its kernels in a constructor, and the program's have yet to run. */
    if (can_try)
        width_trials_run(trials, count, executable_find(redirection->executable, "gotoblas_init"));
    substitute_load();
    for (size_t i = 0, place = 0; next_routine(redirection, &place, &routine); i++)
        redirect(redirection, &routine, can_try ? trials[i].integer_bytes : 0);
    if (can_try)
        pages_unmap(trials, bytes);
    substitute_report_to("xerbla_", executable_find(redirection->executable, "xerbla_"));
    const char *const relink = "link it with the shared libraries: -llapack -lblas";
    warn(&redirection->unknown_width,
         "a trial call did not show the width of its integers and numbers", relink);
    warn(&redirection->lacking, "the library that the option blas names has no such routine",
         "name one that includes LAPACK and CBLAS, such as libopenblas.so.0");
    warn(&redirection->unwritable, "its code can't be changed on this system, or is too short",
         relink);
}

void static_blas_redirect(void)
{
    struct executable executable;
    executable_open(&executable);
    struct redirection redirection = {&executable,
                                      .keeps_cblas = executable_find(&executable, "RowMajorStrg")};
    size_t count = 0;
    struct linked_routine routine;
    for (size_t place = 0; next_routine(&redirection, &place, &routine);)
        count++;
    if (count > 0) {
        redirect_all(&redirection, count);
    } else {
        substitute_load();
        warn_if_hidden(&executable);
    }
    executable_close(&executable);
}
