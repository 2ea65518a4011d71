package app_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/apptest"
)

func TestADatetimeOfNoKnownKindReachesALakeAsATimestamp(t *testing.T) {
	const columns = "SELECT CASE WHEN v > 0 THEN CAST(t AS datetime) ELSE t END AS at, t "
	for name, query := range map[string]string{
		"from a lane":    columns + "INTO lake FROM hub",
		"from the merge": columns + "INTO lake FROM hub GROUP BY v, t, TumblingWindow(second, 1)",
	} {
		t.Run(name, func(t *testing.T) {
			r := apptest.New(t, map[string]string{
				"j/query.asaql": query,
				"j/job.yaml": "inputs: {hub: {hub: h}}\n" +
					"outputs: {lake: {type: blob, container: lake, path: t, format: delta}}\n",
			})
			r.Send("h", `{"v":1,"t":"2026-01-02T03:04:05.0000000Z"}`)
			r.Deliver()
			for range 2 { // the window closes, and then the file
				r.Skip(time.Hour)
				r.Fire()
			}

			commit, err := os.ReadFile(filepath.Join(r.DataDir, "blob/lake/t/_delta_log/00000000000000000000.json"))
			r.Must(err)
			schema := strings.ReplaceAll(string(commit), `\"`, "")
			for _, want := range []string{"name:at,type:timestamp", "name:t,type:string"} {
				if !strings.Contains(schema, want) {
					t.Errorf("no %s in %s", want, schema)
				}
			}
		})
	}
}
