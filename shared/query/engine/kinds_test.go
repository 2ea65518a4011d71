package engine_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/udf"
	"sluice/shared/query/value"
)

// checkKinds compares rows from after WriteKinds with what the statement claims. It
// returns the columns in which it saw a value.
func checkKinds(t *testing.T, s *engine.Statement, lines []byte) map[string]bool {
	t.Helper()
	seen := map[string]bool{}
	for line := range bytes.Lines(lines) {
		row, err := format.Parse(line)
		if err != nil {
			t.Fatal(err)
		}
		for name, kind := range row.Fields() {
			if kind.IsNull() {
				continue
			}
			seen[name.Text()] = true
			if claimed := s.KindOf(name.Text()); kind.Text() != claimed.String() {
				t.Errorf("%s.%s is said to be %s, and holds a %s", s.Output, name.Text(), claimed, kind.Text())
			}
		}
	}
	return seen
}

func TestNoQueryCaseContradictsItsKinds(t *testing.T) {
	checked := 0
	for _, c := range queryCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 0))
			loaded := loadCase(t, r, c)
			for _, s := range loaded.Statements {
				s.WriteKinds()
				checked += len(checkKinds(t, s, deliver(t, r, s, loaded.tables, loaded.partitions)))
			}
		})
	}
	if checked < 100 {
		t.Errorf("only %d columns have both a known kind and a value", checked)
	}
}

var typedJob = engine.Options{SystemColumns: true, UDFs: map[string]string{
	"plain": "function main() { return 1 }",
	"typed": udf.WithResultType("function main() { return 1 }", "float"),
	"total": udf.WithResultType(
		"function main() { this.init = this.accumulate = this.computeResult = function () { return 1 } }",
		"nvarchar(max)"),
}}

const (
	typedTable = "CREATE TABLE s (i bigint, f float, b bit, d datetime, n nvarchar(max)) "
	overMinute = " OVER (LIMIT DURATION(minute, 1))"
)

// expectKinds checks the kinds that a query claims, which are like "a:bigint b:null". Then it
// runs the query on events in which v has many kinds, and checks that each claim is tested and holds.
func expectKinds(t *testing.T, query, want string) {
	t.Helper()
	r := newRig(t, typedTable+query, typedJob)
	r.WriteKinds()
	r.lane = r.NewLane(0, nil)
	r.merge = r.NewMerge(nil)
	for i, v := range []string{"2", "2.5", `"3"`, `"3.5"`, "true", "null", `"2026-01-01"`, `"x"`, "[1]", `{"a":1}`} {
		body := fmt.Sprintf(`{"i":"4","f":2,"b":1,"d":"2026-01-01","n":7,"v":%s}`, v)
		_ = r.push(value.Time(i+1)*second, body) // not every expression takes every kind
	}
	if err := r.merge.Add(0, 0, r.lane.Flush(nil)); err != nil {
		t.Fatal(err)
	}
	merged := strings.ReplaceAll(r.advance(value.MaxTime), " ", "\n")
	seen := checkKinds(t, r.Statement, append(r.rows.Lines, merged...))

	for claim := range strings.FieldsSeq(want) {
		column, kind, _ := strings.Cut(claim, ":")
		if got := r.KindOf(column).String(); got != kind {
			t.Errorf("%s: %s is %s, want %s", query, column, got, kind)
		}
		if kind != "null" && !seen[column] {
			t.Errorf("%s: %s never has a value", query, column)
		}
	}
}

func TestTheKindsOfExpressions(t *testing.T) {
	for kind, list := range map[string][]string{
		"bigint": {
			"1", "i", "-i", "i / 2", "b + b", "v & 1", "ABS(i)", "POWER(i, 0.5)", "DATEDIFF(day, d, v)", "PartitionId",
			"NULLIF(i, 1)", "COALESCE(NULL, i, 0)", "CASE WHEN v = 2 THEN NULL ELSE i END",
			"ISFIRST(second, 2)", "LAG(i, 1, 0)" + overMinute, "SUM(b)" + overMinute,
			"(LAG(*)" + overMinute + ").i", "(AnomalyDetection_ChangePoint(f, 80, 9)" + overMinute + ").IsAnomaly",
			"GetMetadataPropertyValue(s, 'EventHub.SequenceNumber')",
		},
		"float": {
			"f", "v * 1.0", "i + f", "n + f", "ROUND(f, 0)", "TRY_CAST(v AS float)", "udf.typed()",
			"CASE WHEN v = 2 THEN 1 ELSE f END", "LAST(f)" + overMinute, "AVG(v)" + overMinute,
		},
		"nvarchar(max)": {"n + n", "COALESCE(n, 'a') + 'b'", "CONCAT(v)", "GetMetadataPropertyValue(s, 'EventId')"},
		"datetime":      {"System.Timestamp()", "EventEnqueuedUtcTime", "DATEADD(day, 1, v)", "MAX(d)" + overMinute},
		"bit":           {"(v > 2)", "(v IS NULL)", "b & b", "~b"},
		"record":        {"CreatePoint(1, 2)", "LAG(*)" + overMinute},
		"null": {
			"v", "NULL", "v + 1", "n + 1", "n + v", "-n", "ABS(v)", "v & b", "udf.plain()", "COALESCE(i, f)",
			"CASE WHEN v = 2 THEN i ELSE f END", "LAG(i, 1, 0.5)" + overMinute, "JSON_PARSE(n)",
		},
	} {
		for _, e := range list {
			expectKinds(t, "SELECT "+e+" AS x FROM s", "x:"+kind)
		}
	}
}

