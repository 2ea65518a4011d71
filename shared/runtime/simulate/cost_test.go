package simulate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/budget"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

const totals = "SELECT k, COUNT(*) AS c, AVG(v) AS a INTO o0 FROM a GROUP BY k, TumblingWindow(%s)"

// A meter is a job with no faults, whose calls are counted.
type meter struct {
	*world
	t       *testing.T
	written int // bytes
	rows    int
}

func newMeter(t *testing.T, query string, partitions int) *meter {
	t.Helper()
	policy := engine.TimePolicy{Enabled: true, LateArrival: 5 * time.Second}
	program, err := compile(query, policy)
	if err != nil {
		t.Fatal(err)
	}
	p := &plan{policy: policy, kinds: []string{table}, versions: [2]*engine.Program{program}}
	return &meter{world: newWorld(t.Context(), rand.New(rand.NewPCG(1, 0)), p, partitions), t: t}
}

// counted is a sink that only counts.
type counted struct {
	remoteSink
	rows *int
}

func (s counted) Write(_ context.Context, batch *sink.Batch) error {
	*s.rows += len(batch.Rows)
	return nil
}

func (m *meter) instance(c calls) *pipeline.Pipeline {
	config := m.config(c, func(_ string, size int) bool {
		m.written += size
		return false
	})
	config.Outputs[0].Sink = counted{remoteSink{service: m.services[0]}, &m.rows}
	return pipeline.New(config)
}

// batch sends events with these keys to a partition, which keeps only the last.
func (m *meter) batch(p *pipeline.Pipeline, id, firstKey, keys int) {
	partition := m.hubs["a"].partitions[id]
	events := make([]stream.Event, keys)
	for i := range events {
		at := stream.Position{Sequence: int64(partition.checkpoint + i), Enqueued: value.TimeOf(m.now)}
		events[i] = stream.Event{Position: at, Body: fmt.Appendf(nil, `{"k":"device-%08d","v":%d}`, firstKey+i, i)}
	}
	partition.events, partition.checkpoint = []stream.Event{events[keys-1]}, partition.checkpoint+keys
	m.check(p.Process(m.ctx, 0, &stream.Batch{Hub: "a", Partition: strconv.Itoa(id), Events: events}))
}

func (m *meter) check(err error) {
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *meter) stored() (objects, bytes int) {
	names, err := m.store.List(m.ctx, "")
	m.check(err)
	for _, name := range names {
		data, _ := m.store.Get(m.ctx, name)
		bytes += len(data)
	}
	return len(names), bytes
}

func (c calls) per(n int) string {
	var text []string
	for _, kind := range []string{"create", "get", "list", "delete"} {
		text = append(text, fmt.Sprintf("%.2f %s", float64(c[kind])/float64(n), kind))
	}
	return strings.Join(text, ", ")
}

// The trigger and the tick run on instances of their own, as on Flex Consumption.
func TestTheStoreStaysBoundedAndAnIdleJobWritesNothing(t *testing.T) {
	span := 6 * time.Hour
	if os.Getenv("SLUICE_TEST_LONG") != "" {
		span = 7 * 24 * time.Hour
	}
	for _, every := range []time.Duration{5 * time.Second, 4 * time.Minute} {
		m := newMeter(t, fmt.Sprintf(totals, "second, 30"), 4)
		byBatch, byTick := calls{}, calls{}
		trigger, timer := m.instance(byBatch), m.instance(byTick)
		batches, ticks, most := 0, 0, 0
		const step = 1250 * time.Millisecond
		for elapsed := time.Duration(0); elapsed < span; elapsed += step {
			m.now = m.now.Add(step)
			if elapsed%(every/4) == 0 {
				m.batch(trigger, batches%4, 0, 10)
				batches++
			}
			if elapsed%(30*time.Second) == 10*time.Second {
				m.check(timer.Tick(m.ctx))
				ticks++
			}
			if elapsed%(10*time.Minute) == 0 {
				objects, _ := m.stored()
				most = max(most, objects)
			}
		}
		t.Logf("a batch every %s on each of 4 partitions, for %s: at most %d objects\n"+
			"  each batch: %s\n  each tick: %s",
			every, span, most, byBatch.per(batches), byTick.per(ticks))
		if most > 400 {
			t.Errorf("the store grew to %d objects", most)
		}

		for i := range 100 {
			if i == 5 {
				clear(byTick)
			}
			m.now = m.now.Add(30 * time.Second)
			m.check(timer.Tick(m.ctx))
		}
		t.Logf("  an idle tick: %s", byTick.per(95))
		if byTick["create"]+byTick["list"]+byTick["delete"] > 0 {
			t.Errorf("idle ticks made %v", byTick)
		}
		if windows := min(batches, int(span/(30*time.Second))); m.rows < 10*windows {
			t.Errorf("%d rows for %d windows", m.rows, windows)
		}
	}
}

func TestBytesWrittenFollowTheBatchAndNotTheState(t *testing.T) {
	keys := 100_000
	if os.Getenv("SLUICE_TEST_LONG") != "" {
		keys = 1_000_000
	}
	m := newMeter(t, fmt.Sprintf(totals, "day, 1"), 4)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(budget.DefaultLimit))
	p := m.instance(calls{})
	m.now = m.now.Add(time.Hour)
	run := func(batches, size int) (bytesPerBatch int) {
		m.written = 0
		for i := range batches {
			m.now = m.now.Add(time.Second)
			m.batch(p, i%4, i*size%keys, size)
		}
		return m.written / batches
	}
	empty := run(200, 100)
	run(keys/2500, 2500)
	full := run(800, 100)
	_, stored := m.stored()

	p = m.instance(calls{})
	m.now = m.now.Add(time.Minute)
	began := time.Now()
	run(4, 100)
	resumed := time.Since(began)
	m.now = m.now.Add(24 * time.Hour)
	m.check(p.Tick(m.ctx))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	t.Logf("%d keys: a batch of 100 writes %d bytes, and %d with few keys; "+
		"the store holds %d MB; a cold instance resumes in %s; %d MB from the system",
		keys, full, empty, stored>>20, resumed.Round(time.Millisecond), memory.Sys>>20)
	// A snapshot is paid for by the segments before it, at a fixed weight each.
	if full > empty+48<<10 {
		t.Errorf("a batch writes %d bytes, against %d with few keys", full, empty)
	}
	if m.rows != keys {
		t.Errorf("the window gave %d rows", m.rows)
	}
}
