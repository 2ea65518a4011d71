package engine_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/engine"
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

// spread deals the readings of each input to their partitions.
func spread(t *testing.T, program *engine.Program, streams map[string][]reading) (partitions []partition) {
	t.Helper()
	for i, input := range program.Inputs {
		own := []partition{{input: i}, {input: i}, {input: i}}
		byID := func(a, b reading) int { return a.ID - b.ID }
		for _, e := range slices.SortedFunc(slices.Values(streams[input.Name]), byID) {
			body, _ := json.Marshal(e)
			events, err := format.NewDecoder(input.Shape, format.Options{}).Decode(body)
			if err != nil {
				t.Fatal(err)
			}
			event := engine.Event{Partition: e.partition, Sequence: int64(e.ID)}
			own[e.partition].events = append(own[e.partition].events, arrival{event, events[0]})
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
		expected := jobtest.Expectation{Rows: filerun.Memory("want.json", lines)}
		if err := expected.Check(got); err != nil || t.Failed() {
			t.Fatalf("seed %d: %s\n%v", seed, query, err)
		}
	}
}

func TestJoins(t *testing.T) {
	hold(t, func(r *rand.Rand, a, b, _ []reading) (_ string, want []row) {
		kind := []string{"", "LEFT"}[r.IntN(2)]
		other := "b"
		low := r.IntN(21) - 12
		high := low + r.IntN(12)
		if r.IntN(3) == 0 {
			b, other = a, "a"
		}
		for _, x := range a {
			partners := where(b, func(y reading) bool {
				sameV := x.V != nil && y.V != nil && *x.V == *y.V
				return sameV && x.K <= y.K && y.T-x.T >= low && y.T-x.T <= high
			})
			for _, y := range partners {
				want = append(want, row{"x": x.ID, "y": y.ID, "at": max(x.T, y.T)})
			}
			if len(partners) == 0 && kind == "LEFT" {
				want = append(want, row{"x": x.ID, "y": nil, "at": x.T + max(high, 0)})
			}
		}
		return fmt.Sprintf(`SELECT x.ID AS x, y.ID AS y, %s AS at FROM a x %s %s JOIN %s y %[2]s
			ON x.V = y.V AND x.K <= y.K AND DATEDIFF(second, y, x) BETWEEN %[5]d AND %d`,
			now, stamp, kind, other, -high, -low), want
	})
}

func TestAJoinOfAJoin(t *testing.T) {
	hold(t, func(r *rand.Rand, a, b, c []reading) (_ string, want []row) {
		first, second, anchor := r.IntN(13)-8, r.IntN(13)-8, r.IntN(2)
		partners := func(events []reading, of reading, gap int) []reading {
			return where(events, func(e reading) bool { return e.K == of.K && e.T-of.T >= gap && e.T-of.T <= gap+4 })
		}
		for _, x := range a {
			for _, y := range partners(b, x, first) {
				for _, z := range partners(c, []reading{x, y}[anchor], second) {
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
			inSameInterval := func(h reading) bool { return interval(h) == interval(e) }
			if e.ID%3 > 0 && !slices.ContainsFunc(before, inSameInterval) {
				result["first"] = 1
			}
			totals := aggregates(through, false)
			maps.DeleteFunc(totals, func(name string, _ any) bool { return name == "kinds" || name == "median" })
			maps.Copy(result, totals)
			want = append(want, result)
		}
		over := fmt.Sprintf("OVER (PARTITION BY K LIMIT DURATION(second, %d) WHEN ID %% 3 > 0)", duration)
		return fmt.Sprintf(`SELECT ID, LAG(ID, %d, -1) %s AS lag, LAST(ID) %[2]s AS last,
			COUNT(*) %[2]s AS n, SUM(V) %[2]s AS sum, AVG(V) %[2]s AS avg,
			MIN(V) %[2]s AS min, MAX(V) %[2]s AS max, VARP(V) %[2]s AS var,
			ISFIRST(second, %d) OVER (PARTITION BY K WHEN ID %% 3 > 0) AS first FROM a %s`,
			offset, over, duration, stamp), want
	})
}

// TestPatterns spells the keys of a stream as letters, and asks package regexp.
func TestPatterns(t *testing.T) {
	patterns := []string{"A B C", "A+ B C?", "(A | B)+ C", "A{2,} (B | C)", "A . B* C", "(A B?){2} C*", "A? B{1,2} C"}
	hold(t, func(r *rand.Rand, a, _, _ []reading) (_ string, want []row) {
		pattern := patterns[r.IntN(len(patterns))]
		duration := 1 + r.IntN(20)
		whole := regexp.MustCompile("^(" + strings.ReplaceAll(pattern, " ", "") + ")$")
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
			MEASURES ID AS last, GetArrayLength(Classifier()) AS length
			PATTERN (%s) DEFINE A AS A.K = 0, B AS B.K = 1, C AS C.K = 2) m`,
			now, stamp, duration, pattern), want
	})
}
