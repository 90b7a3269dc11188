/* The moment at which a library has been mapped, and none of its code has run. */
#include "shim/entry/exported.h"
#include "shim/swap/raw_code.h"

/*
 * Our dlopen() can't see that moment, since constructors run inside the real one. But the _init()
 * that the compiler gives to every library calls this hook of gprof's first, if anyone defines it.
 * A program that is built for gprof has its own.
 */
EXPORTED void __gmon_start__(void);

void __gmon_start__(void)
{
    raw_code_admit(CALLER);
}
