package main

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

func peakMB(state *os.ProcessState) string {
	return fmt.Sprint(state.SysUsage().(*syscall.Rusage).Maxrss >> 10)
}

// peakSoFarMB returns the most memory that a running process has held.
func peakSoFarMB(pid int) (mb int64, isRunning bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, isRunning := bytes.Cut(status, []byte("VmHWM:"))
	var kilobytes int64
	_, _ = fmt.Sscan(string(rest), &kilobytes) // a process that has ended has no such line
	return kilobytes >> 10, isRunning
}
