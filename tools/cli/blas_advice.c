#include "tools/cli/internal.h"

#include "shim/loader/loader.h"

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
    struct blas_advice advice;
    snprintf(advice.text, sizeof advice.text, "install %s, and add --blas %s",
             blas_usual_identity(1).implementation, blas_advised_library(1));
    for (unsigned rank = 1; blas_advised_library(rank); rank++) {
        if (can_load(blas_advised_library(rank))) {
            snprintf(advice.text, sizeof advice.text, "add --blas %s", blas_advised_library(rank));
            break;
        }
    }
    return advice;
}
