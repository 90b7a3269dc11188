// Go gives pages back with its own system calls, and counts on their being zero afterwards.
package main

import (
	"fmt"
	"runtime/debug"
)

func main() {
	sum := 0
	for round := 0; round < 3; round++ {
		rows := make([][]int, 100000)
		for i := range rows {
			rows[i] = make([]int, 128)
			rows[i][(i+round)%128] += i
		}
		for _, row := range rows {
			for _, value := range row {
				sum = sum*31 + value
			}
		}
		debug.FreeOSMemory()
	}
	fmt.Println(sum)
}
