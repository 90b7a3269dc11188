/* Machine code that compilers seldom give us, and so that the end-to-end tests don't have. */
#include "shim/swap/obstacles/internal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define SYSCALL "\x0f\x05"
#define RET "\xc3"
#define EAX(number) "\xb8" number "\0\0"
#define EDX(number) "\xba" number "\0\0"
#define EDI(number) "\xbf" number "\0\0"
#define MADVISE "\x1c\0"
#define CLONE "\x38\0"
#define SKIP_5_IF_EQUAL "\x74\x05"
#define GO_MADVISE                                                                                 \
    "\x48\x8b\x7c\x24\x08\x48\x8b\x74\x24\x10\x8b\x54\x24\x18\x48\xc7\xc0\x1c\0\0\0" SYSCALL

#define DANGERS(code) dangers_of(code, sizeof(code) - 1)
#define BYTES_OF(code) instruction_decode((const unsigned char[INSTRUCTION_READ_BYTES]){code}).bytes

static unsigned dangers_of(const char *code, size_t bytes)
{
    unsigned char padded[2 * RAW_CALL_LEAD_BYTES];
    memset(padded, 0xcc, sizeof padded);
    memcpy(padded + RAW_CALL_LEAD_BYTES, code, bytes);
    return raw_calls_in(padded + RAW_CALL_LEAD_BYTES, bytes);
}

static void each_dangerous_number_is_known(void **state)
{
    (void)state;
    assert_int_equal(DANGERS(EAX("\x19\0") SYSCALL), RAW_DISCARDS);
    assert_int_equal(DANGERS(EAX("\xb8\x01") SYSCALL), RAW_DISCARDS);
    assert_int_equal(DANGERS(EAX("\xb3\x01") SYSCALL), RAW_WRITES);
    assert_int_equal(DANGERS(EAX("\x37\x01") SYSCALL), RAW_WRITES);
    assert_int_equal(DANGERS(EAX("\xca\0") SYSCALL), 0);
}

static void only_a_clone_that_makes_a_sharer_counts(void **state)
{
    (void)state;
    assert_int_equal(DANGERS(EDI("\x11\x01") EAX(CLONE) SYSCALL), RAW_WRITES);
    assert_int_equal(DANGERS(EAX(CLONE) SYSCALL), RAW_WRITES);
    assert_int_equal(DANGERS(EDI("\x11\0") EAX(CLONE) SYSCALL), RAW_FORKS);
    assert_int_equal(DANGERS(EDI("\x11\x41") EAX(CLONE) SYSCALL), 0);
}

static void every_way_to_a_call_counts(void **state)
{
    (void)state;
    assert_int_equal(DANGERS(EDX("\x0e\0") EAX(MADVISE) SYSCALL), 0);
    assert_int_equal(DANGERS(EDX("\x04\0") SKIP_5_IF_EQUAL EDX("\x0e\0") EAX(MADVISE) SYSCALL),
                     RAW_DISCARDS);
    assert_int_equal(DANGERS(EAX(MADVISE) SKIP_5_IF_EQUAL EAX("\x0b\0") SYSCALL), RAW_DISCARDS);
}

static void a_wrapper_may_take_its_number_last(void **state)
{
    (void)state;
    assert_int_equal(DANGERS("\x48\x89\xc8" SYSCALL RET), RAW_DISCARDS | RAW_WRITES);
    /* This one passes on a single argument. */
    assert_int_equal(DANGERS("\x48\x89\xf8\x48\x89\xf7" SYSCALL RET), 0);
}

static void only_gos_own_code_passes_for_it(void **state)
{
    (void)state;
    assert_int_equal(DANGERS(GO_MADVISE), RAW_GO_DISCARDS);
    assert_int_equal(DANGERS(GO_MADVISE RET EAX(MADVISE) SYSCALL), RAW_GO_DISCARDS | RAW_DISCARDS);
}

static void the_bytes_inside_another_instruction_are_no_call(void **state)
{
    (void)state;
    assert_int_equal(DANGERS(EAX(MADVISE) "\xe8" SYSCALL "\0\0"), 0);
    assert_int_equal(DANGERS(EAX(MADVISE) RET SYSCALL), 0);
}

static void instructions_have_their_lengths(void **state)
{
    (void)state;
    assert_int_equal(BYTES_OF("\x48\xb8"), 10);                /* movabs */
    assert_int_equal(BYTES_OF("\x66\xc7\x44\x24"), 7);         /* movw to the stack */
    assert_int_equal(BYTES_OF("\xf7\xc1"), 6);                 /* test */
    assert_int_equal(BYTES_OF("\xf7\xd9"), 2);                 /* neg */
    assert_int_equal(BYTES_OF("\x66\x0f\x3a\x0f\xc1"), 6);     /* palignr */
    assert_int_equal(BYTES_OF("\xc5\xf8\x77"), 3);             /* vzeroupper */
    assert_int_equal(BYTES_OF("\xc4\xe2\x7d\x19\x05"), 9);     /* vbroadcastsd */
    assert_int_equal(BYTES_OF("\x62\xf1\xfd\x48\x10\x47"), 7); /* vmovupd */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_dangerous_number_is_known),
        cmocka_unit_test(only_a_clone_that_makes_a_sharer_counts),
        cmocka_unit_test(every_way_to_a_call_counts),
        cmocka_unit_test(a_wrapper_may_take_its_number_last),
        cmocka_unit_test(only_gos_own_code_passes_for_it),
        cmocka_unit_test(the_bytes_inside_another_instruction_are_no_call),
        cmocka_unit_test(instructions_have_their_lengths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
