#include "shim/blas/blas.h"

#define DECLARE_ROUTINE(name, ...) extern const struct routine name##_routine;
ROUTINES(DECLARE_ROUTINE)

#define ENTRY(name, type, interfaces, arguments, strings)                                          \
    {#name, &name##_routine, &element_##type, interfaces, #type[0], arguments, strings},
#define ENTRY_FOR_BLAS_NAMES(name, type, ...) ENTRY(name, type, INTERFACES_BLAS, __VA_ARGS__)
#define ENTRY_FOR_LAPACK_NAMES(name, type, ...) ENTRY(name, type, INTERFACES_LAPACK, __VA_ARGS__)
#define ENTRY_FOR_PLAIN_NAME(name, type, ...) ENTRY(name, type, INTERFACES_PLAIN, __VA_ARGS__)
#define ENTRY_FOR_GFORTRAN_NAMES(name, type, ...)                                                  \
    ENTRY(name, type, INTERFACES_GFORTRAN, __VA_ARGS__)
#define ENTRIES(name, PRECISIONS, NAMES, ...) PRECISIONS(ENTRY_FOR_##NAMES, name, __VA_ARGS__)

static const struct catalogue_entry entries[] = {ROUTINES(ENTRIES)};

const struct catalogue_entry *catalogue_at(size_t index)
{
    return index < sizeof entries / sizeof *entries ? &entries[index] : NULL;
}

const struct catalogue_entry *catalogue_find(const char *name)
{
    const struct catalogue_entry *entry = NULL;
    for (size_t i = 0; (entry = catalogue_at(i)) != NULL; i++) {
        if (name[0] == entry->type && strcmp(name + 1, entry->name) == 0)
            break;
        if (entry->interfaces == INTERFACES_GFORTRAN && entry->type == 'd' &&
            strcmp(name, entry->name) == 0)
            break;
    }
    return entry;
}
