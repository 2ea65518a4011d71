package engine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

var openKeys = flag.Int("keys", 30_000, "how many keys TestMemoryOfManyKeys holds open")

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The keys are as long as GUIDs and the values are floats, which cost the most.
func TestMemoryOfManyKeys(t *testing.T) {
	const most = 250 // bytes for each key
	const totals = "SELECT k, COUNT(*), AVG(v) FROM s GROUP BY k, "
	for _, query := range []string{
		totals + "TumblingWindow(hour, 1)",
		totals + "HoppingWindow(minute, 60, 5)",
		totals + "SlidingWindow(hour, 1)",
		totals + "SessionWindow(minute, 30, 60) OVER (PARTITION BY k)",
		"SELECT LAG(v) OVER (PARTITION BY k LIMIT DURATION(hour, 1)) FROM s",
	} {
		r := newRig(t, query, engine.Options{})
		before := liveHeap()
		check := func(when string) {
			each := (liveHeap() - before) / *openKeys
			t.Logf("%s: %d bytes a key %s", query, each, when)
			if each > most {
				t.Fail()
			}
		}
		for i := range *openKeys {
			r.send(second+value.Time(i), fmt.Sprintf(`{"k":"device-%029d","v":%d.1}`, i, i%100))
			r.advance(second + value.Time(i))
		}
		check("as they come")
		r.advance(600 * second)
		check("ten minutes on")
		r.merge = restored(t, r.Statement, nil, r.merge)
		check("after a restore")
		r.advance(1e5 * second)
		if liveHeap()-before > 30*(*openKeys) {
			t.Errorf("%s keeps %d bytes once it is empty", query, liveHeap()-before)
		}
		runtime.KeepAlive(r)
	}
}

// The sum drifts as floats leave it, and calls shows the instance's whole past.
const reversibleSum = `function main() {
	this.init = function () { this.sum = 0; this.calls = 0; this.noise = 0 }
	this.accumulate = function (v) { this.sum += v; this.calls++; this.noise += Math.random() }
	this.deaccumulate = function (v) { if (v == 0.1 * 77) throw "stuck"; this.sum -= v; this.calls++ }
	this.computeResult = function () { return { sum: this.sum, calls: this.calls, noise: this.noise } }
}`

func TestAUserAggregateTakesRowsOut(t *testing.T) {
	const events = 500
	for _, query := range []string{
		"SELECT uda.total(v) AS u, SUM(v) AS exact FROM s GROUP BY SlidingWindow(second, 60)",
		"SELECT uda.total(v) AS u, SUM(v) AS exact FROM s GROUP BY HoppingWindow(second, 90, 3)",
	} {
		run := func(batch int, restore bool) (rows []string) {
			r := newRig(t, query, engine.Options{UDFs: map[string]string{"total": reversibleSum}})
			for i := 1; i <= events; i++ {
				r.send(value.Time(i)*second, fmt.Sprintf(`{"v":%v}`, 0.1*float64(i)))
				if i%batch == 0 {
					rows = append(rows, strings.Fields(r.advance(value.Time(i)*second))...)
					if restore {
						r.merge = restored(t, r.Statement, nil, r.merge)
					}
				}
			}
			return append(rows, strings.Fields(r.advance(value.MaxTime))...)
		}
		rows := run(events, false)
		if strings.Join(rows, "") != strings.Join(run(23, true), "") {
			t.Errorf("%s: batches and restores change the rows", query)
		}
		calls, last := 0, 0
		for _, text := range rows {
			var row struct {
				Exact float64
				U     struct {
					Sum   float64
					Calls int
				}
			}
			if err := json.Unmarshal([]byte(text), &row); err != nil || math.Abs(row.U.Sum-row.Exact) > 1e-9 {
				t.Fatalf("%s: %s, %v", query, text, err)
			}
			if row.U.Calls <= last { // a new instance
				last = 0
			}
			calls += row.U.Calls - last
			last = row.U.Calls
		}
		if calls > 4*events {
			t.Errorf("%s: %d calls for %d events", query, calls, events)
		}
	}
}
