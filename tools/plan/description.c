#include "tools/plan/internal.h"

static const struct routine *model_of(const struct routine *routine)
{
    return routine->described_as ? routine->described_as : routine;
}

/* SIZE_ROLES if it is not a size. A square system of order N has m rows, and n right-hand sides. */
static enum size_role role_of(const struct parameter *parameter, const char *signature)
{
    const bool is_square_system = strstr(signature, "NRHS") && !strstr(signature, "M N");
    if (parameter_is(parameter, "N"))
        return is_square_system ? SIZE_M : SIZE_N;
    if (parameter_is(parameter, "NRHS"))
        return is_square_system ? SIZE_N : SIZE_K;
    if (parameter_is(parameter, "M") && !parameter->follows_n)
        return SIZE_M;
    return parameter_is(parameter, "K") ? SIZE_K : SIZE_ROLES;
}

struct parameters parameters_of(const struct catalogue_entry *entry)
{
    const struct routine *routine = entry->routine;
    const char *signature = model_of(routine)->signature;
    struct parameters found = {0};
    for (struct parameter parameter = {.rest = signature}; parameter_next(&parameter);) {
        const enum size_role role = role_of(&parameter, signature);
        if (role != SIZE_ROLES && found.size_count < SIZE_ROLES) {
            memcpy(found.sizes[found.size_count].name, parameter.name, sizeof parameter.name);
            found.sizes[found.size_count++].role = role;
        }
        found.transpose_count += parameter_starts_with(&parameter, "TRANS");
        found.has_rhs |= parameter_is(&parameter, "NRHS");
        found.has_uplo |= parameter_is(&parameter, "UPLO");
        found.has_side |= parameter_is(&parameter, "SIDE");
        found.has_beta |= parameter_is(&parameter, "BETA") && !routine->described_as;
    }
    found.required_sizes =
        found.size_count - (found.has_rhs || (routine->is_lapack && found.size_count == 2));
    return found;
}

static const void *flag_or(const char *flag, const char *usual)
{
    return *flag ? flag : usual;
}

static const void *argument_for(const struct parameter *parameter,
                                const struct call_description *description,
                                const struct cells *cells)
{
    static const int64_t ample = INT64_MAX, one = 1;
    const struct element *element = description->entry->element;
    const enum size_role role =
        role_of(parameter, model_of(description->entry->routine)->signature);
    if (role != SIZE_ROLES)
        return &description->sizes[role];
    if (parameter->is_matrix || parameter_is(parameter, "WORK") || parameter_is(parameter, "RWORK"))
        return parameter->place;
    if (parameter->value)
        return *parameter->value == '1' ? (const void *)&one : parameter->value;
    if (parameter_starts_with(parameter, "TRANS"))
        return flag_or(&description->transposes[parameter_is(parameter, "TRANSB")], "N");
    if (parameter_is(parameter, "UPLO"))
        return flag_or(&description->uplo, "L");
    if (parameter_is(parameter, "SIDE"))
        return flag_or(&description->side, "L");
    if (parameter_is(parameter, "DIAG"))
        return "N";
    if (parameter_is(parameter, "ALPHA") || parameter_is(parameter, "ANORM") ||
        parameter_is(parameter, "TOL"))
        return &element->one;
    if (parameter_is(parameter, "BETA"))
        return description->accumulates ? &element->one : &element->zero;
    if (parameter_is(parameter, "M"))
        return &cells->found;
    /* Leading dimensions and lengths: LDA, LWORK and the like. */
    return parameter_starts_with(parameter, "L") ? &ample : &cells->others;
}

bool description_read(const struct call_description *description, struct cells *cells,
                      struct problem *problem)
{
    const struct routine *model = model_of(description->entry->routine);
    void *words[MOST_WORDS] = {0};
    struct arguments arguments = {words, 0, NO_REALS};
    struct parameter parameter = {.rest = model->signature};
    while (arguments.count < MOST_WORDS && parameter_next(&parameter))
        if (parameter_is_in(&parameter, description->entry->element))
            words[arguments.count++] = (void *)argument_for(&parameter, description, cells);
    struct reader reader =
        reader_of((struct dialect){.element = description->entry->element, .wide_integers = true},
                  &arguments);
    *problem = (struct problem){0};
    model->read(&reader, problem);
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++)
        problem->operands[i].leading = problem->operands[i].rows;
    return !reader.bad;
}
