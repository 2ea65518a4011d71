package redrive_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/stagetest"
)

const day = 24 * time.Hour

// A mended job has had the rows of one large event refused, and its output takes them now.
type mended struct {
	*stagetest.Rig
	out *stagetest.Sink
}

func newMended(t *testing.T, out *stagetest.Sink) mended {
	out.Refuses = "bad"
	r := stagetest.New(t, expanding, out)
	p := r.Start("a")
	p.Accept(0, r.Send(0, largeEvent()))
	r.Must(p.Deliver())
	r.Skip(time.Minute)
	out.Refuses = ""
	return mended{r, out}
}

// wantAfterPruning gives a new process enough ticks, and counts the replayed letters and stored events that stay.
func (m mended) wantAfterPruning(letters, events int) {
	m.T.Helper()
	p := m.Start("pruner")
	p.Heads()
	redriver := newRedriver(p)
	for range 3 {
		m.Must(redriver.Prune(m.T.Context()))
	}
	gotLetters, gotEvents := len(storedNames(m.Rig, "replayed/")), len(storedNames(m.Rig, "events/"))
	if gotLetters != letters || gotEvents != events {
		m.T.Fatalf("%d letters and %d events stay, want %d and %d", gotLetters, gotEvents, letters, events)
	}
}

func TestAReplayedLetterStaysWhileItsEventIsInTheHub(t *testing.T) {
	m := newMended(t, stagetest.Idempotent())
	replay(t, m.Start("b"))
	m.Skip(30 * day)
	m.wantAfterPruning(manyRows, 1)

	m.Hub.Expire(m.Now())
	m.wantAfterPruning(0, 0)
	if result := replay(t, m.Start("c")); result.Replayed != 0 || len(m.out.Rows()) != manyRows {
		t.Errorf("got %+v and %d rows", result, len(m.out.Rows()))
	}
}

func TestAReplayedLetterStaysForADay(t *testing.T) {
	m := newMended(t, stagetest.Idempotent())
	m.Skip(30 * day)
	m.Hub.Expire(m.Now())
	replay(t, m.Start("b"))
	m.Skip(day - time.Minute)
	m.wantAfterPruning(manyRows, 1)
	m.Skip(time.Hour)
	m.wantAfterPruning(0, 0)
}

func TestAnEventStaysWhileOneOfItsLettersWaits(t *testing.T) {
	m := newMended(t, stagetest.Idempotent())
	m.out.Refuses = `"bad7"`
	replay(t, m.Start("b"))
	m.Skip(30 * day)
	m.Hub.Expire(m.Now())
	m.wantAfterPruning(0, 1)
	if letters := m.Letters(); len(letters) != 1 || *letters[0].Text != largeEvent() {
		t.Errorf("got %d letters, want one with its event", len(letters))
	}
}

func TestAReplayedLetterStaysUntilItsRowIsDelivered(t *testing.T) {
	m := newMended(t, stagetest.Cursor())
	_, err := newRedriver(m.Start("b")).Run(t.Context(), nil)
	m.Must(err)
	m.Skip(30 * day)
	m.Hub.Expire(m.Now())
	m.wantAfterPruning(manyRows, 1)

	replay(t, m.Start("c"))
	m.wantAfterPruning(0, 0)
}

func TestAReplayedLetterStaysWhileItsFirstRowIsQueued(t *testing.T) {
	out := stagetest.Cursor()
	refusesThenFails(out)
	r := stagetest.New(t, expanding, out)
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"list":["bad"]}`))
	if p.Deliver() == nil {
		t.Fatal("the row has left its queue")
	}

	mend(out)
	replayer := r.Start("b")
	_, err := newRedriver(replayer).Run(t.Context(), nil)
	r.Must(errors.Join(err, replayer.Outboxes.OfCommits(replayer.Commits).Deliver(t.Context()).Wait(t.Context())))
	r.Skip(30 * day)
	r.Hub.Expire(r.Now())
	mended{Rig: r}.wantAfterPruning(1, 0)
	r.Must(p.Deliver())
	out.Want(t, `{"v":"bad"}`)
}

func TestAReplayedLetterStaysWhileAnExpiredBatchIsRetried(t *testing.T) {
	m := newMended(t, stagetest.Idempotent())
	m.Send(0, `{"list":["never taken"]}`)
	replay(t, m.Start("b"))
	m.Skip(30 * day)
	m.Hub.Expire(m.Now())
	m.wantAfterPruning(manyRows, 1)
}

func TestALetterThatIsWrittenAgainAfterItsReplayDoesNotWait(t *testing.T) {
	out := stagetest.Idempotent()
	r := stagetest.New(t, "SELECT 10 / v AS q INTO o FROM i", out)
	old, events := r.Start("a"), r.Send(0, `{"v":0}`)
	old.Accept(0, events)
	r.Deploy("SELECT 10 / (v + 1) AS q INTO o FROM i", out)
	replay(t, r.Start("b"))

	old.Accept(0, events)
	if names := storedNames(r, "deadletters/"); len(names) > 0 {
		t.Errorf("got %q", names)
	}
}

// Version 0.1.0 recorded no time of the replay, and could leave a copy among the waiting letters.
func TestLettersOfTheFirstReleaseArePruned(t *testing.T) {
	m := newMended(t, stagetest.Idempotent())
	replay(t, m.Start("b"))
	const id = "20270101T120000.0000000_h%2F0_0_decode"
	for _, folder := range []string{"j/deadletters/", "j/replayed/"} {
		m.Must(m.Store.Create(t.Context(), folder+id+".json", []byte(`{"version":1,"id":"`+id+`"}`)))
	}
	m.wantAfterPruning(manyRows+1, 1)
	if names := storedNames(m.Rig, "deadletters/"); len(names) > 0 {
		t.Errorf("%s still waits", strings.Join(names, ", "))
	}
	m.Hub.Expire(m.Now())
	m.wantAfterPruning(manyRows, 1)
}
