#include "planner/hints.h"

static bool set(bool *state, bool value)
{
    const bool changed = *state != value;
    *state = value;
    return changed;
}

bool hints_fold(struct hints *hints, enum hint hint)
{
    switch (hint) {
    case HINT_READ_MOSTLY:
    case HINT_CLEAR_READ_MOSTLY:
        return set(&hints->read_mostly, hint == HINT_READ_MOSTLY);
    case HINT_PREFERRED:
    case HINT_CLEAR_PREFERRED:
        return set(&hints->preferred, hint == HINT_PREFERRED);
    default:
        return set(&hints->uncached, hint == HINT_UNCACHED);
    }
}
