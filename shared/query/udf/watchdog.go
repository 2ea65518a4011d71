package udf

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dop251/goja"
)

// Limits on one call.
const (
	MaxTime   = time.Second
	MaxMemory = 64 << 20 // by which the process's live heap may grow meanwhile
)

var errLimit = errors.New("the script was stopped")

const checkEvery = 5 * time.Millisecond

// A watchdog interrupts a call that passes a limit. It counts its own checks
// and not the clock, so time in which the process was not run is not held
// against the script.
type watchdog struct {
	mu     sync.Mutex
	timer  *time.Timer
	vm     *goja.Runtime // nil between calls
	checks int
	heap   uint64 // the bytes in use at the first check
}

func (w *watchdog) start(vm *goja.Runtime) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.vm = vm
	w.checks = 0
	if w.timer == nil {
		w.timer = time.AfterFunc(checkEvery, w.check)
	}
}

// extend gives the call its limits anew.
func (w *watchdog) extend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checks = 0
}

// stop leaves the timer running, since the next call is seldom far off.
func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.vm.ClearInterrupt() // an interrupt that came too late must not stop the next call
	w.vm = nil
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.vm == nil {
		w.timer = nil
		return
	}
	w.timer.Reset(checkEvery)
	heap := heapInUse()
	w.checks++
	switch {
	case w.checks == 1:
		w.heap = heap
	case w.checks > int(MaxTime/checkEvery):
		w.vm.Interrupt(fmt.Errorf("%w: it ran for more than %v", errLimit, MaxTime))
	case heap > w.heap+MaxMemory:
		runtime.GC()
		if heapInUse() > w.heap+MaxMemory { // garbage does not count
			w.vm.Interrupt(fmt.Errorf("%w: it took more than %d MB", errLimit, MaxMemory>>20))
		}
	}
}

func heapInUse() uint64 {
	sample := [...]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample[:])
	return sample[0].Value.Uint64()
}
