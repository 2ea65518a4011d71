package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/query/diag"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

func compile(t testing.TB, query string, o engine.Options) *engine.Program {
	t.Helper()
	program, err := engine.Compile("q", query, o)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestMistakes(t *testing.T) {
	const window = " GROUP BY TumblingWindow(second, 1)"
	for query, want := range map[string]string{
		"":                           "no SELECT",
		"SELECT a FORM s":            "q:1:15: expected FROM, found s\n  SELECT a FORM s\n                ^\n  hint: is FORM a slip for FROM?",
		"SELECT a, FROM s":           "remove the comma",
		"SELECT a FROM s WHERE a==1": "single =",
		"SELECT 'a FROM s":           "never closed",
		"SELECT ‘a’ FROM s":          "is not a quote here",
		"SELECT a[0] FROM s":         "GetArrayElement",
		"SELECT 0x1F FROM s":         "is not a number",

		"SELECT TOP 5 a FROM s":                              "SELECT TOP is not supported",
		"SELECT a FROM s ORDER BY a":                         "ORDER BY on a statement is not supported",
		"SELECT a FROM s FULL OUTER JOIN r ON 1 = 1":         "FULL OUTER JOIN is not supported",
		"SELECT a FROM s WHERE EXISTS (SELECT 1 FROM r)":     "EXISTS is not supported",
		"SELECT a FROM s WHERE a IN (SELECT b FROM r)":       "a subquery in an expression is not supported",
		"SELECT a FROM s EXCEPT SELECT a FROM t":             "EXCEPT is not supported",
		"SELECT DISTINCT a FROM s":                           "SELECT DISTINCT needs a window",
		"SELECT SUM(DISTINCT a) FROM s" + window:             "only COUNT takes DISTINCT",
		"SELECT SUM(a) OVER (ORDER BY t ROWS 5) FROM s":      "ROWS in OVER is not supported",
		"SELECT ISNULL(a, 0) FROM s":                         "use COALESCE",
		"SELECT UPER(a) FROM s":                              "did you mean UPPER?",
		"SELECT LEFT(a) FROM s":                              "LEFT cannot take 1 argument",
		"SELECT x.ABS(a) FROM s":                             "unknown function x.ABS",
		"SELECT udf.prase(a) FROM s":                         "did you mean parse?",
		"SELECT CAST(a AS int) FROM s":                       "use bigint",
		"SELECT DATEPART(fortnight, t) FROM s":               "unknown date part",
		"SELECT a, b AS A FROM s":                            "two columns are named A",
		"SELECT a INTO o FROM s SELECT a INTO O FROM s":      "two statements write to the output O",
		"SELECT a FROM s UNION SELECT a, b FROM s":           "has 2 columns",
		"WITH w AS (SELECT temp FROM s) SELECT tmep FROM w":  "did you mean temp?",
		"WITH w AS (SELECT a INTO o FROM s) SELECT a FROM w": "INTO is not allowed inside a step",
		"WITH w AS (SELECT NOPE(a) FROM s) SELECT a FROM s":  "unknown function NOPE",

		"SELECT COUNT(*) FROM s":                                              "COUNT needs a window",
		"SELECT COUNT(*) FROM s GROUP BY a":                                   "GROUP BY needs a window",
		"SELECT a, COUNT(*) FROM s" + window:                                  "q:1:8: a is neither in GROUP BY nor inside an aggregate",
		"SELECT * FROM s" + window:                                            "* is neither in GROUP BY",
		"SELECT 1 FROM s WHERE SUM(a) > 1" + window:                           "filter groups with HAVING",
		"SELECT MAX(SUM(a)) FROM s" + window:                                  "cannot stand in another aggregate",
		"SELECT 1 FROM s GROUP BY TumblingWindow(day, 8)":                     "at most 7 days",
		"SELECT 1 FROM s GROUP BY TumblingWindow(m, 1)":                       "m is not a unit of time",
		"SELECT 1 FROM s GROUP BY HoppingWindow(second, 5, 0)":                "above 0",
		"SELECT 1 FROM s" + window + ", SlidingWindow(second, 1)":             "takes one window",
		"SELECT LAG(a) FROM s":                                                "needs OVER (LIMIT DURATION",
		"SELECT AVG(a) OVER (LIMIT DURATION(s, 1)) FROM s" + window:           "cannot stand beside GROUP BY",
		"SELECT 1 FROM s JOIN t ON s.a = t.a":                                 "if t is reference data",
		"SELECT 1 FROM s JOIN t ON DATEDIFF(s, s, t) < 5":                     "a lower and an upper bound",
		"SELECT 1 FROM s JOIN s ON DATEDIFF(s, s, s) = 0":                     "two sources are named s",
		"SELECT 1 FROM r":                                                     "can only be joined to a stream",
		"SELECT 1 FROM s TIMESTAMP BY System.Timestamp()":                     "which it defines",
		"SELECT 1 FROM s TIMESTAMP BY a UNION SELECT 1 FROM s TIMESTAMP BY b": "has another TIMESTAMP BY at q:1:30",

		"SELECT " + strings.Repeat("(", 9999) + "1":                                                            "nests deeper",
		"SELECT 1" + strings.Repeat("+1", 9999):                                                                "nests deeper",
		strings.Repeat(" ", 1<<20):                                                                             "longer than 512 KB",
		doubling("SELECT a FROM %s UNION SELECT a FROM %[1]s"):                                                 "too large",
		"SELECT " + strings.Repeat("NULLIF(", 60) + "a" + strings.Repeat(",1)", 60) + " FROM s":                "too large",
		"SELECT * FROM s MATCH_RECOGNIZE (LIMIT DURATION(s, 1) MEASURES 1 a PATTERN (((A{999}){999}){999})) m": "the pattern is longer",
	} {
		_, err := engine.Compile("q", query, engine.Options{References: []string{"r"}, UDFs: map[string]string{"parse": "function main(x) {}"}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", query, err, want)
		}
	}
}

// doubling returns a short query whose steps each read the one before.
func doubling(step string) string {
	query := "WITH w0 AS (SELECT a FROM s)"
	for i := range 60 {
		query += fmt.Sprintf(", w%d AS (%s)", i+1, fmt.Sprintf(step, fmt.Sprint("w", i)))
	}
	return query + " SELECT a FROM w60"
}

func TestOneRunReportsEveryMistake(t *testing.T) {
	_, err := engine.Compile("q", `WITH broken AS (SELECT a FROM),
		fine AS (SELECT UPER(a) AS a FROM broken)
		SELECT b INTO one FROM fine
		SELECT FROM fine
		SELECT CAST(a AS int) INTO two FROM fine`, engine.Options{})
	var lines []int
	list, _ := errors.AsType[diag.List](err)
	for _, mistake := range list {
		line, _ := mistake.Pos.LineColumn()
		lines = append(lines, line)
	}
	if fmt.Sprint(lines) != "[1 2 3 4 5]" {
		t.Errorf("got mistakes on the lines %v:\n%v", lines, err)
	}
}

func TestALoneFile(t *testing.T) {
	program := compile(t, "SELECT udf.f(a.x) FROM a JOIN b ON DATEDIFF(s, a, b) = 0 JOIN r ON r.id = a.id", engine.Options{Lone: true})
	if len(program.Inputs) != 2 || len(program.References) != 1 || len(program.Warnings) != 1 {
		t.Errorf("got %d inputs, %d references and the warnings %v", len(program.Inputs), len(program.References), program.Warnings)
	}
}

func TestFingerprint(t *testing.T) {
	const base = "SELECT k, j, SUM(v) AS total, MAX(udf.f(v)) AS top INTO o FROM s TIMESTAMP BY t WHERE v > 0 GROUP BY k, j, TumblingWindow(minute, 1)"
	script := map[string]string{"f": "function main(x) { return x }"}
	fingerprint := func(query string, o engine.Options) string {
		statements := compile(t, query, o).Statements
		return statements[len(statements)-1].Fingerprint
	}
	want := fingerprint(base, engine.Options{UDFs: script})
	for _, same := range []string{
		"select MAX(UDF.F(x.V)) m, sum(V) / 2 half, J, K into other from S x timestamp by x.T where V>0 group by Tumbling(s, 60), J, K having m > 1",
		"SELECT z, y INTO first FROM s " + base,
		"WITH w AS (SELECT *, 1 AS unused FROM s TIMESTAMP BY t WHERE v > 0) SELECT SUM(v) a, MAX(udf.f(v)) b FROM w GROUP BY k, j, TumblingWindow(minute, 1)",
	} {
		if fingerprint(same, engine.Options{UDFs: script}) != want {
			t.Errorf("the fingerprint changes for %s", same)
		}
	}
	for old, replacement := range map[string]string{"v > 0": "v > 1", "SUM": "AVG", "minute": "hour", "BY t": "BY u", "BY k,": "BY k, i,", "FROM s": "FROM z"} {
		if fingerprint(strings.Replace(base, old, replacement, 1), engine.Options{UDFs: script}) == want {
			t.Errorf("the fingerprint does not change with %s", replacement)
		}
	}
	for _, o := range []engine.Options{{UDFs: script, Time: engine.TimePolicy{Enabled: true}}, {UDFs: map[string]string{"f": "function main(x) { return 1 }"}}} {
		if fingerprint(base, o) == want {
			t.Errorf("the fingerprint does not change with %+v", o)
		}
	}
}

type discard struct{}

func (discard) Row(value.Time, []byte)             {}
func (discard) SetAside(value.Time, []byte, error) {}

// FuzzCompile also runs whatever compiles, on a few events of many kinds.
func FuzzCompile(f *testing.F) {
	for _, c := range queryCases(f) {
		f.Add(c.Config.Query)
		for statement := range strings.SplitSeq(c.Config.Query, "\nSELECT") {
			f.Add("SELECT" + statement)
		}
	}
	body := []byte(`{"t":"2026-01-01T00:00:01Z","k":1,"v":2.5,"id":"a","list":[1,{"n":null}]} {"t":"2026-01-01T00:00:02Z","k":{},"v":"x"} {}`)
	f.Fuzz(func(t *testing.T, query string) {
		program, err := engine.Compile("q", query, engine.Options{Lone: true, SystemColumns: len(query)%2 == 0, Time: engine.TimePolicy{Enabled: len(query)%3 == 0}})
		if err != nil {
			if err.Error() == "" {
				t.Error("an error has no text")
			}
			return
		}
		events := func(source *engine.Input) [][]value.Value {
			all, _ := format.NewDecoder(source.Shape, format.Options{}).Decode(body)
			return all
		}
		var tables []*engine.Table
		for _, reference := range program.References {
			table, err := reference.NewTable(events(&reference.Input))
			tables = append(tables, table)
			if err != nil {
				return
			}
		}
		start, _ := value.ParseTime("2026-01-01T00:00:02Z")
		for _, s := range program.Statements {
			s.Operators()
			lookUp := func(i int, _ value.Time) *engine.Table { return tables[i] }
			merge := s.NewMerge(lookUp)
			for _, input := range s.Inputs {
				lane := s.NewLane(input, lookUp)
				for _, slots := range events(program.Inputs[input]) {
					_ = lane.Push(slots, &engine.Event{Arrival: start}, new(engine.Rows)) // it may fail, but not panic
				}
				if err := merge.Add(input, 0, lane.Flush(nil)); err != nil {
					t.Fatal(err)
				}
			}
			for range 20 { // a window can have any number of hops
				merge.Advance(merge.Due()+1, discard{})
			}
			restored(t, s, lookUp, merge)
		}
	})
}
