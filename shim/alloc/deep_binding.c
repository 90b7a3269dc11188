#include "shim/alloc/deep_binding.h"

#include "shim/alloc/regions.h"

#include <stdio.h>

static char library[256];
static atomic_flag naming_has_begun = ATOMIC_FLAG_INIT;
static atomic_bool named;

void deep_binding_note_spill(void)
{
    if (named)
        MESSAGE_ONCE("%s was opened with RTLD_DEEPBIND. If it frees or resizes memory that the "
                     "program allocated and we spilled, the program will crash. Fix, if it does: "
                     "raise SPILLWAY_THRESHOLD above the size of those allocations.",
                     library);
}

void deep_binding_note(const char *path)
{
    if (!atomic_flag_test_and_set(&naming_has_begun)) {
        (void)snprintf(library, sizeof library, "%s", path);
        named = true;
    }
    if (spilled_total_bytes() > 0)
        deep_binding_note_spill();
}
