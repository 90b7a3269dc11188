/* The four precisions. Algorithms leave the arithmetic on elements to the real library. */
#ifndef SPILLWAY_BLAS_ABI_ELEMENT_H
#define SPILLWAY_BLAS_ABI_ELEMENT_H

#include <stdbool.h>
#include <stdint.h>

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
const struct element *element_real(const struct element *element);

/* `is_real` says that the caller's number has no imaginary part, whatever the element. */
union scalar scalar_read(const struct element *element, const void *number, bool is_real);
bool scalar_equals(const struct element *element, const union scalar *a, const union scalar *b);
bool element_is_zero(const struct element *element, const void *number);

/* Arrays of real numbers in the element's precision. */
void *real_address(const struct element *element, const void *array, int64_t index);
double real_get(const struct element *element, const void *array, int64_t index);
void real_set(const struct element *element, void *array, int64_t index, double value);

#endif
