/*
 * The two bytes of `syscall` also occur inside other instructions, and in data. So we decode the
 * code that leads up to them, which falls into step within a few instructions, and follow the moves
 * that it makes. They are a call if the decoding arrives at them, with a number moved into rax.
 */
#include "shim/swap/obstacles/internal.h"

#include "shim/os/os.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, REGISTERS = 16, SLOTS = 16 };

/* These are x86-64's numbers, whatever we are built for. */
enum { MMAP = 9, MREMAP = 25, MADVISE = 28, CLONE = 56, FORK = 57, PROCESS_VM_WRITEV = 311 };

/* Compilers load the registers just before the call, so we allow this many instructions. */
enum { NEAR_INSTRUCTIONS = 24, NEAR_BYTES = 48 };

struct value {
    enum {
        COMPUTED,
        CONSTANT,
        GIVEN, /* by the caller, or read from memory */
        KEPT   /* since before the last jump, in a register that takes no argument */
    } kind;
    int64_t number; /* of one that is given: the register that it came in, or 0 */
    size_t time;    /* when it was moved here, in instructions; or 0 */
};

struct emulation {
    struct value registers[REGISTERS];
    struct slot {
        unsigned base;
        int32_t displacement;
        struct value value;
    } slots[SLOTS]; /* the latest stores */
    size_t stores;
    struct value pushed; /* the latest, and when */
    size_t time;
    size_t straight_since; /* the last jump or return, or instruction that no compiler emits */
    size_t odd_time;       /* the last of the latter */
    unsigned named;        /* the dangers of every number that was moved anywhere */
    unsigned carried;      /* and of those that a jump has taken to just before the call */
};

static unsigned danger_of_number(int64_t number)
{
    if (number == MREMAP || number == MADVISE || number == SYSCALL_PROCESS_MADVISE)
        return RAW_DISCARDS;
    return number == CLONE || number == SYSCALL_CLONE3 || number == PROCESS_VM_WRITEV ? RAW_WRITES
                                                                                      : 0;
}

static struct value constant(struct emulation *machine, int64_t number)
{
    machine->named |= danger_of_number(number);
    return (struct value){.kind = CONSTANT, .number = number};
}

static void set_register(struct emulation *machine, unsigned reg, struct value value)
{
    value.time = machine->time;
    machine->registers[reg] = value;
}

static struct value load(const struct emulation *machine, const struct instruction *from)
{
    if (!from->is_memory)
        return machine->registers[from->rm];
    for (size_t age = 1; age <= SLOTS && age <= machine->stores; age++) {
        const struct slot *slot = &machine->slots[(machine->stores - age) % SLOTS];
        if (slot->base == from->rm && slot->displacement == from->displacement)
            return slot->value;
    }
    return (struct value){.kind = GIVEN};
}

static void store(struct emulation *machine, const struct instruction *into, struct value value)
{
    if (into->is_memory)
        machine->slots[machine->stores++ % SLOTS] =
            (struct slot){into->rm, into->displacement, value};
    else
        set_register(machine, into->rm, value);
}

static void push(struct emulation *machine, struct value value)
{
    machine->pushed = value;
    machine->pushed.time = machine->time;
}

/* Straight after a push it is a move. Any other is on a way out of the function. */
static void pop(struct emulation *machine, unsigned reg)
{
    if (machine->pushed.time + 1 == machine->time)
        set_register(machine, reg, machine->pushed);
}

/*
 * What follows is a new function, or more of this one. A compiler may keep a call's number in a
 * register for a whole function, but not in those that the call's first arguments need.
 */
static void end_straight_code(struct emulation *machine)
{
    for (unsigned reg = 0; reg < REGISTERS; reg++)
        if (reg <= RDX || reg == RSI || reg == RDI)
            machine->registers[reg] = (struct value){GIVEN, reg, 0};
        else if (machine->registers[reg].kind != CONSTANT)
            machine->registers[reg] = (struct value){reg == R8 || reg == R9 ? GIVEN : KEPT, reg, 0};
    machine->straight_since = machine->time;
}

/* Adding to memory by a byte register is how zeroes decode. The rest are invalid or privileged. */
static bool is_odd(unsigned opcode)
{
    static const unsigned char odd[] = {0x00, 0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27,
                                        0x2f, 0x37, 0x3f, 0x60, 0x61, 0x6c, 0x6d, 0x6e, 0x6f,
                                        0x82, 0x9a, 0xca, 0xcb, 0xce, 0xcf, 0xd4, 0xd5, 0xd6,
                                        0xe4, 0xe5, 0xe6, 0xe7, 0xea, 0xec, 0xed, 0xee, 0xef};
    return opcode < OPCODE_ESCAPED && memchr(odd, (int)opcode, sizeof odd);
}

