#include "shim/blas/link/internal.h"

enum { LONGEST_STEM = 7 };

/* What stands around a stem such as "dgemm". */
struct form {
    const char *before, *after;
    enum convention convention;
    bool is_wide;
};

/* MKL's aliases, which may be in capitals. Its LAPACKE calls those that start with mkl_lapack__. */
static const struct form mkl_forms[] = {
    {"", "", CONVENTION_FORTRAN, false},
    {"", "_64", CONVENTION_FORTRAN, true},
    {"cblas_", "_64", CONVENTION_CBLAS, true},
    {"mkl_lapack__", "_", CONVENTION_FORTRAN, false},
    {"mkl_lapack__", "_64_", CONVENTION_FORTRAN, true},
};

static const char *after_start(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static const struct catalogue_entry *match(const char *name, const char *prefix,
                                           const struct form *form, const char *suffix)
{
    const char *stem = after_start(after_start(name, prefix), form->before);
    const size_t ending = strlen(form->after) + strlen(suffix);
    if (!stem || strlen(stem) <= ending || strlen(stem) - ending > LONGEST_STEM)
        return NULL;
    const size_t length = strlen(stem) - ending;
    const char *rest = after_start(after_start(stem + length, form->after), suffix);
    char lower[LONGEST_STEM + 1] = "";
    for (size_t i = 0; i < length; i++)
        lower[i] = ascii_lower(stem[i]);
    const struct catalogue_entry *entry = rest ? catalogue_find(lower) : NULL;
    const bool has_form =
        entry && (entry->interfaces == INTERFACES_BLAS || (entry->interfaces == INTERFACES_LAPACK &&
                                                           form->convention == CONVENTION_FORTRAN));
    return has_form ? entry : NULL;
}

static const struct catalogue_entry *describe(struct symbol *symbol, const char *name,
                                              const struct catalogue_entry *entry,
                                              const struct form *form, struct spelling spelling)
{
    *symbol = (struct symbol){name, entry->routine, entry->element, form->convention,
                              .spelling = spelling};
    return entry;
}

const struct catalogue_entry *symbol_from_name(const char *name, struct symbol *symbol)
{
    static const struct form usual_forms[] = {{"", "_", CONVENTION_FORTRAN, false},
                                              {"cblas_", "", CONVENTION_CBLAS, false}};
    const struct catalogue_entry *entry = NULL;
    const bool has_capitals = strpbrk(name, "SDCZ") != NULL;
    for (size_t i = 0; i < SPELLING_COUNT && !has_capitals; i++)
        for (size_t j = 0; j < sizeof usual_forms / sizeof *usual_forms; j++)
            if ((entry = match(name, spellings[i].prefix, &usual_forms[j], spellings[i].suffix)))
                return describe(symbol, name, entry, &usual_forms[j], spellings[i]);
    for (size_t i = 0; i < sizeof mkl_forms / sizeof *mkl_forms; i++) {
        const struct form *form = &mkl_forms[i];
        if ((entry = match(name, "", form, ""))) {
            describe(symbol, name, entry, form, (struct spelling){"", form->is_wide ? "64_" : ""});
            symbol->is_alias = true;
            break;
        }
    }
    return entry;
}

size_t symbol_words(const struct symbol *symbol, const struct catalogue_entry *entry)
{
    return (size_t)entry->arguments + (symbol->convention == CONVENTION_CBLAS ? 1 : entry->strings);
}

bool holds_blas_names(bool (*holds_text)(const void *where, const char *text), const void *where)
{
    char name[] = "?GEMM ";
    for (const char *type = "DZSC"; *type; type++) {
        name[0] = *type;
        if (holds_text(where, name))
            return true;
    }
    return false;
}
