/* Reaches libc by the ways that go round a preloaded library. The second argument is a plugin. */
#include "../swap/pressure.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stddef.h>
#include <sys/syscall.h>

void *block_for_constructor;

static char **arguments;

static void *checked(void *pointer)
{
    CHECK(pointer != NULL);
    return pointer;
}

static void *open_deeply(void)
{
    return checked(dlopen(arguments[2], (getenv("LAZY") ? RTLD_LAZY : RTLD_NOW) | RTLD_DEEPBIND));
}

static void *libc(void)
{
    return checked(dlopen("libc.so.6", RTLD_NOW));
}

static void *block(void)
{
    void *start = filled(LARGE, 1);
    CHECK(is_placed_as_expected(start));
    return start;
}

static void plugin_frees(void)
{
    block_for_constructor = block();
    void *plugin = open_deeply();
    CHECK(block_for_constructor == NULL);
    void *(*const resize)(void *, size_t) = checked(dlsym(plugin, "plugin_realloc"));
    void (*const release)(void *) = checked(dlsym(plugin, "plugin_free"));
    void *start = resize(block(), 2 * LARGE);
    CHECK(holds(start, LARGE, 1));
    release(start);
}

/* The heap comes to give a smaller block the address of one that has been freed. */
static void grows_after(void (*release)(void *))
{
    for (size_t i = 1; i < 10; i++) {
        void *start = realloc(opaque(malloc(i * 90 * KIB)), 3 * MIB);
        CHECK(malloc_usable_size(start) >= 3 * MIB);
        release(fill(start, 3 * MIB, i));
    }
}

static void grows_after_plugin_frees(void)
{
    grows_after(checked(dlsym(open_deeply(), "plugin_free")));
}

/* The argument is the place of free() in libc's file, so no look-up gives it away. */
static void grows_after_unseen_frees(void)
{
    const struct link_map *map = NULL;
    CHECK(dlinfo(libc(), RTLD_DI_LINKMAP, &map) == 0);
    grows_after((void (*)(void *))(map->l_addr + strtoull(arguments[2], NULL, 16)));
}

static void plugin_keeps_its_malloc(void)
{
    void *plugin = open_deeply();
    void *(*const allocate)(size_t) = checked(dlsym(plugin, "plugin_malloc"));
    CHECK(allocate(1) == dlsym(plugin, "plugin_arena"));
}

static bool is_spillways(const void *address)
{
    Dl_info object;
    return dladdr(address, &object) && strstr(object.dli_fname, "libspillway");
}

/* The names follow the plugin. */
static void finds_wrappers(void)
{
    void *(*const find)(void *, const char *) = checked(dlsym(open_deeply(), "plugin_find"));
    for (char **name = arguments + 3; *name; name++)
        if (dlsym(libc(), *name))
            CHECK(is_spillways(find(RTLD_DEFAULT, *name)) && is_spillways(dlsym(libc(), *name)));
    /* Spillway looks these up only now, and must not find itself. */
    CHECK(dlclose(libc()) == 0 && dlmopen(LM_ID_BASE, "libm.so.6", RTLD_NOW) != NULL);
    const pid_t child = fork();
    if (child == 0)
        _exit(daemon(1, 1));
    CHECK(succeeds(child));
}

static void plugin_discards(void)
{
    int (*const discard)(void *, size_t) = checked(dlsym(open_deeply(), "plugin_discard"));
    char *start = swapped(4 * MIB, 1);
    CHECK(discard(start, 4 * MIB) == 0 && is_zero(start, 4 * MIB));
}

static void discards_by_handle(void)
{
    char *start = swapped(4 * MIB, 1);
    __typeof__(madvise) *const advise = checked(dlsym(libc(), "madvise"));
    CHECK(advise(start, 4 * MIB, MADV_DONTNEED) == 0 && is_zero(start, 4 * MIB));
}

#ifdef VERSION
static void frees_by_version(void)
{
    void *start = block();
    ((__typeof__(free) *)checked(dlvsym(RTLD_DEFAULT, "free", VERSION)))(start);
    ((__typeof__(free) *)checked(dlvsym(libc(), "cfree", VERSION)))(block());
}
#endif

