#include "shim/record/internal.h"

#include <stdatomic.h>

enum { MOST_OWN_FRAMES = 16, CACHE_BITS = 12, MODULE_SHIFT = 52 };

/* Threads share these with no lock. The check fails for one that two of them wrote at once. */
struct cached_rule {
    _Atomic uint64_t check, words[2];
};

static_assert(sizeof(struct frame_rule) == 2 * sizeof(uint64_t), "a rule fills two words");

static struct cached_rule *_Atomic cache;

__attribute__((noinline)) struct frame unwind_here(void)
{
    const uintptr_t *own = __builtin_frame_address(0);
#ifdef __x86_64__
    const void *sp = own + 2;
#else
    const void *sp = __builtin_dwarf_cfa();
#endif
    return (struct frame){(uintptr_t)__builtin_return_address(0), (uintptr_t)sp, own[0]};
}

static struct cached_rule *cache_slot(uint64_t key)
{
    if (!cache) {
        struct cached_rule *none = NULL;
        struct cached_rule *fresh = pages_map(sizeof *fresh << CACHE_BITS);
        if (!atomic_compare_exchange_strong(&cache, &none, fresh))
            pages_unmap(fresh, sizeof *fresh << CACHE_BITS);
    }
    return cache ? &cache[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)] : NULL;
}

static struct frame_rule rule_at(struct module_walk *walk, const struct module *module,
                                 uintptr_t pc)
{
    /* Code that was built with no unwind tables may still keep a frame pointer. */
    struct frame_rule rule = {16, -16, -8, BASE_FP, BASE_CFA, BASE_CFA, 0};
    const uint64_t key = pc ^ (uint64_t)module->number << MODULE_SHIFT;
    struct cached_rule *slot = cache_slot(key);
    uint64_t words[] = {slot ? slot->words[0] : 0, slot ? slot->words[1] : 0};
    if (slot && slot->check == (key ^ record_hash(words, sizeof words))) {
        memcpy(&rule, words, sizeof rule);
        return rule;
    }
    cfi_rule_at(&walk->known, module->frame_index, pc, &rule);
    if (slot) {
        memcpy(words, &rule, sizeof rule);
        slot->words[0] = words[0];
        slot->words[1] = words[1];
        slot->check = key ^ record_hash(words, sizeof words);
    }
    return rule;
}

/* 0, which can't be read, if the base is unknown. */
static uintptr_t address_from(const struct frame *frame, uintptr_t cfa, enum frame_base base,
                              int32_t offset)
{
    const uintptr_t bases[] = {[BASE_CFA] = cfa, [BASE_SP] = frame->sp, [BASE_FP] = frame->fp};
    return base <= BASE_FP && bases[base] ? bases[base] + (uintptr_t)offset : 0;
}

static bool step_out(struct stack_reader *stack, struct frame *frame, struct frame_rule rule)
{
    struct frame caller = {.sp = address_from(frame, 0, rule.cfa_base, rule.cfa_offset)};
    if ((rule.flags & RULE_CFA_IS_SAVED) && !stack_reader_word(stack, caller.sp, &caller.sp))
        return false;
    if (!stack_reader_word(stack, address_from(frame, caller.sp, rule.pc_base, rule.pc_offset),
                           &caller.pc))
        return false;
#ifdef __aarch64__
    caller.pc &= (UINT64_C(1) << 48) - 1; /* the rest is a pointer's signature */
#endif
    if (rule.fp_base == BASE_UNCHANGED)
        caller.fp = frame->fp;
    else
        stack_reader_word(stack, address_from(frame, caller.sp, rule.fp_base, rule.fp_offset),
                          &caller.fp);
    if (rule.flags & RULE_OF_SIGNAL) {
        caller.pc++; /* as if the interrupted instruction were a call */
        stack_reader_aim(stack, caller.sp, false);
    } else if (caller.sp <= frame->sp) {
        return false;
    }
    *frame = caller;
    return true;
}

size_t unwind_stack(struct module_walk *walk, struct frame frame, uint64_t *frames, size_t capacity)
{
    struct stack_reader stack = {.known = &walk->known};
    stack_reader_aim(&stack, frame.sp, true);
    size_t count = 0;
    for (size_t step = 0; step < capacity + MOST_OWN_FRAMES && count < capacity; step++) {
        const uintptr_t call = frame.pc - 1;
        const struct module *module = modules_with_code(walk, call);
        /* A program that we are linked into, as a unit test is, keeps its frames. */
        const bool is_ours = is_our_code((const void *)call) && (!module || module->number != 0);
        if ((module || count == 0) && !is_ours)
            frames[count++] = frame.pc;
        if (!module || !step_out(&stack, &frame, rule_at(walk, module, call)))
            break;
    }
    return count;
}

bool unwind_rules_out_handler(void)
{
    struct module_walk walk;
    struct loaded_object object;
    struct frame frame = unwind_here();
    struct stack_reader stack = {.known = &walk.known};
    struct frame_rule rule;
    bool is_outermost = false;
    modules_begin_walk(&walk);
    stack_reader_aim(&stack, frame.sp, true);
    while (loaded_object_at(&walk, frame.pc - 1, true, &object) &&
           cfi_rule_at(&walk.known, object.module.frame_index, frame.pc - 1, &rule) &&
           !(rule.flags & RULE_OF_SIGNAL)) {
        is_outermost = rule.pc_base == BASE_NONE;
        if (is_outermost || !step_out(&stack, &frame, rule))
            break;
    }
    modules_end_walk(&walk);
    return is_outermost;
}