/* Arithmetic, and the like. Only the usual ways to change a register matter. */
static void compute(struct emulation *machine, const struct instruction *step)
{
    const unsigned opcode = step->opcode;
    const bool is_arithmetic = opcode < 0x38;
    const struct value computed = {.kind = COMPUTED};
    if ((opcode == 0x31 || opcode == 0x33) && !step->is_memory && step->reg == step->rm)
        set_register(machine, step->reg, constant(machine, 0));
    else if ((is_arithmetic && opcode % 8 == 3) || opcode == 0x8d || opcode == 0x69 ||
             opcode == 0x6b || opcode == OPCODE_ESCAPED + 0xb6 || opcode == OPCODE_ESCAPED + 0xb7)
        set_register(machine, step->reg, computed);
    else if (is_arithmetic && opcode % 8 == 5)
        set_register(machine, RAX, computed);
    else if ((is_arithmetic && opcode % 8 == 1) || opcode == 0xc1 ||
             ((opcode == 0x81 || opcode == 0x83) && step->reg % 8 != 7))
        store(machine, step, computed);
    else if (opcode >> 4 == (OPCODE_ESCAPED + 0x40) >> 4) /* cmov */
        set_register(machine, step->reg, (struct value){.kind = GIVEN});
}

static void execute(struct emulation *machine, const struct instruction *step)
{
    const unsigned opcode = step->opcode;
    const bool is_indirect = opcode == 0xff;
    const struct value unknown = {.kind = GIVEN};
    machine->time++;
    if (opcode >= 0xb8 && opcode <= 0xbf)
        set_register(machine, step->reg, constant(machine, step->immediate));
    else if (opcode == 0xb0)
        set_register(machine, RAX, constant(machine, step->immediate));
    else if (opcode == 0xc7)
        store(machine, step, constant(machine, step->immediate));
    else if (opcode == 0x89)
        store(machine, step, machine->registers[step->reg]);
    else if (opcode == 0x8b || opcode == 0x63)
        set_register(machine, step->reg, load(machine, step));
    else if (opcode == 0x6a || opcode == 0x68)
        push(machine, constant(machine, step->immediate));
    else if (opcode >= 0x50 && opcode <= 0x57)
        push(machine, machine->registers[step->reg]);
    else if (opcode >= 0x58 && opcode <= 0x5f)
        pop(machine, step->reg);
    else if (opcode == 0xe8 || (is_indirect && step->reg == 2))
        machine->registers[RAX] = machine->registers[RDX] = machine->registers[RDI] = unknown;
    else if (opcode == OPCODE_ESCAPED + 5)
        machine->registers[RAX] = unknown;
    else if (opcode == 0xc3 || opcode == 0xe9 || opcode == 0xeb || opcode == 0xcc ||
             (is_indirect && step->reg == 4))
        end_straight_code(machine);
    else if (is_odd(opcode))
        machine->odd_time = machine->straight_since = machine->time;
    else
        compute(machine, step);
}

static bool is_fresh(const struct emulation *machine, unsigned reg)
{
    const size_t time = machine->registers[reg].time;
    return time > machine->straight_since && time + NEAR_INSTRUCTIONS > machine->time;
}

static bool advice_is_harmless(struct value advice)
{
    return advice.kind == CONSTANT && advice.number != MADV_DONTNEED &&
           advice.number != MADV_FREE && advice.number != MADV_WIPEONFORK &&
           advice.number != ADVICE_DONTNEED_LOCKED && advice.number != ADVICE_INSTALL_GUARDS;
}

/* A pause stops threads, and waits for a vfork() to end. */
static bool clone_is_harmless(struct value flags)
{
    return flags.kind == CONSTANT &&
           (flags.number & (CLONE_VM | CLONE_THREAD | CLONE_VFORK)) != CLONE_VM;
}

/* A wrapper like libc's syscall() passes on whatever it is given, moved up or in its place. */
static bool is_wrapper(const struct emulation *machine)
{
    static const unsigned arguments[] = {RDI, RSI, RDX};
    size_t given = 0;
    size_t moved = 0;
    for (size_t i = 0; i < 3; i++) {
        given += machine->registers[arguments[i]].kind == GIVEN;
        moved += is_fresh(machine, arguments[i]);
    }
    const struct value number = machine->registers[RAX];
    const bool comes_last = number.number == RCX || number.number == R8 || number.number == R9;
    return number.kind == GIVEN && given == 3 && (moved == 3 || comes_last);
}

/* These need a number that is certain, since the constants are common in other code. */
static unsigned danger_to_pools(const struct value *registers)
{
    const int64_t number = registers[RAX].number;
    if (number == MMAP)
        return registers[R10].kind == CONSTANT && (registers[R10].number & MAP_FIXED)
                   ? RAW_MAPS_OVER
                   : 0;
    if (number == FORK ||
        (number == CLONE && registers[RDI].kind == CONSTANT && !(registers[RDI].number & CLONE_VM)))
        return RAW_FORKS;
    return number == SYSCALL_IO_URING_REGISTER ? RAW_PINS : 0;
}

