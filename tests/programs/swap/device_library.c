/* Stands in for the library of an RDMA card or a GPU, on a host that has one. */
#include <fcntl.h>
#include <stdlib.h>

#ifndef DEVICE
#define DEVICE "/dev/infiniband/uverbs0"
#endif

__attribute__((constructor)) static void open_device(void)
{
    if (open(DEVICE, O_PATH | O_CLOEXEC) < 0)
        abort();
}
