package plan_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"sluice/shared/query/builtin"
	"sluice/shared/query/engine"
)

// jobNamed returns the options with which testdata/fingerprints.txt was made.
func jobNamed(t *testing.T, name string) engine.Options {
	t.Helper()
	o := engine.Options{References: []string{"r"}, UDFs: map[string]string{
		"f":     "function main(x) { return x }",
		"typed": "function main(x) { return 1 }\n// sluice result type: float\n",
		"total": "function main() { this.init = this.accumulate = this.computeResult = function () { return 1 } }",
	}}
	switch name {
	case "plain":
	case "hub":
		o.SystemColumns = true
	case "iot":
		o.SystemColumns = true
		o.IoTHubs = []string{"s"}
	case "adjust":
		o.Time = engine.TimePolicy{Enabled: true, LateArrival: 5 * time.Second}
	case "drop":
		o.Time = engine.TimePolicy{Enabled: true, LateArrival: 90 * time.Minute, Drop: true}
		o.Time.OutOfOrder = 1500 * time.Millisecond
	case "unlimited":
		o.Time = engine.TimePolicy{Enabled: true, LateArrival: -1}
	case "lone":
		o.Lone = true
	default:
		t.Fatalf("there is no job %q", name)
	}
	return o
}

// fingerprints goes through the engine, because its Fingerprint is the one that is stored.
func fingerprints(t *testing.T, query string, o engine.Options) (all []string) {
	t.Helper()
	program, err := engine.Compile("q", query, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range program.Statements {
		all = append(all, s.Fingerprint)
	}
	return all
}

func readGolden(t *testing.T) string {
	t.Helper()
	golden, err := os.ReadFile("testdata/fingerprints.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(golden)
}

func TestFingerprintsNeverChange(t *testing.T) {
	for line := range strings.Lines(readGolden(t)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		parts := strings.Split(strings.TrimSpace(line), "\t")
		want, job, query := parts[0], parts[1], parts[2]
		got := strings.Join(fingerprints(t, query, jobNamed(t, job)), ",")
		if got != want {
			t.Errorf("%s (%s): got %s, want %s", query, job, got, want)
		}
	}
}

func TestEveryWindowAndStatefulFunctionIsPinned(t *testing.T) {
	var names []string
	for _, w := range builtin.Windows {
		names = append(names, w.Name)
	}
	for _, f := range builtin.All() {
		if f.Stateful != nil {
			names = append(names, f.Name)
		}
	}
	golden := readGolden(t)
	for _, name := range names {
		if !regexp.MustCompile(`\b` + name + `\(`).MatchString(golden) {
			t.Errorf("add a line that calls %s to testdata/fingerprints.txt", name)
		}
	}
}

const baseQuery = `SELECT k, j, SUM(v) AS total, MAX(udf.f(v)) AS top INTO o
	FROM s TIMESTAMP BY t WHERE v > 0 GROUP BY k, j, TumblingWindow(minute, 1)`

func lastFingerprint(t *testing.T, query string, o engine.Options) string {
	t.Helper()
	all := fingerprints(t, query, o)
	return all[len(all)-1]
}

func TestAFingerprintIgnoresSpellingAndTheStatelessTail(t *testing.T) {
	job := jobNamed(t, "plain")
	want := lastFingerprint(t, baseQuery, job)
	for _, same := range []string{
		`select MAX(UDF.F(x.V)) m, sum(V) / 2 half, J, K into other
			from S x timestamp by x.T where V>0 group by Tumbling(s, 60), J, K having m > 1`,
		"SELECT z, y INTO first FROM s " + baseQuery,
		`WITH w AS (SELECT *, 1 AS unused FROM s TIMESTAMP BY t WHERE v > 0)
			SELECT SUM(v) a, MAX(udf.f(v)) b FROM w GROUP BY k, j, TumblingWindow(minute, 1)`,
	} {
		if lastFingerprint(t, same, job) != want {
			t.Errorf("the fingerprint changes for %s", same)
		}
	}
}

func TestAFingerprintCoversWhatDecidesTheState(t *testing.T) {
	job := jobNamed(t, "plain")
	base := lastFingerprint(t, baseQuery, job)
	for old, replacement := range map[string]string{
		"v > 0": "v > 1", "SUM": "AVG", "minute": "hour", "BY t": "BY u", "BY k,": "BY k, i,", "FROM s": "FROM z",
	} {
		if lastFingerprint(t, strings.Replace(baseQuery, old, replacement, 1), job) == base {
			t.Errorf("the fingerprint does not change with %s", replacement)
		}
	}
	if lastFingerprint(t, baseQuery, jobNamed(t, "adjust")) == base {
		t.Error("the fingerprint does not change with the time policy")
	}
	job.UDFs["f"] = "function main(x) { return 1 }"
	if lastFingerprint(t, baseQuery, job) == base {
		t.Error("the fingerprint does not change with a function's source")
	}
}

// Version 0.1.0 knew no KeyedByPartition, so the state that it stored has the fingerprint without it.
func TestAKeyOfPartitionIdRebuildsOnlyStateThatLacksIt(t *testing.T) {
	const (
		window = "TumblingWindow(second, 5)"
		lag    = "LAG(k) OVER (LIMIT DURATION(minute, 5)) AS prior"
	)
	for query, rebuilds := range map[string]bool{
		"SELECT k, COUNT(*) AS n INTO o FROM i GROUP BY k, " + window:                     false,
		"SELECT k, COUNT(*) AS n INTO o FROM i GROUP BY k, PartitionId, " + window:        false,
		"SELECT PartitionId, COUNT(*) AS n INTO o FROM i GROUP BY PartitionId, " + window: false,
		"SELECT PartitionId, " + lag + " INTO o FROM i":                                   false,
		"SELECT *, " + lag + " INTO o FROM i":                                             false,
		"SELECT k, " + lag + " INTO o FROM i":                                             true,
	} {
		options := engine.Options{SystemColumns: true}
		stored := lastFingerprint(t, query, options)
		options.KeyedByPartition = []string{"o"}
		if changed := lastFingerprint(t, query, options) != stored; changed != rebuilds {
			t.Errorf("%s: changed is %t", query, changed)
		}
	}
}
