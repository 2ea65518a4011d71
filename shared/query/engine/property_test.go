package engine_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/workbench/filerun"
	"sluice/shared/workbench/jobtest"
)

// These tests hold each stateful operator against its definition, worked out
// by brute force over small random streams.

// A reading is an event. T counts seconds from midnight, and V may be NULL.
type reading struct {
	ID, T, K  int
	V         *float64
	partition int
}

type row = map[string]any

const (
	stamp = "TIMESTAMP BY DATEADD(second, T, '2026-01-01')"
	now   = "DATEDIFF(second, '2026-01-01', System.Timestamp())"
	// horizon is after every event and every window.
	horizon = 200
	// origin is 2026-01-01 in seconds since the year 1, from which windows are counted.
	origin = 63902822400
)

// stream returns readings in the engine's order: time, partition, sequence.
func stream(r *rand.Rand) []reading {
	readings := make([]reading, r.IntN(50))
	span := 10 + r.IntN(90)
	for i := range readings {
		readings[i] = reading{ID: i, T: 1 + r.IntN(span), K: r.IntN(3), partition: r.IntN(3)}
		if r.IntN(8) > 0 {
			readings[i].V = new([]float64{0.1, 0.7, 1, 2, 3, -5, 1e17, -1e17}[r.IntN(8)])
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Or(a.T-b.T, a.partition-b.partition) })
	return readings
}

func where(readings []reading, keep func(reading) bool) []reading {
	return slices.DeleteFunc(slices.Clone(readings), func(e reading) bool { return !keep(e) })
}

func byKey(readings []reading) map[int][]reading {
	groups := map[int][]reading{}
	for _, e := range readings {
		groups[e.K] = append(groups[e.K], e)
	}
	return groups
}

func spread(t *testing.T, program *engine.Program, streams map[string][]reading) (partitions []partition) {
	t.Helper()
	for i, input := range program.Inputs {
		own := []partition{{input: i}, {input: i}, {input: i}}
		for _, e := range slices.SortedFunc(slices.Values(streams[input.Name]), func(a, b reading) int { return a.ID - b.ID }) {
			body, _ := json.Marshal(e)
			events, err := format.NewDecoder(input.Shape, format.Options{}).Decode(body)
			if err != nil {
				t.Fatal(err)
			}
			own[e.partition].events = append(own[e.partition].events, arrival{engine.Event{Partition: e.partition, Sequence: int64(e.ID)}, events[0]})
		}
		partitions = append(partitions, own...)
	}
	return partitions
}

// hold checks a query against rows that define makes for it, over many seeds.
func hold(t *testing.T, define func(r *rand.Rand, a, b, c []reading) (query string, want []row)) {
	t.Helper()
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 1))
		streams := map[string][]reading{"a": stream(r), "b": stream(r), "c": stream(r)}
		query, want := define(r, streams["a"], streams["b"], streams["c"])
		program := compile(t, query, engine.Options{})
		partitions := spread(t, program, streams)
		got := deliver(t, r, program.Statements[0], nil, partitions)
		if again := deliver(t, r, program.Statements[0], nil, partitions); !bytes.Equal(got, again) {
			t.Errorf("two deliveries differ:\n%s\n%s", got, again)
		}
		lines, _ := json.Marshal(append([]row{}, want...))
		if err := (jobtest.Expectation{Rows: filerun.Memory("want.json", lines)}).Check(got); err != nil || t.Failed() {
			t.Fatalf("seed %d: %s\n%v", seed, query, err)
		}
	}
}

