package localtable

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

func TestATableComparesStampsAsGoDoes(t *testing.T) {
	const output = "job/out"
	var items []sink.Item
	var want []string
	for i, contest := range sinktest.Contests(output) {
		stored := sink.Item{Key: strconv.Itoa(i), Stamp: contest.Stored, Data: []byte("stored")}
		incoming := sink.Item{Key: stored.Key, Stamp: contest.Incoming.Stamp(output), Data: []byte("incoming")}
		items = append(items, stored, incoming)
		winner := stored
		if sink.Replaces(incoming.Stamp, stored.Stamp) {
			winner = incoming
		}
		want = append(want, string(winner.Data))
	}

	table := New(filepath.Join(t.TempDir(), "table.db"))
	defer table.Close()
	testenv.Must(t, table.Send(t.Context(), items))
	if got := sinktest.ReadAll(t, table.Sink(sink.Service{})); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
