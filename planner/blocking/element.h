/* The four precisions, by the letter that starts a routine's name. */
#ifndef SPILLWAY_PLANNER_ELEMENT_H
#define SPILLWAY_PLANNER_ELEMENT_H

#include <stdbool.h>
#include <stdint.h>

#define ELEMENT_TYPES "sdcz"

static inline bool type_is_complex(char type)
{
    return type == 'c' || type == 'z';
}

static inline bool type_is_single(char type)
{
    return type == 's' || type == 'c';
}

static inline uint64_t type_bytes(char type)
{
    return (type_is_single(type) ? UINT64_C(4) : UINT64_C(8)) * (type_is_complex(type) ? 2 : 1);
}

/* The time of one multiplication and addition, in real double-precision flops. */
static inline double type_work(char type)
{
    return (type_is_single(type) ? 1.0 : 2.0) * (type_is_complex(type) ? 4 : 1);
}

#endif
