package reference

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/budget"
)

const hour = 3600 * value.TicksPerSecond

// hourly has a version of its own for each hour, and counts its calls.
type hourly struct {
	File
	rows, asked, read int
}

func (h *hourly) Version(_ context.Context, at value.Time) (Version, error) {
	h.asked++
	from := at - at%hour
	return Version{Name: strconv.Itoa(int(at / hour)), From: from, Until: from + hour}, nil
}

func (h *hourly) Read(_ context.Context, name string) ([]byte, error) {
	h.read++
	return devices(h.rows, name), nil
}

func devices(rows int, version string) []byte {
	data := []byte("id,site,region,model\n")
	for i := range rows {
		data = fmt.Appendf(data, "dev%07d,site%d,region%d,model-%s\n", i, i%500, i%9, version)
	}
	return data
}

func newReference(t *testing.T, source Source, limit int64) *Reference {
	const query = "SELECT d.site, d.region, d.model FROM hub h JOIN devices d ON h.k = d.id"
	program, err := engine.Compile("q", query, engine.Options{References: []string{"devices"}})
	if err != nil {
		t.Fatal(err)
	}
	csv := format.OptionsFor("devices.csv")
	return &Reference{Target: program.References[0], Format: csv, Source: source, Budget: budget.New(limit)}
}

func ask(t *testing.T, r *Reference, hours ...value.Time) (last *engine.Table) {
	t.Helper()
	for _, h := range hours {
		var err error
		last, err = Set{r}.Table(t.Context(), 0, h*hour)
		if err != nil {
			t.Fatal(err)
		}
	}
	return last
}

func TestPartitionsHoursApartLoadEachVersionOnce(t *testing.T) {
	source := &hourly{rows: 100}
	r := newReference(t, source, budget.DefaultLimit)
	for range 10 {
		ask(t, r, 1, 2, 3, 4, 5, 6, 7, 8)
	}
	if source.read != 8 || source.asked != 8 {
		t.Errorf("%d reads and %d questions for 8 versions", source.read, source.asked)
	}
	r.Close()
	if held := r.Budget.ReferenceBytes(); held != 0 {
		t.Errorf("%d bytes are held after Close", held)
	}
}

func TestTheBudgetBoundsTheVersionsButLeavesTwo(t *testing.T) {
	size := ask(t, newReference(t, &hourly{rows: 1000}, 0), 1).Bytes()
	for limit, want := range map[int64]int64{0: 2, 15 * size: 4} { // references have 30% of the limit
		source := &hourly{rows: 1000}
		r := newReference(t, source, limit)
		ask(t, r, 1, 2, 3, 4, 5, 6, 7, 8, 7, 8)
		if held := r.Budget.ReferenceBytes(); held != want*size || source.read != 8 {
			t.Errorf("limit %d: %d bytes after %d reads, want %d tables of %d", limit, held, source.read, want, size)
		}
	}
}

func TestIdleVersionsAreDroppedButForTheLast(t *testing.T) {
	source := &hourly{rows: 100}
	r := newReference(t, source, budget.DefaultLimit)
	size := ask(t, r, 1, 2, 3).Bytes()
	now := time.Now()
	for _, step := range []struct {
		used []value.Time
		left int64
	}{{nil, 3}, {[]value.Time{1, 2}, 2}, {[]value.Time{1}, 1}, {nil, 1}} {
		ask(t, r, step.used...)
		now = now.Add(idleAfter)
		r.DropIdle(now)
		if held := r.Budget.ReferenceBytes(); held != step.left*size {
			t.Fatalf("after %v: %d bytes, want %d tables of %d", step.used, held, step.left, size)
		}
	}
	ask(t, r, 1)
	if source.read != 3 {
		t.Errorf("%d reads: the version that was used last was dropped", source.read)
	}
}

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestALargeVersionIsHeldOnceAndCompactly(t *testing.T) {
	data := devices(200_000, "1")
	r := newReference(t, File{Name: "devices.csv", Data: data}, budget.DefaultLimit)
	before := liveBytes()
	if err := r.Validate(data); err != nil {
		t.Fatal(err)
	}
	ask(t, r, 1)
	grown := liveBytes() - before
	counted := r.Budget.ReferenceBytes()
	if counted > 2*int64(len(data)) || grown > counted*11/10 {
		t.Errorf("a file of %d bytes is counted as %d, and takes %d", len(data), counted, grown)
	}
}
