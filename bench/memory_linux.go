package main

import (
	"fmt"
	"os"
	"syscall"
)

func peakMB(state *os.ProcessState) string {
	return fmt.Sprint(state.SysUsage().(*syscall.Rusage).Maxrss >> 10)
}