/* Here Spillway may not swap, so whatever the press leaves must still be discarded rightly. */
static void presses_with(int (*discard)(void *, size_t, int))
{
    char *start = fill(mapped(4 * MIB), 4 * MIB, 1);
    press();
    for (size_t i = 0; i < 6; i++) /* the last of these do not fit, so the pause is asked for */
        filled(LARGE, i);
    CHECK(madvise(start, PAGE, MADV_DONTNEED) == 0);
    CHECK(discard(start, 4 * MIB, MADV_DONTNEED) == 0 && is_zero(start, 4 * MIB));
}

static void presses_with_plugin(void)
{
    presses_with(checked(dlsym(open_deeply(), "plugin_discard")));
}

static void presses_with_handle(void)
{
    presses_with(checked(dlsym(libc(), "madvise")));
}

static void presses_with_wrapper(void)
{
    presses_with(madvise);
}

static int seal_libc(struct dl_phdr_info *object, size_t size, void *unused)
{
    enum { SYS_MSEAL = 462 };
    (void)size;
    (void)unused;
    for (size_t i = 0; strstr(object->dlpi_name, "/libc.so") && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            need(syscall(SYS_MSEAL, object->dlpi_addr, segment->p_memsz, 0) == 0);
    }
    return 0;
}

static void plugin_frees_with_libc_sealed(void)
{
    block_for_constructor = filled(5 * LARGE, 1);
    CHECK(is_on_disk(block_for_constructor));
    dl_iterate_phdr(seal_libc, NULL);
    void (*const release)(void *) = checked(dlsym(open_deeply(), "plugin_free"));
    void *start = filled(5 * LARGE, 1);
    CHECK(!is_on_disk(start));
    release(start);
    presses_with_plugin();
}

/* The filter allows only what the program itself goes on to do. */
static void frees_in_a_sandbox(void)
{
    void *handle = libc();
    void *blocks[] = {block(), block(), block()};
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    install_filter(code, sizeof code / sizeof *code);
    ((__typeof__(free) *)checked(dlsym(handle, "free")))(blocks[0]);
    ((__typeof__(free) *)checked(dlsym(handle, "__libc_free")))(blocks[1]);
    __typeof__(realloc) *const resize = checked(dlsym(handle, "__libc_realloc"));
    CHECK(holds(resize(blocks[2], LARGE / 4), LARGE / 4, 1));
    _exit(0);
}

/* Neighbours in a swap file must not show through a block that grows. */
static void grows_swapped_blocks(void)
{
    void (*const release)(void *, size_t) = checked(dlsym(RTLD_DEFAULT, arguments[2]));
    char *blocks[4];
    for (size_t i = 0; i < 4; i++)
        blocks[i] = filled(2 * MIB, i);
    for (size_t i = 0; i < 4; i++)
        press_out(blocks[i], 2 * MIB);
    for (size_t i = 0; i < 4; i++) {
        blocks[i] = checked(realloc(blocks[i], 2 * MIB + 64 * KIB));
        fill(blocks[i] + 2 * MIB, 64 * KIB, 9);
    }
    press();
    for (size_t i = 0; i < 4; i++) {
        CHECK(holds(blocks[i], 2 * MIB, i) && holds(blocks[i] + 2 * MIB, 64 * KIB, 9));
        release(blocks[i], 2 * MIB + 64 * KIB);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(plugin_frees),
                                                SCENARIO(grows_after_plugin_frees),
                                                SCENARIO(grows_after_unseen_frees),
                                                SCENARIO(plugin_keeps_its_malloc),
                                                SCENARIO(finds_wrappers),
                                                SCENARIO(plugin_discards),
                                                SCENARIO(discards_by_handle),
#ifdef VERSION
                                                SCENARIO(frees_by_version),
#endif
                                                SCENARIO(presses_with_plugin),
                                                SCENARIO(presses_with_handle),
                                                SCENARIO(presses_with_wrapper),
                                                SCENARIO(plugin_frees_with_libc_sealed),
                                                SCENARIO(frees_in_a_sandbox),
                                                SCENARIO(grows_swapped_blocks),
                                                {0}};
    arguments = argv;
    return run_scenario(scenarios, argc, argv);
}
