#include "shim/blas/link/internal.h"

#include <stdio.h>

#ifdef __x86_64__

/* Enough for every symbol of one library, and for those of a program. */
#define STUB_COUNT 1024
#define STUB_BYTES 256
#define STUB_CODE_BYTES 16
#define QUOTE(text) #text
#define STUB_TEXT(number) QUOTE(number)

enum { WORD_REGISTERS = 6 };

/*
 * A stub's code pushes r11, loads it with the address of this, and jumps to stub_gate. The gate
 * keeps the integer and SSE registers, since a compiler that saw the original routine may count on
 * that. It returns 0, as a routine that was translated by f2c does.
 */
struct stub {
    _Alignas(STUB_BYTES) any_function *gate; /* for code that is too far away to jump there */
    struct symbol symbol;
    size_t words;
    char name[SYMBOL_NAME_BYTES];
    atomic_bool is_ready;
};

static_assert(sizeof(struct stub) == STUB_BYTES, "the assembler finds stubs by this size");

/* As the gate stores them. */
struct registers {
    void *words[WORD_REGISTERS];
    void *r10, *padding;
    double sse[16][2];
};

/* What the call instruction left on the stack. */
struct stack {
    const void *caller;
    void *words[];
};

/* The assembly code below uses stub_called() and `stubs`. */
void stub_called(struct stub *stub, const struct registers *registers, const struct stack *stack);
__attribute__((used)) static struct stub stubs[STUB_COUNT];

extern __attribute__((visibility("hidden"))) any_function stub_gate;
extern __attribute__((visibility("hidden"))) char stub_codes[STUB_COUNT][STUB_CODE_BYTES];

/* clang-format off */
#define EACH_REGISTER(MOVE)                                                                        \
    MOVE("mov", "%rdi", "0") MOVE("mov", "%rsi", "8") MOVE("mov", "%rdx", "16")                    \
    MOVE("mov", "%rcx", "24") MOVE("mov", "%r8", "32") MOVE("mov", "%r9", "40")                    \
    MOVE("mov", "%r10", "48")                                                                      \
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
        "xor %eax, %eax\n"
        EACH_REGISTER(LOAD)
        "leave\n"
        ".cfi_def_cfa %rsp, 16\n"
        ".cfi_restore %rbp\n"
        "pop %r11\n"
        ".cfi_def_cfa_offset 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size stub_gate, . - stub_gate\n"

        ".balign " STUB_TEXT(STUB_CODE_BYTES) "\n"
        ".globl stub_codes\n"
        ".hidden stub_codes\n"
        "stub_codes:\n"
        ".set .Loffset, 0\n"
        ".rept " STUB_TEXT(STUB_COUNT) "\n"
        ".cfi_startproc\n"
        "push %r11\n"
        ".cfi_adjust_cfa_offset 8\n"
        "lea stubs+.Loffset(%rip), %r11\n"
        "jmp stub_gate\n"
        ".cfi_endproc\n"
        ".balign " STUB_TEXT(STUB_CODE_BYTES) "\n"
        ".set .Loffset, .Loffset + " STUB_TEXT(STUB_BYTES) "\n"
        ".endr\n"
        ".popsection\n");
/* clang-format on */

static_assert(sizeof(struct registers) == 320, "the gate makes room for this many bytes");

__attribute__((used, no_sanitize_address)) void
stub_called(struct stub *stub, const struct registers *registers, const struct stack *stack)
{
    void *words[MOST_WORDS];
    for (size_t i = 0; i < stub->words; i++)
        words[i] = i < WORD_REGISTERS ? registers->words[i] : stack->words[i - WORD_REGISTERS];
    const double reals[REAL_REGISTERS] = {registers->sse[0][0], registers->sse[1][0]};
    dispatch(&stub->symbol, &(struct arguments){words, stub->words, reals}, stack->caller,
             THIS_FRAME);
}

/* Two threads that ask for the same at once get one each. */
static struct stub *take(const char *name, void *definition)
{
    static _Atomic size_t taken;
    for (struct stub *stub = stubs; stub < stubs + min_u64(taken, STUB_COUNT); stub++)
        if (stub->is_ready && stub->symbol.definition == definition &&
            strcmp(stub->name, name) == 0)
            return stub;
    const size_t index = taken++;
    if (index >= STUB_COUNT)
        return NULL;
    struct stub *stub = &stubs[index];
    stub->gate = stub_gate;
    (void)snprintf(stub->name, sizeof stub->name, "%s", name);
    const struct catalogue_entry *entry = symbol_from_name(stub->name, &stub->symbol);
    stub->words = symbol_words(&stub->symbol, entry);
    stub->symbol.definition = definition;
    provider_keep((struct definition){.address = definition});
    stub->is_ready = true;
    return stub;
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
