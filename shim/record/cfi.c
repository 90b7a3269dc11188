#include "shim/record/internal.h"

#include <string.h>

#ifdef __x86_64__
enum { DWARF_FP = 6, DWARF_SP = 7 };
#else
enum { DWARF_FP = 29, DWARF_SP = 31 };
#endif

/* These are dwarf.h's, which the library is built without. */
enum {
    PE_ABSPTR = 0x00,
    PE_UDATA4 = 0x03,
    PE_UDATA8 = 0x04,
    PE_SDATA4 = 0x0b,
    PE_SDATA8 = 0x0c,
    PE_FORMAT = 0x0f,
    PE_PCREL = 0x10,
    PE_DATAREL = 0x30
};
enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };
enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE,
    /* From here on, each has an operand in its low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND = 0x3f
};

enum { MOST_ENTRY_BYTES = 1 << 20, MOST_REMEMBERED = 8, INDEX_HEAD_BYTES = 12 };

/* Over bytes that are known to be readable. Past their end it gives zeroes, and has failed. */
struct cursor {
    uintptr_t at, end;
    bool has_failed;
};

static struct cursor take_part(struct cursor *cursor, uint64_t bytes)
{
    const uintptr_t start = cursor->at;
    cursor->has_failed |= bytes > cursor->end - start;
    cursor->at = cursor->has_failed ? cursor->end : start + bytes;
    return (struct cursor){start, cursor->at, cursor->has_failed};
}

/* Both of our processors are little-endian. */
static uint64_t take(struct cursor *cursor, size_t bytes)
{
    uint64_t value = 0;
    const struct cursor part = take_part(cursor, bytes);
    if (!part.has_failed && part.at != 0)
        memcpy(&value, (const void *)part.at, bytes);
    return value;
}

static uint64_t take_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        const uint64_t byte = take(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && (byte & 0x40) ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor->has_failed = true;
    return 0;
}

/* Signed numbers are kept unsigned, so that arithmetic on bad ones only wraps round. */
static uint64_t take_signed(struct cursor *cursor)
{
    return take_leb128(cursor, true);
}

static uint64_t take_unsigned(struct cursor *cursor)
{
    return take_leb128(cursor, false);
}

static uint64_t take_pointer(struct cursor *cursor, unsigned encoding)
{
    const uintptr_t base = (encoding & ~PE_FORMAT) == PE_PCREL ? cursor->at : 0;
    switch (encoding & PE_FORMAT) {
    case PE_UDATA4:
        return base + take(cursor, 4);
    case PE_SDATA4:
        return base + (uint64_t)(int32_t)take(cursor, 4);
    case PE_ABSPTR:
    case PE_UDATA8:
    case PE_SDATA8:
        return base + take(cursor, 8);
    default:
        cursor->has_failed = true;
        return 0;
    }
}

static struct cursor cursor_over(struct readable_pages *known, uintptr_t start, size_t bytes)
{
    return bytes <= MOST_ENTRY_BYTES && bytes_are_readable(known, start, bytes)
               ? (struct cursor){start, start + bytes, false}
               : (struct cursor){.has_failed = true};
}

/* A CIE or an FDE, after its length. */
static struct cursor entry_at(struct readable_pages *known, uintptr_t start)
{
    struct cursor length = cursor_over(known, start, 4);
    return cursor_over(known, start + 4, take(&length, 4));
}

/* The last FDE that starts at or before `pc`, or 0. Every linker writes the table in this form. */
static uintptr_t search_index(struct readable_pages *known, uintptr_t index, uintptr_t pc)
{
    static const uint8_t form[] = {1, PE_PCREL | PE_SDATA4, PE_UDATA4, PE_DATAREL | PE_SDATA4};
    struct cursor head = cursor_over(known, index, INDEX_HEAD_BYTES);
    if (head.has_failed || memcmp((const void *)index, form, sizeof form) != 0)
        return 0;
    take_part(&head, 8);
    uintptr_t found = 0;
    for (uint64_t low = 0, high = take(&head, 4); low < high;) {
        const uint64_t middle = (low + high) / 2;
        struct cursor row = cursor_over(known, head.end + 8 * middle, 8);
        if (index + take_pointer(&row, PE_SDATA4) > pc || row.has_failed) {
            high = middle;
        } else {
            found = index + take_pointer(&row, PE_SDATA4);
            low = middle + 1;
        }
    }
    return found;
}