func TestTheKindsOfAggregates(t *testing.T) {
	for kind, list := range map[string][]string{
		"bigint": {
			"COUNT(v)", "SUM(i)", "MIN(i)", "MAX(i) + COUNT(*)", "PERCENTILE_DISC(0.5) OVER (ORDER BY i)",
			"(TopOne() OVER (ORDER BY f)).i",
		},
		"float":         {"SUM(f)", "AVG(i)", "VARP(i)", "PERCENTILE_CONT(0.5) OVER (ORDER BY i)"},
		"nvarchar(max)": {"MAX(n)", "TopOne(n) OVER (ORDER BY f)", "uda.total(v)", "System.Window().Id"},
		"datetime":      {"MIN(EventEnqueuedUtcTime)", "d"},
		"array":         {"Collect(v)", "CollectTop(1) OVER (ORDER BY f)"},
		// The last two read their text as a number, because the query does not state that it is text.
		"null": {"SUM(v)", "SUM(n)", "MAX(v)", "MAX(COALESCE(n, 'a'))", "PERCENTILE_DISC(0.5) OVER (ORDER BY n)"},
	} {
		for _, e := range list {
			expectKinds(t, "SELECT "+e+" AS x FROM s GROUP BY d, Windows(Window('w', Tumbling(second, 1)))", "x:"+kind)
		}
	}
}

func TestKindsPassThroughOperators(t *testing.T) {
	for _, c := range [][2]string{
		{"SELECT * FROM s", "i:bigint d:datetime PartitionId:bigint EventProcessedUtcTime:datetime v:null"},
		{"WITH w (x) AS (SELECT i + 1 FROM s) SELECT DISTINCT SUM(x) AS y FROM w GROUP BY Sliding(s, 2)", "y:bigint"},
		{"SELECT i, f, d FROM s UNION SELECT NULL AS d, 1 AS f, 2 AS i FROM s", "i:bigint f:null d:datetime"},
		{"SELECT a.i, c.d FROM s a LEFT JOIN s c ON DATEDIFF(s, a, c) = 1", "i:bigint d:datetime"},
		{"SELECT e.* FROM s CROSS APPLY GetArrayElements(v) e", "ArrayIndex:bigint ArrayValue:null"},
		{"SELECT e.* FROM s CROSS APPLY GetRecordProperties(v) e", "PropertyName:nvarchar(max)"},
		{
			`SELECT * FROM s MATCH_RECOGNIZE (LIMIT DURATION(s, 9)
				MEASURES Max(A.f) AS x, First(A.n) AS y, Min(A.v) AS z, Classifier() AS c PATTERN (A A)) m`,
			"x:float y:nvarchar(max) z:null c:array",
		},
		// The columns of the rest come through a * whose names are not known in advance.
		{"SELECT * FROM s UNION SELECT *, 'a' AS f FROM s", "i:bigint EventEnqueuedUtcTime:datetime f:null v:null"},
		{"SELECT * FROM s UNION SELECT 1 AS other FROM s", "i:bigint other:null"},
		{
			"WITH w AS (SELECT TopOne() OVER (ORDER BY i) AS t FROM s GROUP BY Sliding(s, 2)) SELECT t.*, 1 f FROM w",
			"d:datetime f:bigint",
		},
	} {
		expectKinds(t, c[0], c[1])
	}
}

// Level 1.0 writes text that spells a date as a datetime.
func TestTextHasNoOneKindAtLevelOne(t *testing.T) {
	s := compile(t, "SELECT UPPER(a), LEN(a) FROM s", engine.Options{Compatibility: "1.0"}).Statements[0]
	if s.Columns[0].Kind != value.Null || s.Columns[1].Kind != value.Bigint {
		t.Errorf("got %v", s.Columns)
	}
}
