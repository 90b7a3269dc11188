/* One system call by the program's own instruction, on a large block. -DRAW_... chooses which. */
#include "scenario.h"
#include "shim/os/raw.h"

#include <sys/mman.h>
#include <sys/uio.h>

#if defined(RAW_REGISTER) || defined(LIBURING)
#include <liburing.h>
#endif

#ifdef RAW_GO_DISCARD /* runtime.madvise */
__asm__(".text; mov 8(%rsp), %rdi; mov 16(%rsp), %rsi; mov 24(%rsp), %edx; mov $28, %rax; syscall");
#endif

#define BLOCK (48 * MIB)

int main(void)
{
    char *plain = filled(BLOCK, 1);
    char *aligned = fill(valloc(BLOCK), BLOCK, 2);
    printf("%s %s\n", is_on_disk(plain) ? "disk" : "heap", is_on_disk(aligned) ? "disk" : "heap");
    fflush(stdout);
#if defined(RAW_DISCARD)
    CHECK(RAW(SYS_madvise, aligned, BLOCK, MADV_DONTNEED) == 0 && is_zero(aligned, BLOCK));
#elif defined(RAW_MAP)
    CHECK(RAW(SYS_mmap, aligned, BLOCK, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == (long)aligned);
    CHECK(holds(fill(aligned, BLOCK, 3), BLOCK, 3));
#elif defined(RAW_FORK)
    const long child = RAW(SYS_fork);
    if (child == 0) {
        plain[BLOCK / 2]++;
        RAW(SYS_exit_group, 0);
    }
    CHECK(succeeds((pid_t)child));
#elif defined(RAW_REGISTER)
    const long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    const struct iovec buffer = {plain, MIB};
    CHECK(RAW(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1) == 0);
#elif defined(LIBURING)
    struct io_uring ring;
    const struct iovec buffers[] = {{plain, MIB}, {aligned, MIB}, {aligned + 4 * MIB, MIB}};
    const __u64 tag = 0;
    CHECK(io_uring_queue_init(4, &ring, 0) == 0);
    CHECK(io_uring_register_buffers(&ring, buffers, 1) == 0);
    CHECK(io_uring_unregister_buffers(&ring) == 0);
    CHECK(io_uring_register_buffers_tags(&ring, buffers + 1, &tag, 1) == 0);
    CHECK(io_uring_register_buffers_update_tag(&ring, 0, buffers + 2, &tag, 1) == 1);
    struct io_uring_buf_reg entries = {.ring_addr = (uintptr_t)(aligned + 8 * MIB),
                                       .ring_entries = 8};
    CHECK(io_uring_register_buf_ring(&ring, &entries, 0) == 0);
#endif
    CHECK(holds(plain, BLOCK, 1));
    return 0;
}