/* What a CIE says, and the state of the instructions that build a rule. */
struct cfi_state {
    uint64_t code_factor, data_factor, pc_column;
    unsigned pointer_encoding;
    bool has_augmentation;
    uint64_t bytes_to_pc;
    bool is_past_pc;
    struct frame_rule rule, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

/* Leaves the cursor at the instructions. */
static void read_cie(struct cfi_state *machine, struct cursor *cie)
{
    const uint64_t id = take(cie, 4);
    const uint64_t version = take(cie, 1);
    struct cursor letters = *cie;
    while (take(cie, 1) != 0)
        ;
    machine->code_factor = take_unsigned(cie);
    machine->data_factor = take_signed(cie);
    machine->pc_column = version == 1 ? take(cie, 1) : take_unsigned(cie);
    uint64_t letter = take(&letters, 1);
    machine->has_augmentation = letter == 'z';
    cie->has_failed |= id != 0 || version > 3 || (letter != 0 && letter != 'z');
    if (!machine->has_augmentation)
        return;
    struct cursor data = take_part(cie, take_unsigned(cie));
    while ((letter = take(&letters, 1)) != 0) {
        if (letter == 'R')
            machine->pointer_encoding = (unsigned)take(&data, 1);
        else if (letter == 'P')
            take_pointer(&data, (unsigned)take(&data, 1));
        else if (letter == 'L')
            take(&data, 1);
        else if (letter == 'S')
            machine->rule.flags |= RULE_OF_SIGNAL;
    }
    cie->has_failed |= data.has_failed;
}

struct location {
    enum frame_base base;
    uint64_t offset;
    bool is_saved;
};

static enum frame_base base_of(uint64_t column)
{
    return column == DWARF_SP ? BASE_SP : column == DWARF_FP ? BASE_FP : BASE_NONE;
}

/* Compilers and libc's return from a signal need only a register, an offset and perhaps a load. */
static struct location take_expression(struct cursor *code)
{
    struct cursor expression = take_part(code, take_unsigned(code));
    struct location location = {.base = base_of(take(&expression, 1) - OP_BREG0)};
    location.offset = take_signed(&expression);
    location.is_saved = expression.at < expression.end;
    if ((location.is_saved && take(&expression, 1) != OP_DEREF) || expression.at < expression.end ||
        expression.has_failed)
        location.base = BASE_NONE;
    return location;
}

static void set_cfa(struct frame_rule *rule, struct location location)
{
    rule->cfa_base = (uint8_t)location.base;
    rule->cfa_offset = (int32_t)location.offset;
    rule->flags = (rule->flags & RULE_OF_SIGNAL) | (location.is_saved ? RULE_CFA_IS_SAVED : 0);
}

static void set_column(struct cfi_state *machine, uint64_t column, struct location location)
{
    const uint8_t base = location.is_saved ? BASE_NONE : (uint8_t)location.base;
    if (column == DWARF_FP) {
        machine->rule.fp_base = base;
        machine->rule.fp_offset = (int32_t)location.offset;
    } else if (column == machine->pc_column) {
        machine->rule.pc_base = base;
        machine->rule.pc_offset = (int32_t)location.offset;
    }
}

static void restore_column(struct cfi_state *machine, uint64_t column)
{
    const struct frame_rule *rule = &machine->initial;
    set_column(machine, column,
               column == DWARF_FP ? (struct location){rule->fp_base, .offset = rule->fp_offset}
                                  : (struct location){rule->pc_base, .offset = rule->pc_offset});
}

static void advance(struct cfi_state *machine, uint64_t steps)
{
    machine->is_past_pc = steps * machine->code_factor > machine->bytes_to_pc;
    machine->bytes_to_pc -= steps * machine->code_factor;
}

/* An instruction that says where a register is kept. False for one that we don't know. */
static bool run_on_column(struct cfi_state *machine, struct cursor *code, unsigned operation,
                          uint64_t column)
{
    struct location location = {.base = BASE_NONE};
    switch (operation) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        location.base = BASE_CFA;
        location.offset =
            take_leb128(code, operation == CFA_OFFSET_EXTENDED_SF) * machine->data_factor;
        break;
    case CFA_EXPRESSION:
        location = take_expression(code);
        break;
    case CFA_RESTORE_EXTENDED:
        restore_column(machine, column);
        return true;
    case CFA_SAME_VALUE:
        location.base = BASE_UNCHANGED;
        break;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        take_unsigned(code);
        break;
    case CFA_VAL_EXPRESSION:
        take_expression(code);
        break;
    case CFA_UNDEFINED:
        break;
    default:
        return false;
    }
    set_column(machine, column, location);
    return true;
}

