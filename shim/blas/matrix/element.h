/* The four precisions. Algorithms leave the arithmetic on elements to the real library. */
#ifndef SPILLWAY_BLAS_ABI_ELEMENT_H
#define SPILLWAY_BLAS_ABI_ELEMENT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A complex number in either precision. Its start is also a valid real one. */
union scalar {
    float single[2];
    double twice[2];
};

struct element {
    char letter;
    bool is_complex;
    bool is_single;
    uint8_t bytes;
    union scalar zero;
    union scalar one;
    union scalar minus_one;
};

/* Initialisers, for code that is compiled for one precision. */
#define ELEMENT_TRAITS_s .letter = 's', .is_single = true, .bytes = 4
#define ELEMENT_TRAITS_d .letter = 'd', .bytes = 8
#define ELEMENT_TRAITS_c .letter = 'c', .is_complex = true, .is_single = true, .bytes = 8
#define ELEMENT_TRAITS_z .letter = 'z', .is_complex = true, .bytes = 16

extern const struct element element_s, element_d, element_c, element_z;

/* The precision of an element's real part. */
static inline const struct element *element_real(const struct element *element)
{
    return element->is_single ? &element_s : &element_d;
}

/* `is_real` says that the caller's number has no imaginary part, whatever the element. */
union scalar scalar_read(const struct element *element, const void *number, bool is_real);
bool scalar_equals(const struct element *element, const union scalar *a, const union scalar *b);
bool element_is_zero(const struct element *element, const void *number);

/* Arrays of real numbers in the element's precision. */
static inline void *real_address(const struct element *element, const void *array, int64_t index)
{
    return (char *)array + index * (int64_t)(element->is_single ? sizeof(float) : sizeof(double));
}

static inline double real_get(const struct element *element, const void *array, int64_t index)
{
    float single = 0;
    double twice = 0;
    if (element->is_single)
        memcpy(&single, real_address(element, array, index), sizeof single);
    else
        memcpy(&twice, real_address(element, array, index), sizeof twice);
    return element->is_single ? single : twice;
}

static inline void real_set(const struct element *element, void *array, int64_t index, double value)
{
    if (element->is_single)
        memcpy(real_address(element, array, index), &(float){(float)value}, sizeof(float));
    else
        memcpy(real_address(element, array, index), &value, sizeof value);
}

#endif
