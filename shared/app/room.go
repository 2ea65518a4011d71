package app

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// room fails when the live heap nears the process's memory limit. A job then waits and
// says why, where it would otherwise be killed again and again.
func room() error {
	limit := debug.SetMemoryLimit(-1) // a negative limit only reads the current one
	if limit == math.MaxInt64 || !nearLimit(limit) {
		return nil
	}
	// The live heap is measured at each collection, so the figure may be out of date.
	runtime.GC()
	if !nearLimit(limit) {
		return nil
	}
	return fmt.Errorf("the open windows and joins need more than the %d MB of GOMEMLIMIT; "+
		"give the app larger instances, or the query fewer keys or shorter windows", limit>>20)
}

func nearLimit(limit int64) bool {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return live[0].Value.Uint64() > uint64(limit/10*9)
}