static bool run_instruction(struct cfi_state *machine, struct cursor *code, unsigned operation)
{
    struct frame_rule *rule = &machine->rule;
    struct location cfa = {rule->cfa_base, .offset = rule->cfa_offset};
    switch (operation) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
        return true;
    case CFA_GNU_ARGS_SIZE:
        take_unsigned(code);
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        advance(machine, take(code, (size_t)1 << (operation - CFA_ADVANCE_LOC1)));
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *rule;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->remembered_count == 0)
            return false;
        *rule = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEF_CFA:
        cfa.base = base_of(take_unsigned(code));
        cfa.offset = take_unsigned(code);
        break;
    case CFA_DEF_CFA_SF:
        cfa.base = base_of(take_unsigned(code));
        cfa.offset = take_signed(code) * machine->data_factor;
        break;
    case CFA_DEF_CFA_REGISTER:
        cfa.base = base_of(take_unsigned(code));
        break;
    case CFA_DEF_CFA_OFFSET:
        cfa.offset = take_unsigned(code);
        break;
    case CFA_DEF_CFA_OFFSET_SF:
        cfa.offset = take_signed(code) * machine->data_factor;
        break;
    case CFA_DEF_CFA_EXPRESSION:
        cfa = take_expression(code);
        break;
    default:
        return run_on_column(machine, code, operation, take_unsigned(code));
    }
    set_cfa(rule, cfa);
    return true;
}

static bool run(struct cfi_state *machine, struct cursor code)
{
    bool is_understood = true;
    while (is_understood && code.at < code.end && !machine->is_past_pc) {
        const unsigned operation = (unsigned)take(&code, 1);
        if (operation >= CFA_RESTORE)
            restore_column(machine, operation & CFA_OPERAND);
        else if (operation >= CFA_OFFSET)
            run_on_column(machine, &code, CFA_OFFSET_EXTENDED, operation & CFA_OPERAND);
        else if (operation >= CFA_ADVANCE_LOC)
            advance(machine, operation & CFA_OPERAND);
        else
            is_understood = run_instruction(machine, &code, operation);
    }
    return is_understood && !code.has_failed;
}

bool cfi_rule_at(struct readable_pages *known, uintptr_t index, uintptr_t pc,
                 struct frame_rule *rule)
{
    struct cursor fde = entry_at(known, search_index(known, index, pc));
    const uintptr_t cie_is_counted_from = fde.at;
    struct cursor cie = entry_at(known, cie_is_counted_from - take(&fde, 4));
    struct cfi_state machine = {.rule.fp_base = BASE_UNCHANGED};
    read_cie(&machine, &cie);
    machine.bytes_to_pc = pc - take_pointer(&fde, machine.pointer_encoding);
    if (machine.bytes_to_pc >= take_pointer(&fde, machine.pointer_encoding & PE_FORMAT) ||
        cie.has_failed)
        return false;
    if (machine.has_augmentation)
        take_part(&fde, take_unsigned(&fde));
    const bool has_initial = run(&machine, cie);
    machine.initial = machine.rule;
    *rule = has_initial && run(&machine, fde) ? machine.rule : (struct frame_rule){0};
    return true;
}