// The first set can be aggregated in the lanes, and the second cannot.
const (
	orderFree = `COUNT(*) AS n, COUNT(DISTINCT V) AS kinds, SUM(V) AS sum, AVG(V) AS avg, MIN(V) AS min, MAX(V) AS max, VARP(V) AS var,
		PERCENTILE_DISC(0.5) OVER (ORDER BY V) AS median`
	ordered = orderFree + `, Collect(ID) AS ids, TopOne(ID) OVER (ORDER BY V DESC) AS top, CollectTop(2, ID) OVER (ORDER BY V DESC) AS tops`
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
		result["min"], result["max"], result["median"] = values[0], values[len(values)-1], values[(len(values)-1)/2]
	}
	if inOrder {
		ids, tops := []int{}, []row{}
		for _, e := range events {
			ids = append(ids, e.ID)
		}
		size := func(e reading) float64 { return *cmp.Or(e.V, new(-1e300)) }
		for i, e := range slices.SortedStableFunc(slices.Values(events), func(a, b reading) int { return cmp.Compare(size(b), size(a)) })[:min(2, len(events))] {
			tops = append(tops, row{"rank": i + 1, "value": e.ID})
		}
		result["ids"], result["top"], result["tops"] = ids, tops[0]["value"], tops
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
	return fmt.Sprintf("SELECT K, %s AS at, %s FROM a %s GROUP BY K, %s", now, list, stamp, fmt.Sprintf(window, args...)), w.want
}

func between(events []reading, after, upTo int) []reading {
	return where(events, func(e reading) bool { return e.T > after && e.T <= upTo })
}

