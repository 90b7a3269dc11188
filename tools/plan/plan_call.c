#include "tools/plan/internal.h"

#include <ctype.h>
#include <string.h>

/* Such as " M N K", or " N [NRHS]". */
static void add_size_names(struct text *text, const struct parameters *parameters)
{
    for (size_t i = 0; i < parameters->size_count; i++)
        text_add(text, i < parameters->required_sizes ? " %s" : " [%s]", parameters->sizes[i].name);
}

void plan_list_routines(struct text *text)
{
    for (size_t i = 0; catalogue_at(i);) {
        const struct catalogue_entry *first = catalogue_at(i);
        char letters[5] = "";
        for (size_t n = 0; n < 4 && catalogue_at(i) && catalogue_at(i)->routine == first->routine;
             n++)
            letters[n] = catalogue_at(i++)->type;
        const struct parameters parameters = parameters_of(first);
        text_add(text, "\n  %-4s %s", letters, first->name);
        add_size_names(text, &parameters);
    }
}

static uint64_t parse_size(const struct usage *usage, const char *word)
{
    uint64_t size = 0;
    if (count_parse(word, &size) != NUMBER_OK || size == 0 || size > UINT32_MAX)
        usage_error(usage, "\"%s\" is not a matrix size.\n  Fix: give a whole number from 1 to %u.",
                    SHOWN(word), UINT32_MAX);
    return size;
}

/* With a size left out, there is one right-hand side, or the matrix is square. */
static void parse_sizes(const struct usage *usage, const struct parameters *parameters,
                        char **words, size_t count, struct planned_call *call)
{
    static const char *const amounts[] = {"no size", "one size", "two sizes", "three sizes"};
    if (count < parameters->required_sizes || count > parameters->size_count) {
        struct text names = {.length = 0};
        add_size_names(&names, parameters);
        usage_error(usage, "%s takes %s%s:%s.", call->routine,
                    parameters->required_sizes == parameters->size_count ? ""
                    : parameters->required_sizes == 1                    ? "one or "
                                                                         : "two or ",
                    amounts[parameters->size_count], names.bytes);
    }
    uint64_t size = 1;
    for (size_t i = 0; i < parameters->size_count; i++) {
        if (i < count)
            size = parse_size(usage, words[i]);
        else if (parameters->has_rhs)
            size = 1;
        call->description.sizes[parameters->sizes[i].role] = size;
    }
}

/* A flag whose value is `count` letters. With a count of 0, the routine has no such flag. */
struct letter_flag {
    const char *name, *given, *allowed, *wanted;
    size_t count;
    char *letters;
};

static void parse_letters(const struct usage *usage, const char *routine,
                          const struct letter_flag *flag)
{
    if (!flag->given)
        return;
    if (flag->count == 0)
        usage_error(usage, "%s takes no --%s.", routine, flag->name);
    if (strlen(flag->given) != flag->count || strspn(flag->given, flag->allowed) != flag->count)
        usage_error(usage, "--%s \"%s\" must be %s.", flag->name, SHOWN(flag->given), flag->wanted);
    for (size_t i = 0; i < flag->count; i++)
        flag->letters[i] = (char)toupper((unsigned char)flag->given[i]);
}

void plan_read_call(const struct usage *usage, const struct routine_flags *flags, char **words,
                    int count, struct planned_call *call)
{
    struct call_description *description = &call->description;
    for (size_t i = 0; words[0][i] && i + 1 < sizeof call->routine; i++)
        call->routine[i] = (char)tolower((unsigned char)words[0][i]);
    description->entry = catalogue_find(call->routine);
    if (!description->entry)
        usage_error(usage,
                    "can't plan \"%s\".\n  Fix: give s, d, c or z, and then a routine that "
                    "spillway plan --help lists, as in dgemm.",
                    SHOWN(words[0]));
    const struct parameters parameters = parameters_of(description->entry);
    parse_sizes(usage, &parameters, words + 1, (size_t)count - 1, call);
    const struct letter_flag letter_flags[] = {
        {"transpose", flags->transposes, "NTCntc",
         parameters.transpose_count == 2 ? "two of N, T and C, such as NT" : "N, T or C",
         parameters.transpose_count, description->transposes},
        {"uplo", flags->uplo, "ULul", "U or L", parameters.has_uplo, &description->uplo},
        {"side", flags->side, "LRlr", "L or R", parameters.has_side, &description->side}};
    for (size_t i = 0; i < sizeof letter_flags / sizeof *letter_flags; i++)
        parse_letters(usage, call->routine, &letter_flags[i]);
    if (flags->accumulates && !parameters.has_beta)
        usage_error(usage, "%s takes no --accumulate.", call->routine);
    description->accumulates = flags->accumulates;
}
