#include "shim/blas/abi/abi.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define FIX_NAME "  Fix: name a shared BLAS, such as libopenblas.so.0"

static struct private_library library;
static const void *_Atomic inside;                /* an address in it, once it is ready */
static uint32_t integer_bytes_of[SPELLING_COUNT]; /* 0 for a spelling that it lacks */

struct spelled {
    char text[32];
};

static struct spelled spelled(struct spelling spelling, const char *name)
{
    struct spelled result;
    (void)snprintf(result.text, sizeof result.text, "%s%s%s", spelling.prefix, name,
                   spelling.suffix);
    return result;
}

bool substitute_is_loaded(void)
{
    return inside != NULL;
}

static struct definition find_from(const void *address, const char *name)
{
    return scope_find_near((struct definition){.address = (void *)address}, name);
}

struct definition substitute_find(const char *name)
{
    return inside ? find_from(inside, name) : (struct definition){0};
}

/* If it has the caller's own spelling, no other will do: its inner calls would use that one. */
static const struct spelling *spelling_for(struct spelling wanted, uint32_t integer_bytes)
{
    const struct spelling *found = NULL;
    for (size_t i = SPELLING_COUNT; i-- > 0;) {
        const bool fits = integer_bytes_of[i] == integer_bytes;
        if (integer_bytes_of[i] && strcmp(spellings[i].prefix, wanted.prefix) == 0 &&
            strcmp(spellings[i].suffix, wanted.suffix) == 0)
            return fits ? &spellings[i] : NULL;
        found = fits ? &spellings[i] : found;
    }
    return found;
}

static void explain_width(uint32_t integer_bytes, const char *consequence)
{
    const bool wide = integer_bytes == sizeof(int64_t);
    message("blas=%s has %d-bit integers, and the program's BLAS has %d-bit ones%s.\n"
            "  Fix: name a library with %d-bit integers, such as libopenblas%s.so.0.",
            settings()->blas, wide ? 32 : 64, wide ? 64 : 32, consequence, wide ? 64 : 32,
            wide ? "64" : "");
}

const struct spelling *substitute_require(struct spelling spelling, uint32_t integer_bytes)
{
    const struct spelling *found = spelling_for(spelling, integer_bytes);
    if (found)
        return found;
    explain_width(integer_bytes, "");
    settings_refuse();
}

const struct spelling *substitute_spelling(struct spelling spelling, uint32_t integer_bytes)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    if (integer_bytes == 0) {
        MESSAGE_ONCE("the program's BLAS has no isamax or ilaver to tell the width of its integers "
                     "by, so it is used in place of blas=%s.",
                     settings()->blas);
        return NULL;
    }
    const struct spelling *found = spelling_for(spelling, integer_bytes);
    if (!found && !atomic_flag_test_and_set(&explained))
        explain_width(integer_bytes, ". That was loaded after the start, so the program keeps it");
    return found;
}

void substitute_report_to(const char *name, void *handler)
{
    if (!handler)
        return;
    private_library_rebind(&library, name, handler);
    if (strcmp(name, "xerbla_") == 0)
        blas_tell_of_xerbla(substitute_find, handler);
}

/* What the program and the libraries that came with it have under one spelling. */
struct own_blas {
    struct definition product;
    struct spelled handler_name;
    void *handler;
};

static struct own_blas find_own(struct spelling spelling)
{
    enum audience audience = AUDIENCE_CALLER;
    struct own_blas own = {scope_resolve(spelled(spelling, "dgemm_").text, NULL, &audience),
                           .handler_name = spelled(spelling, "xerbla_")};
    own.handler = dlsym(RTLD_DEFAULT, own.handler_name.text);
    return own;
}

static void open_or_refuse(bool has_rival)
{
    const char *name = settings()->blas;
    library = private_library_open(name, has_rival);
    if (!library.handle) {
        message("blas=%s can't be loaded: %s.\n" FIX_NAME
                ", by its path or by a name that is in LD_LIBRARY_PATH or installed.",
                name, dlerror());
        settings_refuse();
    }
    const void *address = loader_address_of(library.handle);
    bool has_product = false, has_width = false;
    for (size_t i = 0; i < SPELLING_COUNT; i++) {
        const struct definition product = find_from(address, spelled(spellings[i], "dgemm_").text);
        integer_bytes_of[i] = product.address ? blas_integer_bytes(product, spellings[i]) : 0;
        has_product |= product.address != NULL;
        has_width |= integer_bytes_of[i] != 0;
    }
    if (!has_width) {
        message("blas=%s has no %s.\n" FIX_NAME ".", name,
                has_product ? "isamax or ilaver to tell the width of its integers by"
                            : "dgemm, so it is not a BLAS");
        settings_refuse();
    }
    inside = address;
}

/* The width of the library's integers, or 0 if the program may yet choose it. */
static uint32_t settled_width(struct definition product, struct spelling spelling)
{
    return product.address && !blas_chooses_integers(product.address)
               ? blas_integer_bytes(product, spelling)
               : 0;
}

void substitute_load(void)
{
    static atomic_flag begun = ATOMIC_FLAG_INIT;
    if (!*settings()->blas || atomic_flag_test_and_set(&begun))
        return;
    struct own_blas own[SPELLING_COUNT];
    bool has_rival = false;
    for (size_t i = 0; i < SPELLING_COUNT; i++) {
        own[i] = find_own(spellings[i]);
        has_rival |= own[i].product.address || own[i].handler;
    }
    /* Threads that it starts inherit this mask, and so never take the program's signals. */
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    open_or_refuse(has_rival);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    for (size_t i = 0; i < SPELLING_COUNT; i++) {
        const uint32_t integer_bytes = settled_width(own[i].product, spellings[i]);
        if (integer_bytes)
            substitute_require(spellings[i], integer_bytes);
        substitute_report_to(own[i].handler_name.text, own[i].handler);
    }
    (void)dlerror(); /* our failed look-ups are not the program's to find */
}
