#include "shim/entry/stub.h"

#ifdef __x86_64__

#include "shim/blas/dispatch.h"
#include "shim/blas/symbol_names.h"
#include "shim/entry/exported.h"
#include "shim/os/heap.h"
#include "shim/os/pages.h"
#include "shim/os/reentry_guard.h"

#include <stdio.h>

static_assert(sizeof(struct stub) == STUB_BYTES && offsetof(struct stub, name) == STUB_NAME_OFFSET,
              "the assembler lays stubs out by these numbers");

/* Enough for every symbol of one library, and for those of a program. */
#define STUB_COUNT 1024
#define STUB_CODE_BYTES 16

enum { WORD_REGISTERS = 6 };

struct stub_symbol {
    struct symbol symbol;
    size_t words;
};

/* As the gate stores them. */
struct registers {
    void *words[WORD_REGISTERS];
    void *rax, *r10;
    double sse[16][2];
};

/* What the call instruction left on the stack. */
struct stack {
    const void *caller;
    void *words[];
};

/* Both are for the code below. The second returns a function to jump to, or NULL if it is done. */
extern struct stub stubs[STUB_COUNT];
any_function *stub_called(struct stub *stub, const struct registers *registers,
                          const struct stack *stack);

__attribute__((used)) struct stub stubs[STUB_COUNT];

extern __attribute__((visibility("hidden"))) any_function stub_gate;
extern __attribute__((visibility("hidden"))) char stub_codes[STUB_COUNT][STUB_CODE_BYTES];

/* clang-format off */
#define EACH_REGISTER(MOVE)                                                                        \
    MOVE("mov", "%rdi", "0") MOVE("mov", "%rsi", "8") MOVE("mov", "%rdx", "16")                    \
    MOVE("mov", "%rcx", "24") MOVE("mov", "%r8", "32") MOVE("mov", "%r9", "40")                    \
    MOVE("mov", "%rax", "48") MOVE("mov", "%r10", "56")                                            \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"                               \
    MOVE("movaps", "%xmm\\n", "64+16*\\n")                                                         \
    ".endr\n"
#define STORE(instruction, name, offset) instruction " " name ", " offset "(%rsp)\n"
#define LOAD(instruction, name, offset) instruction " " offset "(%rsp), " name "\n"

__asm__(".pushsection .text\n"
        ".globl stub_gate\n"
        ".hidden stub_gate\n"
        ".type stub_gate, @function\n"
        "stub_gate:\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa_offset 16\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 24\n"
        ".cfi_offset %rbp, -24\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "and $-16, %rsp\n"
        "sub $320, %rsp\n"
        EACH_REGISTER(STORE)
        "mov %r11, %rdi\n"
        "mov %rsp, %rsi\n"
        "lea 16(%rbp), %rdx\n"
        "call stub_called\n"
        "mov %rax, %r11\n"
        EACH_REGISTER(LOAD)
        "leave\n"
        ".cfi_def_cfa %rsp, 16\n"
        ".cfi_restore %rbp\n"
        "test %r11, %r11\n"
        "jnz 1f\n"
        "pop %r11\n"
        ".cfi_def_cfa_offset 8\n"
        "ret\n"
        ".cfi_def_cfa_offset 16\n"
        "1: add $8, %rsp\n"
        ".cfi_def_cfa_offset 8\n"
        "jmp *%r11\n"
        ".cfi_endproc\n"
        ".size stub_gate, . - stub_gate\n"

        ".balign " STUB_TEXT(STUB_CODE_BYTES) "\n"
        ".globl stub_codes\n"
        ".hidden stub_codes\n"
        "stub_codes:\n"
        ".set .Loffset, 0\n"
        ".rept " STUB_TEXT(STUB_COUNT) "\n"
        STUB_CODE("stubs+.Loffset")
        ".balign " STUB_TEXT(STUB_CODE_BYTES) "\n"
        ".set .Loffset, .Loffset + " STUB_TEXT(STUB_BYTES) "\n"
        ".endr\n"
        ".popsection\n");
/* clang-format on */

