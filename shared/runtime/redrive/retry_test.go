package redrive_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/stagetest"
)

var errDown = errors.New("down")

// refusesThenFails makes a dead letter of the row "bad", and then fails the write.
func refusesThenFails(out *stagetest.Sink) {
	out.Refuses = "bad"
	out.After = func() error { return errDown }
}

func mend(out *stagetest.Sink) {
	out.Refuses = ""
	out.After = nil
}

func TestADirectRowLandsOnceIfItsTableIsMendedBeforeTheRetry(t *testing.T) {
	for _, owner := range []string{"the same", "one that ran before", "one that had the partition before"} {
		t.Run(owner, func(t *testing.T) {
			out := stagetest.Idempotent()
			r := stagetest.New(t, "SELECT v INTO o FROM i WHERE v <> 'none'", out)
			first, second := r.Start("a"), r.Start("b")
			r.Skip(time.Hour)
			switch owner {
			case "the same":
				second = first
				fallthrough
			case "one that had the partition before":
				second.Accept(0, r.Send(0, `{"v":"good"}`))
			}

			r.Skip(10 * time.Second)
			refusesThenFails(out)
			events := r.Send(0, `{"v":"bad"}`)
			if err := first.Ingest.Accept(t.Context(), first.Lane(0), events); !errors.Is(err, errDown) {
				t.Fatalf("got %v", err)
			}
			mend(out)
			r.Skip(time.Minute)
			second.Accept(0, events)

			// The sink would drop the replayed row by its origin, and a SQL table would not.
			if slices.Contains(out.Rows(), `{"v":"bad"}`) {
				t.Error("the row has landed, and is a dead letter too")
			}
			if result := replay(t, second); result.Replayed != 1 || !slices.Contains(out.Rows(), `{"v":"bad"}`) {
				t.Errorf("got %+v and %q", result, out.Rows())
			}
		})
	}
}

func TestAQueuedRowLandsOnceIfItsTableIsMendedBeforeTheRetry(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		out := stagetest.Cursor()
		refusesThenFails(out)
		r := stagetest.New(t, "SELECT v INTO o FROM i", out)
		r.Tuning.Claim = time.Second
		p := r.Start("a")
		p.Accept(0, r.Send(0, `{"v":"good"}`, `{"v":"bad"}`))
		if err := p.Deliver(); !errors.Is(err, errDown) {
			t.Fatalf("got %v", err)
		}

		mend(out)
		r.Skip(r.Tuning.RetryAfter)
		if restarts {
			p = r.Start("b")
			p.Heads()
		}
		r.Must(p.Deliver())
		replay(t, p)
		out.Want(t, `{"v":"good"}`, `{"v":"bad"}`)
	}
}

func TestEditingAWindowedQueryLeavesOneLetterForAnEvent(t *testing.T) {
	const query = "SELECT SUM(%s) AS s INTO o FROM i GROUP BY TumblingWindow(hour, 1)"
	out := stagetest.Cursor()
	r := stagetest.New(t, fmt.Sprintf(query, "10 / v"), out)
	r.Skip(time.Second)
	r.Start("a").Accept(0, r.Send(0, `{"v":0}`))

	for _, edit := range []string{"20 / v", "30 / v"} {
		r.Deploy(fmt.Sprintf(query, edit), out)
		r.Start(edit).Accept(0, r.Send(0, `{"v":1}`))
		if letters := r.Letters(); len(letters) != 1 || !strings.Contains(letters[0].Reason, edit) {
			t.Fatalf("after the edit to %s: %+v", edit, letters)
		}
	}
}

func TestAReplayedRowLandsOnceIfItsTableIsMendedBeforeTheRetry(t *testing.T) {
	out := stagetest.Cursor()
	out.Refuses = "bad"
	r := stagetest.New(t, "SELECT v INTO o FROM i", out)
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"v":"bad"}`))
	r.Must(p.Deliver())

	r.Skip(time.Minute)
	refusesThenFails(out)
	_, err := newRedriver(p).Run(t.Context(), nil)
	r.Must(err)
	if err := p.Deliver(); !errors.Is(err, errDown) {
		t.Fatalf("got %v", err)
	}

	mend(out)
	r.Skip(time.Minute)
	r.Must(p.Deliver())
	replay(t, p)
	out.Want(t, `{"v":"bad"}`)
}
