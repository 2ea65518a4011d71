package ingest_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"sluice/shared/testkit/stagetest"
)

func liveBytes() int {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestALargeBatchLeavesNoLargeBuffers(t *testing.T) {
	r := stagetest.New(t, "SELECT v INTO o FROM i", stagetest.Cursor())
	p := r.Start("a")
	body := `{"v":"` + strings.Repeat("x", 4000) + `"}`
	events := r.Send(0, slices.Repeat([]string{body}, 1000)...)

	before := liveBytes()
	p.Accept(0, events)
	if kept := liveBytes() - before; kept > 500_000 { // the store holds the rows, compressed
		t.Errorf("%d bytes are kept", kept)
	}
	runtime.KeepAlive(p)
	runtime.KeepAlive(r)
}
