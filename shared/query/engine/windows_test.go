package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

// The first set can be aggregated in the lanes, and the second cannot.
const (
	orderFree = `COUNT(*) AS n, COUNT(DISTINCT V) AS kinds, SUM(V) AS sum, AVG(V) AS avg,
		MIN(V) AS min, MAX(V) AS max, VARP(V) AS var, PERCENTILE_DISC(0.5) OVER (ORDER BY V) AS median`
	ordered = orderFree + `, Collect(ID) AS ids, TopOne(ID) OVER (ORDER BY V DESC) AS top,
		CollectTop(2, ID) OVER (ORDER BY V DESC) AS tops`
)

func aggregates(events []reading, inOrder bool) row {
	result := row{"n": len(events), "sum": nil, "avg": nil, "min": nil, "max": nil, "var": nil, "median": nil}
	var values []float64
	sum, squares := new(big.Rat), new(big.Rat)
	for _, e := range where(events, func(e reading) bool { return e.V != nil }) {
		x := new(big.Rat).SetFloat64(*e.V)
		values = append(values, *e.V)
		sum.Add(sum, x)
		squares.Add(squares, x.Mul(x, x))
	}
	slices.Sort(values)
	result["kinds"] = len(slices.Compact(slices.Clone(values)))
	if n := big.NewRat(int64(len(values)), 1); len(values) > 0 {
		mean := new(big.Rat).Quo(sum, n)
		result["sum"], result["avg"] = json.Number(sum.FloatString(30)), json.Number(mean.FloatString(30))
		result["var"], _ = squares.Sub(squares.Quo(squares, n), mean.Mul(mean, mean)).Float64()
		result["min"], result["max"] = values[0], values[len(values)-1]
		result["median"] = values[(len(values)-1)/2]
	}
	if inOrder {
		var ids []int
		for _, e := range events {
			ids = append(ids, e.ID)
		}
		size := func(e reading) float64 { return *cmp.Or(e.V, new(-1e300)) }
		largestFirst := func(a, b reading) int { return cmp.Compare(size(b), size(a)) }
		ranked := slices.SortedStableFunc(slices.Values(events), largestFirst)
		var tops []row
		for i, e := range ranked[:min(2, len(ranked))] {
			tops = append(tops, row{"rank": i + 1, "value": e.ID})
		}
		result["ids"] = ids
		result["top"] = ranked[0].ID
		result["tops"] = tops
	}
	return result
}

// A windowed is a grouped query, with the rows that it should give.
type windowed struct {
	inOrder bool
	want    []row
}

func (w *windowed) emit(end int, events []reading) {
	for k, group := range byKey(events) {
		result := aggregates(group, w.inOrder)
		result["K"], result["at"] = k, end
		w.want = append(w.want, result)
	}
}

func (w *windowed) query(window string, args ...any) (string, []row) {
	list := orderFree
	if w.inOrder {
		list = ordered
	}
	window = fmt.Sprintf(window, args...)
	return fmt.Sprintf("SELECT K, %s AS at, %s FROM a %s GROUP BY K, %s", now, list, stamp, window), w.want
}

func between(events []reading, after, upTo int) []reading {
	return where(events, func(e reading) bool { return e.T > after && e.T <= upTo })
}

func TestTumblingAndHoppingWindows(t *testing.T) {
	hold(t, func(r *rand.Rand, a, _, _ []reading) (string, []row) {
		w := windowed{inOrder: r.IntN(2) == 0}
		size, offset := 1+r.IntN(25), r.IntN(7)-3
		hop := []int{size, 1 + r.IntN(size), 1 + r.IntN(30)}[r.IntN(3)]
		for end := range horizon {
			if (origin+end-offset)%hop == 0 {
				w.emit(end, between(a, end-size, end))
			}
		}
		return w.query("HoppingWindow(second, %d, %d, %d)", size, hop, offset)
	})
}

func TestSlidingWindows(t *testing.T) {
	hold(t, func(r *rand.Rand, a, _, _ []reading) (string, []row) {
		w := windowed{inOrder: true}
		size := 1 + r.IntN(25)
		for _, group := range byKey(a) {
			for end := range horizon {
				if slices.ContainsFunc(group, func(e reading) bool { return e.T == end || e.T+size == end }) {
					w.emit(end, between(group, end-size, end))
				}
			}
		}
		return w.query("SlidingWindow(second, %d)", size)
	})
}

func TestSnapshotWindows(t *testing.T) {
	hold(t, func(_ *rand.Rand, a, _, _ []reading) (string, []row) {
		w := windowed{inOrder: true}
		for end := range horizon {
			w.emit(end, between(a, end-1, end))
		}
		return w.query("System.Timestamp()")
	})
}

func TestSessionWindows(t *testing.T) {
	hold(t, func(r *rand.Rand, a, _, _ []reading) (string, []row) {
		w := windowed{inOrder: true}
		timeout, longest := 1+r.IntN(8), 1+r.IntN(20)
		parts, over := map[int][]reading{0: a}, ""
		if r.IntN(2) == 0 {
			parts, over = byKey(a), "OVER (PARTITION BY K)"
		}
		for _, events := range parts {
			var held []reading
			open, start, last := false, 0, 0
			for second := range horizon {
				if fresh := between(events, second-1, second); len(fresh) > 0 {
					if !open {
						open = true
						start = second
					}
					held = append(held, fresh...)
					last = second
				}
				timedOut := second == last+timeout
				tooLong := (origin+second)%longest == 0 && second-start >= longest
				if open && (timedOut || tooLong) {
					w.emit(second, held)
					held = nil
					open = !timedOut
					start = second
				}
			}
		}
		return w.query("SessionWindow(second, %d, %d) %s", timeout, longest, over)
	})
}

func TestWindowOfAWindow(t *testing.T) {
	hold(t, func(r *rand.Rand, a, _, _ []reading) (_ string, want []row) {
		size := 5 * (1 + r.IntN(4))
		for end := 0; end < horizon; end += 5 {
			if n := len(between(a, end-size, end)); n > 0 {
				want = append(want, row{"at": end, "n": n})
			}
		}
		return fmt.Sprintf(`WITH fine AS (SELECT COUNT(*) AS n FROM a %s GROUP BY K, TumblingWindow(second, 5))
			SELECT %s AS at, SUM(n) AS n FROM fine GROUP BY HoppingWindow(second, %d, 5)`, stamp, now, size), want
	})
}

// TestFloatSumsAreExact asks for every bit, which the comparison of rows does not.
func TestFloatSumsAreExact(t *testing.T) {
	program := compile(t, "SELECT SUM(V) AS sum FROM a GROUP BY TumblingWindow(second, 1)", engine.Options{})
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		readings := stream(r)
		exact := new(big.Rat)
		for i := range readings {
			scales := []float64{0.5, 0x1p-53, 0x1p-54, 0x1p-107, 0.1, 1e-320, 3e305}
			readings[i].V = new(float64(r.IntN(9)-4)*scales[r.IntN(1+int(seed)%len(scales))] + 0x1p-1074)
			if seed%2 == 0 && *readings[i].V == float64(int(*readings[i].V)) {
				*readings[i].V += 0.25
			}
			exact.Add(exact, new(big.Rat).SetFloat64(*readings[i].V))
		}
		line := deliver(t, r, program.Statements[0], nil, spread(t, program, map[string][]reading{"a": readings}))
		got, _ := format.Parse(line)
		if want, _ := exact.Float64(); got.Field("sum").Float() != want {
			t.Fatalf("seed %d: got %s, want %v", seed, line, value.Double(want))
		}
	}
}
