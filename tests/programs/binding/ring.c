/* Says whether it can have an io_uring ring. With -DLIBUV it has one of libuv's names. */
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef LIBUV
int uv_loop_init(void)
{
    return 0;
}
#endif

int main(void)
{
    const long ring = syscall(SYS_io_uring_setup, 256, &(struct io_uring_params){0});
    return puts(ring >= 0 ? "ring" : "none") < 0;
}
