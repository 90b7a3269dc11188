/*
 * A call's arguments, whatever its prototype. On the supported machines every pointer, integer or
 * hidden string length fills one word, and real numbers travel in registers of their own. So the
 * count of words is all that it takes to receive a call and to pass it on untouched, without
 * knowing the width of its integers. Words that the caller left out are copied but never used.
 */
#ifndef SPILLWAY_BLAS_ABI_WORDS_H
#define SPILLWAY_BLAS_ABI_WORDS_H

#include <assert.h>
#include <stddef.h>

#if !(defined(__x86_64__) || defined(__aarch64__)) || !defined(__LP64__) ||                        \
    __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#ifndef __CPPCHECK__
#error "Spillway supports x86-64 and little-endian AArch64"
#endif
#endif

/* How far the lists below go. A call pays only for its own words. */
enum { MOST_WORDS = 33 };

enum { REAL_REGISTERS = 2 };

/* WORDS_n(EACH, name) is EACH(name, 0) ... EACH(name, n - 1). */
#define WORDS_0(EACH, name)
#define WORDS_1(EACH, name) WORDS_0(EACH, name) EACH(name, 0)
#define WORDS_2(EACH, name) WORDS_1(EACH, name) EACH(name, 1)
#define WORDS_3(EACH, name) WORDS_2(EACH, name) EACH(name, 2)
#define WORDS_4(EACH, name) WORDS_3(EACH, name) EACH(name, 3)
#define WORDS_5(EACH, name) WORDS_4(EACH, name) EACH(name, 4)
#define WORDS_6(EACH, name) WORDS_5(EACH, name) EACH(name, 5)
#define WORDS_7(EACH, name) WORDS_6(EACH, name) EACH(name, 6)
#define WORDS_8(EACH, name) WORDS_7(EACH, name) EACH(name, 7)
#define WORDS_9(EACH, name) WORDS_8(EACH, name) EACH(name, 8)
#define WORDS_10(EACH, name) WORDS_9(EACH, name) EACH(name, 9)
#define WORDS_11(EACH, name) WORDS_10(EACH, name) EACH(name, 10)
#define WORDS_12(EACH, name) WORDS_11(EACH, name) EACH(name, 11)
#define WORDS_13(EACH, name) WORDS_12(EACH, name) EACH(name, 12)
#define WORDS_14(EACH, name) WORDS_13(EACH, name) EACH(name, 13)
#define WORDS_15(EACH, name) WORDS_14(EACH, name) EACH(name, 14)
#define WORDS_16(EACH, name) WORDS_15(EACH, name) EACH(name, 15)
#define WORDS_17(EACH, name) WORDS_16(EACH, name) EACH(name, 16)
#define WORDS_18(EACH, name) WORDS_17(EACH, name) EACH(name, 17)
#define WORDS_19(EACH, name) WORDS_18(EACH, name) EACH(name, 18)
#define WORDS_20(EACH, name) WORDS_19(EACH, name) EACH(name, 19)
#define WORDS_21(EACH, name) WORDS_20(EACH, name) EACH(name, 20)
#define WORDS_22(EACH, name) WORDS_21(EACH, name) EACH(name, 21)
#define WORDS_23(EACH, name) WORDS_22(EACH, name) EACH(name, 22)
#define WORDS_24(EACH, name) WORDS_23(EACH, name) EACH(name, 23)
#define WORDS_25(EACH, name) WORDS_24(EACH, name) EACH(name, 24)
#define WORDS_26(EACH, name) WORDS_25(EACH, name) EACH(name, 25)
#define WORDS_27(EACH, name) WORDS_26(EACH, name) EACH(name, 26)
#define WORDS_28(EACH, name) WORDS_27(EACH, name) EACH(name, 27)
#define WORDS_29(EACH, name) WORDS_28(EACH, name) EACH(name, 28)
#define WORDS_30(EACH, name) WORDS_29(EACH, name) EACH(name, 29)
#define WORDS_31(EACH, name) WORDS_30(EACH, name) EACH(name, 30)
#define WORDS_32(EACH, name) WORDS_31(EACH, name) EACH(name, 31)
#define WORDS_33(EACH, name) WORDS_32(EACH, name) EACH(name, 32)

struct arguments {
    void *const *words;
    size_t count;
    const double *reals; /* REAL_REGISTERS of them; a float is in the low half */
};

#define NO_REALS ((const double[REAL_REGISTERS]){0})

/*
 * The arguments that consist of these pointers. They last until the end of the enclosing block.
 * With more than MOST_WORDS, the compiler complains of an array whose size is negative.
 */
#ifdef __CPPCHECK__ /* it can't parse the real one */
#define ARGUMENTS(...) arguments_of(__VA_ARGS__)
#else
#define ARGUMENTS(...)                                                                             \
    (&(const struct arguments){(void *const[]){__VA_ARGS__},                                       \
                               CHECKED_COUNT(sizeof((void *[]){__VA_ARGS__}) / sizeof(void *)),    \
                               NO_REALS})
#endif
#define CHECKED_COUNT(count) sizeof(char[(count) <= MOST_WORDS ? (int)(count) : -1])

/*
 * The parameters of a function that takes `declared` words and then `hidden` more, and the
 * arguments that it has received. Both counts are literal numbers.
 */
#define PARAMETERS(declared, hidden)                                                               \
    double r0, double r1 WORDS_##declared(WORD_PARAMETER, d) WORDS_##hidden(WORD_PARAMETER, h)
#define RECEIVED(declared, hidden)                                                                 \
    (&(const struct arguments){                                                                    \
        (void *const[]){WORDS_##declared(WORD_RECEIVED, d) WORDS_##hidden(WORD_RECEIVED, h)},      \
        (declared) + (hidden), (const double[]){r0, r1}})
#define WORD_PARAMETER(name, index) , void *name##index
#define WORD_RECEIVED(name, index) name##index,

typedef void any_function(void);

#define WORD_PASSED(array, index) , (array)[index]
#define CALL_CASE(count)                                                                           \
    case count:                                                                                    \
        ((void (*)(PARAMETERS(count, 0)))function)(reals[0],                                       \
                                                   reals[1] WORDS_##count(WORD_PASSED, words));    \
        return;

/* Where the count is a constant, this compiles to the one call. */
static inline void call_with(any_function *function, const struct arguments *arguments)
{
    void *const *const words = arguments->words;
    const double *const reals = arguments->reals;
    /* clang-format off */
    switch (arguments->count) {
        CALL_CASE(1) CALL_CASE(2) CALL_CASE(3) CALL_CASE(4) CALL_CASE(5) CALL_CASE(6)
        CALL_CASE(7) CALL_CASE(8) CALL_CASE(9) CALL_CASE(10) CALL_CASE(11) CALL_CASE(12)
        CALL_CASE(13) CALL_CASE(14) CALL_CASE(15) CALL_CASE(16) CALL_CASE(17) CALL_CASE(18)
        CALL_CASE(19) CALL_CASE(20) CALL_CASE(21) CALL_CASE(22) CALL_CASE(23) CALL_CASE(24)
        CALL_CASE(25) CALL_CASE(26) CALL_CASE(27) CALL_CASE(28) CALL_CASE(29) CALL_CASE(30)
        CALL_CASE(31) CALL_CASE(32) CALL_CASE(33)
    default:
        __builtin_trap();
    }
    /* clang-format on */
}

#endif
