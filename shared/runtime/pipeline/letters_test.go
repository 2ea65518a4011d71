package pipeline_test

import (
	"testing"
	"testing/synctest"
	"time"

	"sluice/shared/testkit/stagetest"
)

func TestReplayedLettersCostTheStatusNothingAndTheTickPrunesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := stagetest.Idempotent()
		table.Refuses = "bad"
		r := stagetest.New(t, "SELECT v INTO a FROM i", table)
		failing := &failingStore{Store: r.Store}
		r.Store = failing
		p := start(t, r)
		send(r, p, 0, `{"v":"bad"}`)
		table.Refuses = "worse"
		send(r, p, 0, `{"v":"worse"}`)
		r.Must(p.Settle(t.Context()))
		r.Skip(time.Second)
		_, err := p.Replay(t.Context(), nil)
		r.Must(err)
		r.Must(p.Tick(t.Context()))

		failing.text = "/replayed/"
		r.Skip(time.Hour)
		r.Must(p.Tick(t.Context()))
		status, err := p.Status(t.Context())
		r.Must(err)
		if status.DeadLetters != 1 {
			t.Errorf("the status counts %d dead letters", status.DeadLetters)
		}

		failing.text = ""
		r.Skip(48 * time.Hour)
		r.Hub.Expire(r.Now())
		r.Must(p.Tick(t.Context()))
		if names, err := r.Store.List(t.Context(), "jobs/j/replayed/"); err != nil || len(names) > 0 {
			t.Errorf("got %q, %v", names, err)
		}
	})
}
