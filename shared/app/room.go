package app

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// room fails when what the process must keep nears its memory limit, so that a
// job waits with a reason where it would otherwise be killed again and again.
func room() error {
	limit := debug.SetMemoryLimit(-1)
	full := func() bool {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		return live[0].Value.Uint64() > uint64(limit/10*9)
	}
	if limit == math.MaxInt64 || !full() {
		return nil
	}
	runtime.GC()
	if !full() { // the figure was from the last collection
		return nil
	}
	return fmt.Errorf("the open windows and joins need more than the %d MB of GOMEMLIMIT; give the app larger instances, or the query fewer keys or shorter windows", limit>>20)
}
