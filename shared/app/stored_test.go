package app_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/apptest"
	"sluice/shared/workbench/replay"
)

var store = flag.String("store", "", "write a sample of the stored formats to this folder")

// storedJob leaves something of every stored format behind. Never change it:
// add another beside it.
var storedJob = map[string]string{
	"j/query.asaql": `
		SELECT k, COUNT(DISTINCT v) AS n, AVG(v) AS a, MAX(v) AS m INTO hopping FROM i ` +
		`GROUP BY k, HoppingWindow(hour, 2, 1)
		SELECT k, SUM(v) AS s INTO sliding FROM i GROUP BY k, SlidingWindow(hour, 1)
		SELECT k, Collect(v) AS vs INTO sessions FROM i GROUP BY k, SessionWindow(hour, 1, 5)
		SELECT a.v, b.v AS w INTO pairs FROM i a LEFT JOIN i b ` +
		`ON a.k = b.k AND DATEDIFF(second, a, b) BETWEEN 1 AND 3600
		SELECT v, LAG(v) OVER (PARTITION BY k LIMIT DURATION(hour, 1)) AS p INTO lags FROM i
		SELECT * INTO rises FROM i MATCH_RECOGNIZE (LIMIT DURATION(hour, 1) ` +
		`MEASURES First(L.v) AS low, Last(H.v) AS high
			AFTER MATCH SKIP TO NEXT ROW PATTERN (L+ H) DEFINE L AS L.v < 5, H AS H.v >= 5) AS m
		SELECT i.k, i.v, r.name INTO docs FROM i JOIN r ON i.k = r.k
		SELECT v INTO lake FROM i`,
	"j/job.yaml": `
inputs: {i: {hub: h, partitions: 1}}
references: {r: {container: ref, path: r.json, refresh: 24h}}
outputs:
  hopping: {type: sql}
  sliding: {type: sql}
  sessions: {type: sql}
  pairs: {type: sql}
  lags: {type: sql}
  rises: {type: sql}
  docs: {type: cosmos, partitionKey: k}
  lake: {type: blob, container: lake, window: 2h}`,
}

var storedEvents = []string{
	`{"k":"a","v":1}`, `{"k":"b","v":2}`, "hello", `{"k":"a","v":3}`, `{"k":"b","v":4}`,
	`{"k":"a","v":5}`, `{"k":"b","v":6}`,
}

// stopsAt is how many of the events the sample has taken.
const stopsAt = 5

func takeStored(t *testing.T, r *apptest.Rig, from, to int) {
	t.Helper()
	for i := from; i < to; i++ {
		config := r.Named("j").Variant()
		if i == 3 {
			config.Tuning.SnapshotMin = 1 // so that there is a snapshot, with segments after it
		}
		event := eventAt(int64(i), noon.Add(time.Duration(i)*time.Minute), storedEvents[i])
		batch := &stream.Batch{Partition: "0", Events: []stream.Event{event}}
		r.Must(pipeline.New(config).Process(t.Context(), 0, batch))
	}
}

// takeInShards gives a sample its next event in a process with no room for its state.
func takeInShards(t *testing.T, r *apptest.Rig) {
	t.Helper()
	config := r.Named("j").Variant()
	config.Tuning.StateBytes = 300
	event := eventAt(stopsAt, noon.Add(stopsAt*time.Minute), storedEvents[stopsAt])
	p := pipeline.New(config)
	r.Must(p.Process(t.Context(), 0, &stream.Batch{Partition: "0", Events: []stream.Event{event}}))
	status, err := p.Status(t.Context())
	r.Must(err)
	if len(status.Shards) < 12 {
		t.Errorf("the state is not split: %+v", status.Shards)
	}
}

func beginStored(t *testing.T) *apptest.Rig {
	t.Helper()
	r := apptest.New(t, storedJob)
	apptest.WriteFiles(t, r.DataDir, map[string]string{"blob/ref/r.json": `{"k":"a","name":"first"}`})
	takeStored(t, r, 0, stopsAt)
	return r
}

// byValue spells whole numbers alike, since a sample's outputs can hold a sum as 4 where this release writes 4.0.
func byValue(rows []string) []string {
	respell := strings.NewReplacer(".0,", ",", ".0}", "}")
	for i, row := range rows {
		rows[i] = respell.Replace(row)
	}
	slices.Sort(rows)
	return rows
}

func TestStoredSamplesOpenWhole(t *testing.T) {
	if *store != "" {
		r := beginStored(t)
		_, err := replay.Run(t.Context(), r.Named("j"), replay.Options{Outputs: map[string]string{"lags": "again"}})
		r.Must(err)
		faults := pipeline.Faults(r.Named("j").Store, "j")
		r.Must(faults.Report(t.Context(), "topic", errors.New("a fault"), noon))
		r.Must(r.Close())
		r.Must(os.CopyFS(*store, os.DirFS(r.DataDir)))
	}
	unbroken := beginStored(t)
	takeStored(t, unbroken, stopsAt, len(storedEvents))
	unbroken.Fire()

	samples, _ := filepath.Glob("testdata/v*")
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	for i, sample := range slices.Concat(samples, samples) {
		r := apptest.New(t, storedJob)
		r.Must(os.CopyFS(r.DataDir, os.DirFS(sample)))
		// The period's version is in the store, so a changed blob must not be read.
		apptest.WriteFiles(t, r.DataDir, map[string]string{"blob/ref/r.json": `{"k":"a","name":"changed"}`})
		if splitsAtOnce := i >= len(samples); splitsAtOnce {
			takeInShards(t, r)
		}
		takeStored(t, r, stopsAt-2, len(storedEvents))
		r.Fire()
		for _, output := range r.Named("j").Outputs.Names() {
			if len(unbroken.Rows("j", output)) == 0 {
				t.Errorf("%s has no row to compare", output)
			}
			got, want := byValue(r.Rows("j", output)), byValue(unbroken.Rows("j", output))
			if !slices.Equal(got, want) {
				t.Errorf("%s: %s holds %v, want %v", sample, output, got, want)
			}
		}
		again := replay.Options{Outputs: map[string]string{"lags": "again"}}
		result, err := replay.Run(t.Context(), r.Named("j"), again)
		faults, failed := pipeline.Faults(r.Named("j").Store, "j").Current(t.Context(), noon)
		r.Must(errors.Join(err, failed))
		got := fmt.Sprint(len(faults), " ", string(r.Letters("j")[0].Body()), " ", result.Events)
		if got != "1 hello 0" || !result.Resumed {
			t.Errorf("%s: its fault, letter and replay give %s", sample, got)
		}
	}
}
