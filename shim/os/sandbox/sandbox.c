#include "shim/os/sandbox/sandbox.h"

#include "shim/os/os.h"

#include <stdint.h>
#include <sys/resource.h>

/*
 * A filter survives exec() and a new environment, and so must what we know of it. It is kept in the
 * soft RLIMIT_LOCKS, which Linux has ignored since 2.4.25. glibc reads a limit as any program
 * starts, so a filter that lets one start allows that call.
 */
#define MARK UINT64_C(0x7fffffff53574c00)

atomic_uint sandbox_forbidden;

void sandbox_forbid(unsigned purposes)
{
    sandbox_forbidden |= purposes;
}

static struct rlimit64 carrier(void)
{
    struct rlimit64 limit = {0};
    RAW(SYS_prlimit64, 0, RLIMIT_LOCKS, NULL, &limit);
    return limit;
}

static unsigned purposes_in(uint64_t value)
{
    return (value & ~(uint64_t)EVERY_PURPOSE) == MARK ? value & EVERY_PURPOSE : 0;
}

void sandbox_pass_on(unsigned purposes)
{
    const struct rlimit64 old = carrier();
    const struct rlimit64 marked = {MARK | purposes_in(old.rlim_cur) | purposes, old.rlim_max};
    RAW(SYS_prlimit64, 0, RLIMIT_LOCKS, &marked, NULL);
}

bool sandbox_inherit(void)
{
    static atomic_bool has_looked;
    if (!has_looked && !has_withdrawn()) {
        sandbox_forbid(sanitizer_is_present() ? FOR_ANYTHING : purposes_in(carrier().rlim_cur));
        has_looked = true;
    }
    return has_withdrawn();
}
