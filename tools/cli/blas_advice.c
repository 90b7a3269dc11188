#include "tools/cli/blas_advice.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a child, since a BLAS may start threads as it loads. */
static bool can_load(const char *library)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(dlopen(library, RTLD_LAZY) ? 0 : 1);
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

struct blas_advice blas_advice(void)
{
    static const char *const libraries[] = {"libopenblas.so.0", "libflexiblas.so.3", "libmkl_rt.so",
                                            "liblapack.so.3"};
    struct blas_advice advice = {"install OpenBLAS, and add --blas libopenblas.so.0"};
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        if (can_load(libraries[i])) {
            snprintf(advice.text, sizeof advice.text, "add --blas %s", libraries[i]);
            break;
        }
    }
    return advice;
}
