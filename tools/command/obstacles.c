#include "tools/command/obstacles.h"

#include "config/size.h"

#include <string.h>

static struct complaint *another(struct obstacles *obstacles)
{
    struct complaint *complaint = &obstacles->found[obstacles->count++];
    complaint->text[0] = '\0';
    return complaint;
}

static void check_loading(const struct binary *binary, struct obstacles *obstacles)
{
    const struct shown_text name = shown_text(binary->path);
    if (binary->kind == BINARY_STATIC)
        complain(another(obstacles),
                 "%s is statically linked, so Spillway will not see its memory or its calls.\n"
                 "  Fix: link it without -static.",
                 name.text);
    else if (binary->kind == BINARY_FOREIGN)
        complain(another(obstacles),
                 "%s is for another processor or word size, so Spillway can't enter it.\n"
                 "  Fix: rebuild it for this host.",
                 name.text);
    else if (binary->gains_privileges)
        complain(another(obstacles),
                 "%s is setuid, setgid or has capabilities, so the loader will not preload "
                 "Spillway.\n  Fix: run a plain copy of it, made with cp.",
                 name.text);
}

static void check_symbols(const struct binary *binary, struct obstacles *obstacles)
{
    const struct shown_text name = shown_text(binary->path);
    const char *routine = binary->defined.names;
    if (binary->defined.count > 0 || binary->stripped_blas)
        complain(another(obstacles),
                 "%s %s a statically linked BLAS or LAPACK (%.*s), so Spillway will not see those "
                 "calls. Its arrays still spill, but the calls will page slowly.\n"
                 "  Fix: link the shared libraries, as with -llapack -lblas.",
                 name.text, *routine ? "has" : "seems to have",
                 (int)(*routine ? strcspn(routine, " ") : strlen("gemm")),
                 *routine ? routine : "gemm");
    if (binary->defines_malloc)
        complain(another(obstacles),
                 "%s has its own malloc, so Spillway may not see its allocations.\n"
                 "  Fix: link the allocator as a shared library, or leave it out.",
                 name.text);
}

void obstacles_find(const struct binary *binary, const struct snapshot *snapshot,
                    struct obstacles *obstacles)
{
    obstacles->count = 0;
    if (binary)
        check_loading(binary, obstacles);
    if (binary && obstacles->count == 0 && !binary->is_library)
        check_symbols(binary, obstacles);
    if (binary && binary->data_bytes > snapshot->data_limit_bytes)
        complain(another(obstacles),
                 "%s has %s of static arrays (.bss and .data), and ulimit -d is %s, so the kernel "
                 "will kill it before Spillway loads.\n"
                 "  Fix: raise ulimit -d above that, and give the ceiling with --limit.",
                 SHOWN(binary->path), SIZE(binary->data_bytes), SIZE(snapshot->data_limit_bytes));
    if (snapshot->address_limit_bytes != UNBOUNDED)
        complain(another(obstacles),
                 "ulimit -v is %s and counts spilled memory too, so spilling can't take a program "
                 "past it.\n  Fix: use ulimit -v unlimited, and give the ceiling with --limit.",
                 SIZE(snapshot->address_limit_bytes));
}