static_assert(sizeof(struct registers) == 320, "the gate makes room for this many bytes");

/* `spare` holds the answer if there is no memory to keep it in. */
static struct stub_symbol *describe(struct stub *stub, struct stub_symbol *spare)
{
    const struct reentry_guard guard = reentry_guard_begin();
    struct stub_symbol *kept = heap.malloc(sizeof *kept);
    struct stub_symbol *made = kept ? kept : spare;
    const struct catalogue_entry *entry = symbol_from_name(stub->name, &made->symbol);
    made->words = symbol_words(&made->symbol, entry);
    made->symbol.definition = stub->definition;
    struct stub_symbol *first = NULL;
    if (kept && !atomic_compare_exchange_strong(&stub->symbol, &first, kept)) {
        heap.free(kept);
        made = first;
    }
    reentry_guard_end(guard);
    return made;
}

__attribute__((used, no_sanitize_address)) any_function *
stub_called(struct stub *stub, const struct registers *registers, const struct stack *stack)
{
    struct stub_symbol spare;
    struct stub_symbol *called = atomic_load_explicit(&stub->symbol, memory_order_acquire);
    if (!called) {
        shim_ready(); /* a library's constructor may call before ours has run */
        called = describe(stub, &spare);
    }
    if (called->symbol.is_alias) {
        struct binding spare_binding;
        const struct binding *binding =
            dispatch_binding(&called->symbol, stack->caller, nesting, &spare_binding);
        if (binding->is_namesake)
            return binding->real;
    }
    void *words[MOST_WORDS];
    for (size_t i = 0; i < called->words; i++)
        words[i] = i < WORD_REGISTERS ? registers->words[i] : stack->words[i - WORD_REGISTERS];
    const double reals[REAL_REGISTERS] = {registers->sse[0][0], registers->sse[1][0]};
    dispatch(&called->symbol, &(struct arguments){words, called->words, reals}, stack->caller,
             THIS_FRAME);
    return NULL;
}

static _Atomic size_t stubs_taken;
static atomic_bool is_ready[STUB_COUNT];

/* Two threads that ask for the same at once get one each. */
static struct stub *take(const char *name, void *definition)
{
    for (size_t i = 0; i < STUB_COUNT && i < stubs_taken; i++)
        if (is_ready[i] && stubs[i].definition == definition && strcmp(stubs[i].name, name) == 0)
            return &stubs[i];
    const size_t index = stubs_taken++;
    if (index >= STUB_COUNT)
        return NULL;
    stubs[index].gate = stub_gate;
    stubs[index].definition = definition;
    (void)snprintf(stubs[index].name, sizeof stubs[index].name, "%s", name);
    is_ready[index] = true;
    return &stubs[index];
}

void *stub_for(const char *name, void *definition)
{
    const struct stub *stub = take(name, definition);
    return stub ? stub_codes[stub - stubs] : NULL;
}

bool stub_overwrite(char *function, size_t function_bytes, const char *name, void *definition)
{
    const struct __attribute__((packed)) {
        uint8_t push_r11[2], load_r11[2];
        const struct stub *stub;
        uint8_t jump_through_r11[3];
    } code = {{0x41, 0x53}, {0x49, 0xbb}, take(name, definition), {0x41, 0xff, 0x23}};
    const uintptr_t start = round_down((uintptr_t)function, page_bytes());
    const size_t bytes = (uintptr_t)function + sizeof code - start;
    /* The pages stay executable throughout, so that a refusal leaves them as they were. */
    if (!code.stub || function_bytes < sizeof code ||
        RAW(SYS_mprotect, start, bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    memcpy(function, &code, sizeof code);
    RAW(SYS_mprotect, start, bytes, PROT_READ | PROT_EXEC);
    return true;
}

#else

void *stub_for(const char *name, void *definition)
{
    (void)name;
    (void)definition;
    return NULL;
}

bool stub_overwrite(char *function, size_t function_bytes, const char *name, void *definition)
{
    (void)function;
    (void)function_bytes;
    return stub_for(name, definition) != NULL;
}

#endif
