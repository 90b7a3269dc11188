/* Devices and rings that could write to the program's memory during a pause. For the helper. */
#ifndef SPILLWAY_SWAP_DEVICES_H
#define SPILLWAY_SWAP_DEVICES_H

#include <stdbool.h>

struct open_devices {
    bool has_device; /* a character device that is not known to be harmless */
    bool has_ring;   /* of io_uring, which need not be mapped */
};

/* Looks at the program's descriptors. */
struct open_devices devices_open(void);

/* Whether the name of a mapping is that of such a device. */
bool device_is_mapped(const char *name);

#endif
