/* A library that calls libc for its host. With -DOWN_MALLOC it has an allocator of its own. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The host sets this before it loads the library. */
extern void *block_for_constructor;

__attribute__((constructor)) static void start(void)
{
    free(block_for_constructor);
    block_for_constructor = NULL;
}

void plugin_free(void *block)
{
    free(block);
}

void *plugin_malloc(size_t bytes)
{
    return malloc(bytes);
}

void *plugin_realloc(void *block, size_t bytes)
{
    return realloc(block, bytes);
}

int plugin_discard(void *start, size_t bytes)
{
    return madvise(start, bytes, MADV_DONTNEED);
}

void *plugin_find(void *handle, const char *name)
{
    void *volatile address = dlsym(handle, name); /* not a tail call */
    return address;
}

#ifdef OWN_MALLOC
char plugin_arena[16];

void *malloc(size_t bytes)
{
    return bytes <= sizeof plugin_arena ? plugin_arena : NULL;
}
#endif
