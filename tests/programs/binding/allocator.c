/*
 * An allocator that Spillway does not know. It stands on glibc's, puts a header before each block,
 * and has an exit of its own. With -DSIZES it can tell a block's size.
 */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

void *__libc_malloc(size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
void __libc_free(void *block);

enum { MARK = 0x5eed };

struct header {
    size_t bytes;
    size_t mark;
};

static void *after_header(struct header *header, size_t bytes)
{
    if (header)
        *header = (struct header){bytes, MARK};
    return header ? header + 1 : NULL;
}

static struct header *header_of(void *block)
{
    struct header *header = block ? (struct header *)block - 1 : NULL;
    if (header && header->mark != MARK)
        abort();
    return header;
}

void *malloc(size_t bytes)
{
    return after_header(__libc_malloc(bytes + sizeof(struct header)), bytes);
}

void *calloc(size_t count, size_t each)
{
    const size_t bytes = count * each;
    void *block = after_header(__libc_malloc(bytes + sizeof(struct header)), bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void *realloc(void *block, size_t bytes)
{
    return after_header(__libc_realloc(header_of(block), bytes + sizeof(struct header)), bytes);
}

void free(void *block)
{
    __libc_free(header_of(block));
}

void own_free(void *block, size_t bytes)
{
    if (header_of(block)->bytes != bytes)
        abort();
    __libc_free(header_of(block));
}

#ifdef SIZES
size_t malloc_usable_size(void *block)
{
    return header_of(block)->bytes;
}
#endif
