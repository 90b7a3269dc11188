/* A library with static data, of which half is initialised. It can also pass for Go's. */
char zeroed_data[8 << 20] __attribute__((aligned(4096)));
char initialised_data[8 << 20] __attribute__((aligned(4096))) = {[0] = 1, [5 << 20] = 2};

#ifdef HAS_GO_NOTE
__asm__(".pushsection .note.go.buildid, \"a\", @note\n"
        ".balign 4\n"
        ".long 4, 4, 4\n"
        ".ascii \"Go\\0\\0test\"\n"
        ".popsection");
#endif