func TestTumblingAndHoppingWindows(t *testing.T) {
	hold(t, func(r *rand.Rand, a, _, _ []reading) (string, []row) {
		w, size, offset := windowed{inOrder: r.IntN(2) == 0}, 1+r.IntN(25), r.IntN(7)-3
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
		w, size := windowed{inOrder: true}, 1+r.IntN(25)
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
		w, timeout, longest := windowed{inOrder: true}, 1+r.IntN(8), 1+r.IntN(20)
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
						open, start = true, second
					}
					held, last = append(held, fresh...), second
				}
				if timedOut := second == last+timeout; open && (timedOut || (origin+second)%longest == 0 && second-start >= longest) {
					w.emit(second, held)
					held, open, start = nil, !timedOut, second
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

func TestJoins(t *testing.T) {
	hold(t, func(r *rand.Rand, a, b, _ []reading) (_ string, want []row) {
		low, kind, other := r.IntN(21)-12, []string{"", "LEFT"}[r.IntN(2)], "b"
		high := low + r.IntN(12)
		if r.IntN(3) == 0 {
			b, other = a, "a"
		}
		for _, x := range a {
			partners := where(b, func(y reading) bool {
				return x.V != nil && y.V != nil && *x.V == *y.V && x.K <= y.K && y.T-x.T >= low && y.T-x.T <= high
			})
			for _, y := range partners {
				want = append(want, row{"x": x.ID, "y": y.ID, "at": max(x.T, y.T)})
			}
			if len(partners) == 0 && kind == "LEFT" {
				want = append(want, row{"x": x.ID, "y": nil, "at": x.T + max(high, 0)})
			}
		}
		return fmt.Sprintf(`SELECT x.ID AS x, y.ID AS y, %s AS at FROM a x %s %s JOIN %s y %[2]s
			ON x.V = y.V AND x.K <= y.K AND DATEDIFF(second, y, x) BETWEEN %[5]d AND %d`, now, stamp, kind, other, -high, -low), want
	})
}

func TestChainsOfJoins(t *testing.T) {
	hold(t, func(r *rand.Rand, a, b, c []reading) (_ string, want []row) {
		first, second, anchor := r.IntN(13)-8, r.IntN(13)-8, r.IntN(2)
		for _, x := range a {
			for _, y := range where(b, func(y reading) bool { return x.K == y.K && y.T-x.T >= first && y.T-x.T <= first+4 }) {
				from := []reading{x, y}[anchor].T
				for _, z := range where(c, func(z reading) bool { return z.K == y.K && z.T-from >= second && z.T-from <= second+4 }) {
					want = append(want, row{"x": x.ID, "y": y.ID, "z": z.ID, "at": max(x.T, y.T, z.T)})
				}
			}
		}
		return fmt.Sprintf(`SELECT a.ID AS x, b.ID AS y, c.ID AS z, %s AS at FROM a %s
			JOIN b %[2]s ON a.K = b.K AND DATEDIFF(second, a, b) BETWEEN %d AND %d
			JOIN c %[2]s ON c.K = b.K AND DATEDIFF(second, %[5]c, c) BETWEEN %d AND %d`,
			now, stamp, first, first+4, "ab"[anchor], second, second+4), want
	})
}

func TestAnalyticFunctions(t *testing.T) {
	hold(t, func(r *rand.Rand, a, _, _ []reading) (_ string, want []row) {
		duration, offset := 1+r.IntN(20), 1+r.IntN(3)
		for i, e := range a {
			history := func(events []reading) []reading {
				return where(events, func(h reading) bool { return h.K == e.K && h.ID%3 > 0 && e.T-h.T <= duration })
			}
			before, through := history(a[:i]), history(a[:i+1])
			result := row{"ID": e.ID, "lag": -1, "last": nil, "first": 0}
			if len(before) >= offset {
				result["lag"] = before[len(before)-offset].ID
			}
			if len(through) > 0 {
				result["last"] = through[len(through)-1].ID
			}
			interval := func(h reading) int { return (origin + h.T - 1) / duration }
			if e.ID%3 > 0 && !slices.ContainsFunc(before, func(h reading) bool { return interval(h) == interval(e) }) {
				result["first"] = 1
			}
			totals := aggregates(through, false)
			maps.DeleteFunc(totals, func(name string, _ any) bool { return name == "kinds" || name == "median" })
			maps.Copy(result, totals)
			want = append(want, result)
		}
		return fmt.Sprintf(`SELECT ID, LAG(ID, %d, -1) %s AS lag, LAST(ID) %[2]s AS last, COUNT(*) %[2]s AS n, SUM(V) %[2]s AS sum,
			AVG(V) %[2]s AS avg, MIN(V) %[2]s AS min, MAX(V) %[2]s AS max, VARP(V) %[2]s AS var,
			ISFIRST(second, %d) OVER (PARTITION BY K WHEN ID %% 3 > 0) AS first FROM a %s`,
			offset, fmt.Sprintf("OVER (PARTITION BY K LIMIT DURATION(second, %d) WHEN ID %% 3 > 0)", duration), duration, stamp), want
	})
}

// TestPatterns spells the keys of a stream as letters, and asks package regexp.
func TestPatterns(t *testing.T) {
	patterns := []string{"A B C", "A+ B C?", "(A | B)+ C", "A{2,} (B | C)", "A . B* C", "(A B?){2} C*", "A? B{1,2} C"}
	hold(t, func(r *rand.Rand, a, _, _ []reading) (_ string, want []row) {
		pattern, duration := patterns[r.IntN(len(patterns))], 1+r.IntN(20)
		whole := regexp.MustCompile("^(" + string(bytes.ReplaceAll([]byte(pattern), []byte(" "), nil)) + ")$")
		for i, first := range a {
			letters := ""
			for _, e := range between(a[i:], 0, first.T+duration) {
				letters += string(rune('A' + e.K))
				if whole.MatchString(letters) {
					want = append(want, row{"last": e.ID, "length": len(letters), "at": e.T})
					break
				}
			}
		}
		return fmt.Sprintf(`SELECT last, length, %s AS at FROM a %s MATCH_RECOGNIZE (LIMIT DURATION(second, %d)
			MEASURES ID AS last, GetArrayLength(Classifier()) AS length PATTERN (%s) DEFINE A AS A.K = 0, B AS B.K = 1, C AS C.K = 2) m`,
			now, stamp, duration, pattern), want
	})
}

// TestFloatSumsAreExact asks for every bit, which the comparison of rows does not.
func TestFloatSumsAreExact(t *testing.T) {
	program := compile(t, "SELECT SUM(V) AS sum FROM a GROUP BY TumblingWindow(second, 1)", engine.Options{})
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		readings, exact := stream(r), new(big.Rat)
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
