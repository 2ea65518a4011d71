package app_test

import (
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/apptest"
)

func TestALakeHasTheQuerysTypesThroughAStar(t *testing.T) {
	const query = `
		WITH typed AS (SELECT *, CAST(v AS bigint) AS n, CAST(t AS datetime) AS at FROM i)
		SELECT * INTO o FROM typed`
	const yaml = "inputs: {i: {hub: h}}\noutputs: {o: {type: blob, container: lake, format: parquet}}"
	r := apptest.New(t, files(query, yaml))
	r.Send("h", `{"v":20,"t":"2026-01-02T03:04:05.1234567Z"}`)
	r.Deliver()
	r.Skip(time.Hour)
	r.Fire()
	rows := strings.Join(r.Rows("j", "o"), "\n")
	// A double has a point, a long has none, and only a timestamp is rounded to a microsecond.
	for _, want := range []string{"'v':20.0,", "'n':20,", "'at':'2026-01-02T03:04:05.1234570Z'"} {
		if !strings.Contains(rows, want) {
			t.Errorf("%s lacks %s", rows, want)
		}
	}
}
