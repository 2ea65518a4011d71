package app_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/testkit/apptest"
	"sluice/shared/workbench/examine"
	"sluice/shared/workbench/sender"
)

func TestAnOutputThatCanTakeNoRowFailsTheCheck(t *testing.T) {
	for output, want := range map[string]string{
		"{type: cosmos, partitionKey: v}":                       "",
		"{type: cosmos, partitionKey: other}":                   "does not select other",
		"{type: eventhub, hub: out, partitionKey: other}":       "does not select other",
		"{type: servicebus, queue: q, propertyColumns: other}":  "does not select other",
		"{type: table, table: things, partitionKey: other}":     "does not select other",
		"{type: blob, container: out, path: '{other}'}":         "does not select other",
		"{type: sql, mode: upsert, key: other}":                 "does not select other",
		"{type: sql, columns: {v: int, other: 'int not null'}}": "does not select other",
		"{type: sql, columns: {other: int}}":                    "has no column v",
	} {
		r := apptest.New(t, files("SELECT v INTO o FROM i", "inputs: {i: {hub: h}}\noutputs:\n  o: "+output))
		_, err := examine.Job(t.Context(), r.Jobs()[0].Compiled)
		if want == "" {
			r.Must(err)
		} else if said := fmt.Sprint(err); !strings.Contains(said, want) || !strings.Contains(said, "job.yaml:3:3") {
			t.Errorf("%s gives %v, want %q", output, err, want)
		}
	}
}

func TestAChainedHubHasItsReadersPartitions(t *testing.T) {
	r := apptest.New(t, map[string]string{
		"a/query.asaql": "SELECT v INTO o FROM i",
		"a/job.yaml":    "inputs: {i: {hub: first}}\noutputs: {o: {type: eventhub, hub: second}}",
		"b/query.asaql": "SELECT v INTO o FROM i",
		"b/job.yaml":    "inputs: {i: {hub: second, partitions: 7}}\noutputs: {o: {type: discard}}",
	})
	h, _, err := r.Hub("second")
	r.Must(err)
	if ids, err := h.Partitions(t.Context()); len(ids) != 7 {
		t.Errorf("partitions %v, %v", ids, err)
	}
}

func TestAPackedDeadLetterIsShownAsText(t *testing.T) {
	r := apptest.New(t, files("SELECT CAST(v AS bigint) AS v INTO o FROM i", oneInput+"outputs: {o: {type: sql}}"))
	packed, err := sender.Compress([]byte(`{"v":"x"}`), format.Gzip)
	r.Must(err)
	r.Send("h", string(packed), string(packed[:12]))
	r.Deliver()
	var got []string
	for _, letter := range r.Letters("j") {
		got = append(got, r.Named("j").LetterText(letter))
	}
	if want := []string{`{"v":"x"}`, "(12 bytes that are not text)"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
