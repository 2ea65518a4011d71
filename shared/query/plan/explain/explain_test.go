package explain_test

import (
	"strings"
	"testing"

	"sluice/shared/query/diag"
	"sluice/shared/query/plan"
	"sluice/shared/query/plan/explain"
	"sluice/shared/query/syntax"
)

func TestEachOperatorHasALine(t *testing.T) {
	script, errs := syntax.Parse(&diag.Source{Text: `
		WITH w AS (
			SELECT s.k, LAG(s.v) OVER (LIMIT DURATION(s, 1)) + 1 AS v
			FROM s TIMESTAMP BY t LEFT JOIN r ON s.k = r.k CROSS APPLY GetArrayElements(s.list) e WHERE s.v > 0)
		SELECT SUM(v) INTO o FROM w
		GROUP BY k, Windows(Hopping(s, 10, 5, 1), Session(s, 1, 60) OVER (PARTITION BY k), System.Timestamp())`})
	planned, more := plan.Build(script, plan.Options{References: []string{"r"}})
	if err := append(errs, more...).Err(); err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, n := range planned.Statements[0].Nodes {
		lines = append(lines, explain.Operator(n.Op))
	}
	const want = `read s for k, list, t, v timestamp by t
analytic LAG(s.v) OVER (LIMIT DURATION(s, 1))
load r for k
left join reference data, looking up r.k for s.k = r.k
cross apply the elements of s.list
filter s.v > 0
compute LAG(s.v) OVER (LIMIT DURATION(s, 1)) + 1
step w
window hopping 10s every 5s offset 1s and session 1m0s timeout 1s for each k and snapshot by k for SUM(v)
write o`
	if got := strings.Join(lines, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
