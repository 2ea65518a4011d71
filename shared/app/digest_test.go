package app_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/runtime/reference"
	"sluice/shared/testkit/apptest"
)

// digestJobs use every key that a stored digest covers.
var digestJobs = map[string]string{
	"plain/query.asaql": "SELECT * INTO o FROM i",
	"plain/job.yaml":    "inputs: {i: {hub: Plain}}\noutputs: {o: {type: discard}}",

	"windows/query.asaql": `
SELECT k, COUNT(*) AS n INTO totals FROM b TIMESTAMP BY t WHERE k <> '<é&>' GROUP BY k, TumblingWindow(second, 10)
SELECT a.k INTO pairs FROM a JOIN b TIMESTAMP BY t ON a.k = b.k AND DATEDIFF(second, a, b) BETWEEN 0 AND 5`,
	"windows/job.yaml": `
inputs:
  a: {hub: first, format: csv, delimiter: "§", compression: gzip, capture: {}}
  b: {hub: second, iotHub: true, consumerGroup: g, partitions: 2}
outputs:
  totals: {type: SQL, mode: upsert, key: k}
  pairs: {type: cosmos}
time: {lateArrival: unlimited, outOfOrder: 3s, onLate: drop}
start: 2027-01-01T00:00:00Z
compatibility: 1.1`,

	"references/query.asaql": `
SELECT udf.twice(i.k) AS k, udf.same(f.k) AS f, b.k AS b, s.k AS s INTO o
FROM i JOIN f ON i.k = f.k JOIN [the blob] b ON i.k = b.k JOIN s ON i.k = s.k`,
	"references/udf/twice.js": "function main(x) { return x < 0 ? 0 : 2 * x }",
	"references/udf/same.js":  "function main(x) { return x }",
	"references/rows.csv":     "k\n1\n",
	"references/job.yaml": `
inputs: {i: {hub: third, format: avro}}
references:
  f: {file: rows.csv}
  the blob: {connection: Lake, container: lookup, path: a&b.txt, format: csv, refresh: 1m}
  s: {query: SELECT k FROM t WHERE k > 0}
outputs: {o: {type: blob, container: lake}}
start: now`,
}

// The digests are stored with a job's state. testdata/digests.txt holds the values that release 0.1.0 gives.
// If one changes, every user's job rebuilds its state, so mend the code and leave that file as it is.
func TestStoredDigestsKeepTheirValues(t *testing.T) {
	var got []string
	for _, j := range apptest.New(t, digestJobs).Jobs() {
		got = append(got, j.Name+" deployment "+j.Deployment())
		for _, s := range j.Program.Statements {
			got = append(got, j.Name+"/"+s.Output+" fingerprint "+j.Fingerprint(s))
		}
		for _, table := range j.Tables {
			if refreshed, ok := table.Source.(*reference.Refreshed); ok {
				got = append(got, j.Name+" reference "+refreshed.Prefix)
			}
		}
	}
	want, err := os.ReadFile("testdata/digests.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(want)), "\n"), got); diff != "" {
		t.Error(diff)
	}
}
