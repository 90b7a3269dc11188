#include "tools/cli/internal.h"

#include <string.h>

#define UNSEEN                                                                                     \
    "so Spillway will not see those calls. Its arrays still spill, but the calls will page "       \
    "slowly.\n"

struct complaint *obstacles_add(struct obstacles *obstacles)
{
    if (obstacles->count < sizeof obstacles->found / sizeof *obstacles->found)
        obstacles->count++;
    struct complaint *complaint = &obstacles->found[obstacles->count - 1];
    complaint->text[0] = '\0';
    return complaint;
}

static void check_loading(const struct binary *binary, struct obstacles *obstacles)
{
    const struct shown_text name = shown_text(binary->path);
    if (binary->kind == BINARY_STATIC)
        complain(obstacles_add(obstacles),
                 "%s is statically linked, so Spillway will not see its memory or its calls.\n"
                 "  Fix: link it without -static.",
                 name.text);
    else if (binary->kind == BINARY_FOREIGN)
        complain(obstacles_add(obstacles),
                 "%s is for another processor or word size, so Spillway can't enter it.\n"
                 "  Fix: rebuild it for this host.",
                 name.text);
    else if (binary->gains_privileges)
        complain(obstacles_add(obstacles),
                 "%s is setuid, setgid or has capabilities, so the loader will not preload "
                 "Spillway.\n  Fix: run a plain copy of it, made with cp.",
                 name.text);
}

static void check_symbols(const struct binary *binary, struct obstacles *obstacles)
{
    const struct shown_text name = shown_text(binary->path);
    const char *routine = binary->defined.names;
    if (strstr(routine, "_gfortran_") == routine)
        complain(obstacles_add(obstacles),
                 "%s has a statically linked MATMUL (%.*s), " UNSEEN
                 "  Fix: link it without -static-libgfortran.",
                 name.text, (int)strcspn(routine, " "), routine);
    else if (binary->stripped_blas)
        complain(obstacles_add(obstacles),
                 "%s seems to have a statically linked BLAS or LAPACK (gemm), " UNSEEN
                 "  Fix: it is stripped, so find a copy that is not, and %s.",
                 name.text, blas_advice().text);
    else if (*routine && !*settings()->blas)
        complain(obstacles_add(obstacles),
                 "%s has a statically linked BLAS or LAPACK (%.*s), " UNSEEN "  Fix: %s.",
                 name.text, (int)strcspn(routine, " "), routine, blas_advice().text);
    if (binary->defines_malloc)
        complain(obstacles_add(obstacles),
                 "%s has its own malloc, so Spillway may not see its allocations.\n"
                 "  Fix: link the allocator as a shared library, or leave it out.",
                 name.text);
}

void obstacles_find(const struct binary *binary, const struct snapshot *snapshot,
                    struct obstacles *obstacles)
{
    if (binary)
        check_loading(binary, obstacles);
    if (binary && binary->kind == BINARY_DYNAMIC && !binary->is_library)
        check_symbols(binary, obstacles);
    if (binary && binary->data_bytes > snapshot->data_limit_bytes)
        complain(obstacles_add(obstacles),
                 "%s has %s of static arrays (.bss and .data), and ulimit -d is %s, so the kernel "
                 "will kill it before Spillway loads.\n"
                 "  Fix: raise ulimit -d above that, and give the ceiling with --limit.",
                 SHOWN(binary->path), SIZE(binary->data_bytes), SIZE(snapshot->data_limit_bytes));
    if (snapshot->address_limit_bytes != UNBOUNDED)
        complain(obstacles_add(obstacles),
                 "ulimit -v is %s and counts spilled memory too, so spilling can't take a program "
                 "past it.\n  Fix: use ulimit -v unlimited, and give the ceiling with --limit.",
                 SIZE(snapshot->address_limit_bytes));
}
