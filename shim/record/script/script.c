#include "shim/record/script/internal.h"

#include <dlfcn.h>
#include <string.h>

enum { UTF8_CONTINUATION_MASK = 0xc0, UTF8_CONTINUATION = 0x80 };

static const void *interpreter;
static void (*read_stack)(struct script_stack *stack, bool by_package);

/* A dlsym() that fails costs a small process several page faults. These cost none. */
extern __attribute__((weak, visibility("default"))) const char Py_GetVersion[], R_GlobalContext[];

void script_start(void)
{
    // cppcheck-suppress knownConditionTrueFalse ; they are weak
    if (!Py_GetVersion && !R_GlobalContext)
        return;
    read_stack = python_read;
    const void *found = python_find();
    if (!found) {
        read_stack = r_read;
        found = r_find();
    }
    dlerror(); /* the program must not find our error there */
    __atomic_store_n(&interpreter, found, __ATOMIC_RELEASE);
}

const void *script_interpreter(void)
{
    return __atomic_load_n(&interpreter, __ATOMIC_ACQUIRE);
}

void script_read(struct script_stack *stack, bool by_package)
{
    stack->count = 0;
    if (script_interpreter())
        read_stack(stack, by_package);
}

void script_stack_add(struct script_stack *stack, const char *function, const char *file,
                      int64_t line)
{
    if (stack->count == RECORD_SCRIPT_DEPTH)
        return;
    struct stored_script_frame *frame = &stack->frames[stack->count++];
    *frame = (struct stored_script_frame){.line = line > 0 ? (uint32_t)line : 0};
    memcpy(frame->function, function, strnlen(function, sizeof frame->function - 1));
    file += sub_u64(strlen(file), sizeof frame->file - 1);
    while ((*file & UTF8_CONTINUATION_MASK) == UTF8_CONTINUATION)
        file++;
    memcpy(frame->file, file, strlen(file) + 1);
}
