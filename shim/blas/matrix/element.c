#include "shim/blas/matrix/matrix.h"

#include <string.h>

#define CONSTANTS(member) .zero.member = {0, 0}, .one.member = {1, 0}, .minus_one.member = {-1, 0}

const struct element element_s = {ELEMENT_TRAITS_s, CONSTANTS(single)};
const struct element element_d = {ELEMENT_TRAITS_d, CONSTANTS(twice)};
const struct element element_c = {ELEMENT_TRAITS_c, CONSTANTS(single)};
const struct element element_z = {ELEMENT_TRAITS_z, CONSTANTS(twice)};

union scalar scalar_read(const struct element *element, const void *number, bool is_real)
{
    union scalar scalar = {.twice = {0, 0}};
    memcpy(&scalar, number, element->is_complex && is_real ? element->bytes / 2U : element->bytes);
    return scalar;
}

bool scalar_equals(const struct element *element, const union scalar *a, const union scalar *b)
{
    if (element->is_single)
        return a->single[0] == b->single[0] && a->single[1] == b->single[1];
    return a->twice[0] == b->twice[0] && a->twice[1] == b->twice[1];
}

bool element_is_zero(const struct element *element, const void *number)
{
    const union scalar scalar = scalar_read(element, number, false);
    return scalar_equals(element, &scalar, &element->zero);
}
