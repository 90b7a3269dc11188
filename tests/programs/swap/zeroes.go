// Go's runtime gives memory back with its own madvise call, and then takes it to be zeroes.
// It uses cgo so as to be linked dynamically, or no library could be preloaded.
package main

import (
	"bytes"
	"os"
	"runtime/debug"
	"time"
)

// #include <stdlib.h>
import "C"

const blocks, blockBytes = 64, 1 << 20

var kept [blocks][]byte

func main() {
	for i := range kept {
		kept[i] = bytes.Repeat([]byte{7}, blockBytes)
		time.Sleep(5 * time.Millisecond)
	}
	clear(kept[:])
	debug.FreeOSMemory()
	for i := range kept {
		kept[i] = make([]byte, blockBytes)
		if bytes.Count(kept[i], []byte{0}) != blockBytes {
			C.exit(1)
		}
	}
	time.Sleep(300 * time.Millisecond)
	os.Stdout.WriteString("zeroes\n")
}
