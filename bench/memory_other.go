//go:build !linux

package main

import "os"

func peakMB(*os.ProcessState) string { return "-" }

func peakSoFarMB(int) (mb int64, isRunning bool) { return 0, false }
