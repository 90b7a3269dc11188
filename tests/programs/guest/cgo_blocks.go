// A Go program whose large block comes from C. It says where that lies.
package main

// #include "scenario.h"
// #include <sys/mman.h>
//
// static void use_block(void)
// {
//     char *block = filled(LARGE, 1);
//     puts(is_on_disk(block) ? "disk" : "heap");
//     fflush(stdout);
// #ifdef RAW_DISCARD
//     char *page = block + MIB - (uintptr_t)block % (4 * KIB);
//     long result = 28;
//     __asm__ volatile("syscall" : "+a"(result) : "D"(page), "S"(MIB), "d"(MADV_DONTNEED)
//                      : "rcx", "r11", "memory");
//     CHECK(result == 0 && is_zero(page, MIB));
// #endif
// }
import "C"

import "os/exec"

func main() {
	C.use_block()
	if exec.Command("/bin/true").Run() != nil { // this links in Go's other raw calls
		C.exit(1)
	}
}
