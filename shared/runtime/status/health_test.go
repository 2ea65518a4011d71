package status_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"sluice/shared/runtime/state"
	"sluice/shared/runtime/status"
	"sluice/shared/testkit/stagetest"
)

func repeat(body string, n int) []string { return slices.Repeat([]string{body}, n) }

func TestRejectingALargeShareIsUnhealthyUntilItIsMended(t *testing.T) {
	const good = `{"v":1}`
	for name, c := range map[string]struct {
		out             *stagetest.Sink
		query, bad, why string
	}{
		"a direct output":  {stagetest.Idempotent(), "SELECT v INTO o FROM i", `{"v":"bad"}`, "it holds bad"},
		"a queued output":  {stagetest.Cursor(), "SELECT v INTO o FROM i", `{"v":"bad"}`, "it holds bad"},
		"an expression":    {stagetest.Cursor(), "SELECT 1 / v AS q INTO o FROM i", `{"v":0}`, "zero"},
		"unreadable input": {stagetest.Idempotent(), "SELECT v INTO o FROM i", "hello", "input i"},
	} {
		t.Run(name, func(t *testing.T) {
			c.out.Refuses = "bad"
			r := stagetest.New(t, c.query, c.out)
			p := r.Start("a")
			send := func(bodies ...string) *status.Job {
				r.Skip(time.Hour)
				p.Accept(0, r.Send(0, bodies...))
				r.Must(p.Deliver())
				return r.Start("b").Status()
			}

			if job := send(append(repeat(good, 8), c.bad, c.bad)...); !job.Healthy {
				t.Errorf("with two bad events: %q", job.Problems)
			}
			job := send(repeat(c.bad, 30)...)
			if len(job.Problems) != 1 || !strings.Contains(job.Problems[0], "80% of its latest") {
				t.Fatalf("with mostly bad events: %q", job.Problems)
			}
			if job.Causes[0].Kind != status.Rejecting || !strings.Contains(job.Problems[0], c.why) {
				t.Errorf("the cause is %+v", job.Causes[0])
			}
			if job := send(good); job.Healthy {
				t.Error("one good event passes for a mending")
			}
			if job := send(repeat(good, 5)...); !job.Healthy {
				t.Errorf("after the mending: %q", job.Problems)
			}
		})
	}
}

func TestRefusedRowsCountHoweverFewEventsGiveOne(t *testing.T) {
	out := stagetest.Idempotent()
	out.Refuses = "alarm"
	r := stagetest.New(t, "SELECT v INTO o FROM i WHERE v = 'alarm'", out)
	r.Start("a").Accept(0, r.Send(0, append(repeat(`{"v":"calm"}`, 500), repeat(`{"v":"alarm"}`, 3)...)...))
	wantCauses(t, r.Start("b").Status(), false, status.Cause{Kind: status.Rejecting, Output: "o"})

	for _, letter := range r.Letters() {
		r.Must(r.Start("c").Instance.Letters.MarkReplayed(t.Context(), letter, r.Now()))
	}
	if job := r.Start("d").Status(); !job.Healthy {
		t.Errorf("after a replay: %q", job.Problems)
	}
}

func TestASuccessEndsTheFaultOfAnEarlierProcess(t *testing.T) {
	r := stagetest.New(t, "SELECT v INTO o FROM i", stagetest.Cursor())
	topic := state.NewTopic(state.TopicReference, "prices")
	_ = r.Start("a").Instance.Report(t.Context(), topic, errors.New("no such table"))
	p := r.Start("b")
	wantCauses(t, p.Status(), false, status.Cause{Kind: status.Fault})

	r.Must(p.Instance.Report(t.Context(), topic, nil))
	if job := p.Status(); !job.Healthy {
		t.Errorf("got %q", job.Problems)
	}
}

func TestAnOutputThatHangsIsUnhealthyUntilItAnswers(t *testing.T) {
	for _, out := range []*stagetest.Sink{stagetest.Idempotent(), stagetest.Cursor()} {
		synctest.Test(t, func(t *testing.T) {
			answer := make(chan struct{})
			out.Before = func(context.Context) error {
				<-answer
				return nil
			}
			r := stagetest.New(t, "SELECT v INTO o FROM i", out)
			p := r.Start("a")
			done := make(chan error)
			go func() { done <- errors.Join(p.Ingest.Accept(t.Context(), p.Lane(0), r.Send(0, "{}")), p.Deliver()) }()

			time.Sleep(r.Tuning.HangAfter + time.Second) // on the test's fake clock
			if job := r.Start("b").Status(); job.Healthy || job.Causes[0].Output != "o" {
				t.Errorf("while it hangs: %+v", job.Causes)
			}
			close(answer)
			r.Must(<-done)
			if job := r.Start("b").Status(); !job.Healthy {
				t.Errorf("afterwards: %q", job.Problems)
			}
		})
	}
}
