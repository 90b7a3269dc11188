// Prints whether part of a large block from C is zeroes after discard(), which a test supplies.
package main

import (
	"bytes"
	"fmt"
	"os"
	"unsafe"
)

// #include <stdlib.h>
import "C"

const blockBytes, page = 48 << 20, 4096

func main() {
	start := C.malloc(blockBytes)
	block := unsafe.Slice((*byte)(start), blockBytes)
	part := block[2*page-uintptr(start)%page:][:16*page]
	copy(part, bytes.Repeat([]byte{7}, len(part)))
	if !discard(part) {
		os.Exit(1)
	}
	fmt.Println(bytes.Count(part, []byte{0}) == len(part))
}