static unsigned danger_of_call(const struct emulation *machine)
{
    const struct value *registers = machine->registers;
    const struct value number = registers[RAX];
    if (!is_fresh(machine, RAX))
        return 0;
    if (number.kind == CONSTANT) {
        const bool is_harmless = (number.number == MADVISE && advice_is_harmless(registers[RDX])) ||
                                 (number.number == CLONE && clone_is_harmless(registers[RDI]));
        return (is_harmless ? 0 : danger_of_number(number.number)) | danger_to_pools(registers);
    }
    if (number.kind == COMPUTED || machine->odd_time + NEAR_INSTRUCTIONS / 4 > number.time)
        return 0;
    return is_wrapper(machine) ? RAW_DISCARDS | RAW_WRITES : machine->named;
}

static bool is_jump(unsigned opcode)
{
    return opcode >> 4 == 7 || opcode >> 4 == (OPCODE_ESCAPED + 0x80) >> 4 || opcode == 0xe9 ||
           opcode == 0xeb;
}

/*
 * Go's own assembly takes its arguments from the stack, as no C function does. It loads rdi, rsi
 * and rdx in these ways: in madvise(), and in the wrappers that take the call's number first.
 */
static bool is_gos(const unsigned char *call)
{
    static const char *const loads[] = {
        "\x48\x8b\x7c\x24\x08\x48\x8b\x74\x24\x10\x8b\x54\x24\x18\x48\xc7\xc0\x1c",
        "\x48\x8b\x7c\x24\x10\x48\x8b\x74\x24\x18\x48\x8b\x54\x24\x20"};
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++) {
        const unsigned char *first =
            memmem(call - NEAR_BYTES, NEAR_BYTES, loads[i], strlen(loads[i]));
        if (first && !memmem(first, (size_t)(call - first), call, 2)) /* no other call between */
            return true;
    }
    return false;
}

static unsigned danger_at(const unsigned char *call)
{
    struct emulation machine = {0};
    const struct value *number = &machine.registers[RAX];
    int64_t join = INT64_MIN; /* the last place that a jump leads to */
    int64_t at = -RAW_CALL_LEAD_BYTES;
    while (at < 0) {
        const struct instruction step = instruction_decode(call + at);
        at += (int64_t)step.bytes;
        const int64_t target = is_jump(step.opcode) ? at + step.immediate : INT64_MIN;
        if (target > -NEAR_BYTES && target <= 0 && number->kind == CONSTANT)
            machine.carried |= danger_of_number(number->number);
        join = target > join && target <= 0 ? target : join;
        execute(&machine, &step);
        if (at == join) /* the other way here may bring other arguments */
            machine.registers[RDX].kind = machine.registers[RDI].kind = GIVEN;
    }
    const unsigned dangers = at == 0 ? danger_of_call(&machine) | machine.carried : 0;
    return (dangers & RAW_DISCARDS) && is_gos(call) ? dangers ^ RAW_ANY_DISCARDS : dangers;
}

unsigned raw_calls_in(const unsigned char *code, size_t bytes)
{
    unsigned dangers = 0;
    const unsigned char *end = code + bytes + 1;
    for (const unsigned char *at = code + 1; (at = memchr(at, 0x05, (size_t)(end - at))); at++)
        if (at[-1] == 0x0f)
            dangers |= danger_at(at - 1);
    return dangers;
}

static bool leads_to_call(const unsigned char *at, const unsigned char *end)
{
    end = end - at < 2L * NEAR_BYTES ? end : at + 2L * NEAR_BYTES;
    while (at < end) {
        const struct instruction step = instruction_decode(at);
        if (step.opcode == 0xe8 || step.opcode == 0xc3)
            return step.opcode == 0xe8;
        at += step.bytes;
    }
    return false;
}

/* Go passes a first argument in rax, and before version 1.17 on the stack. */
unsigned raw_calls_asked_of_go(const unsigned char *code, size_t bytes)
{
    static const struct {
        unsigned char bytes[8];
        size_t count;
    } moves[] = {{{0xb8, MADVISE}, 5}, {{0x48, 0xc7, 0x04, 0x24, MADVISE}, 8}};
    const unsigned char *end = code + bytes;
    for (size_t i = 0; i < sizeof moves / sizeof *moves; i++)
        for (const unsigned char *at = code - 2L * NEAR_BYTES;
             (at = memmem(at, (size_t)(end - at), moves[i].bytes, moves[i].count)); at++)
            if (leads_to_call(at, end))
                return RAW_DISCARDS;
    return 0;
}
