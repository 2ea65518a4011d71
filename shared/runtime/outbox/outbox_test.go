package outbox_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/query/value"
	"sluice/shared/testkit/stagetest"
)

const copying = "SELECT v INTO o FROM i"

var errDown = errors.New("the service is down")

func down(context.Context) error { return errDown }

func TestARequestKeepsToTheLimitsAndNeverPartsAnEvent(t *testing.T) {
	out := stagetest.Cursor()
	out.Is.MaxRows = 2
	r := stagetest.New(t, copying, out)
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"v":1}`, `{"v":2} {"v":3}`, `{"v":4}`, `{"v":5}`, `{"v":6}`))
	r.Must(p.Deliver())

	want := [][]string{{`{"v":1}`, `{"v":2}`, `{"v":3}`}, {`{"v":4}`, `{"v":5}`}, {`{"v":6}`}}
	if diff := cmp.Diff(want, out.Writes()); diff != "" {
		t.Error(diff)
	}
}

func TestAFailedQueueRestsAndHoldsUpNoOther(t *testing.T) {
	failing, working := stagetest.Cursor(), stagetest.Cursor()
	failing.Before = down
	r := stagetest.New(t, copying+" SELECT v INTO p FROM i", failing, working)
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"v":1}`))
	if err := p.Deliver(); !errors.Is(err, errDown) {
		t.Errorf("got %v", err)
	}
	working.Want(t, `{"v":1}`)

	failing.Before = nil
	r.Must(p.Deliver())
	failing.Want(t)
	r.Skip(r.Tuning.RetryAfter)
	r.Must(p.Deliver())
	failing.Want(t, `{"v":1}`)
}

func TestAnotherInstanceWaitsForTheClaimToRunOut(t *testing.T) {
	out := stagetest.Cursor()
	r := stagetest.New(t, copying, out)
	r.Start("a").Accept(0, r.Send(0, `{"v":1}`))

	other := r.Start("b")
	other.Heads()
	r.Must(other.Deliver())
	out.Want(t)
	r.Skip(r.Tuning.Claim)
	r.Must(other.Deliver())
	out.Want(t, `{"v":1}`)
}

func TestAFileThatFailedIsWrittenAgainWithTheSameRows(t *testing.T) {
	out := stagetest.Files(time.Minute)
	r := stagetest.New(t, copying, out)
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"v":1}`))
	r.Must(p.Deliver())
	out.Want(t) // its window is open

	r.Skip(time.Minute)
	p.Accept(0, r.Send(0, `{"v":2}`))
	out.Before = down
	if err := p.Deliver(); !errors.Is(err, errDown) {
		t.Errorf("got %v", err)
	}

	out.Before = nil
	next := r.Start("b")
	next.Heads()
	next.Outboxes.End()
	r.Must(next.Deliver())
	if diff := cmp.Diff([][]string{{`{"v":1}`}, {`{"v":2}`}}, out.Writes()); diff != "" {
		t.Error(diff)
	}
}

func TestMakeRoomDeliversOnlyWhatItMust(t *testing.T) {
	out := stagetest.Cursor()
	out.Is.MaxRows = 1
	out.Before = down
	r := stagetest.New(t, copying, out)
	r.Tuning.BacklogMax = int64(2 * len(`{"v":1}`))
	p := r.Start("a")
	p.Accept(0, r.Send(0, `{"v":1}`, `{"v":2}`, `{"v":3}`))

	box := p.Outboxes.OfLane(p.Lane(0))
	if err := box.MakeRoom(t.Context()); !errors.Is(err, errDown) || !strings.Contains(err.Error(), "MB behind") {
		t.Errorf("got %v", err)
	}
	out.Before = nil
	r.Skip(r.Tuning.RetryAfter)
	r.Must(box.MakeRoom(t.Context()))
	out.Want(t, `{"v":1}`)
}

func TestARefusedRowKeepsItsEventFromTheBatchOrTheHub(t *testing.T) {
	const body = `{"v":"bad","more":1}`
	for _, inHub := range []bool{true, false} {
		out := stagetest.Cursor()
		out.Refuses = "bad"
		r := stagetest.New(t, copying, out)
		p := r.Start("a")
		if inHub {
			p.Accept(0, r.Send(0, body))
		} else {
			events := stagetest.NewHub(1).Add(0, value.TimeOf(r.Now()), body)
			p.Accept(0, events)
			p.Outboxes.OfLane(p.Lane(0)).Remember(events)
			clear(events[0].Body) // the batch was only borrowed
		}
		r.Must(p.Deliver())

		letters := r.Letters()
		if len(letters) != 1 || string(letters[0].Content()) != body || string(letters[0].Row) != `{"v":"bad"}` {
			t.Errorf("in the hub: %v: got %+v", inHub, letters)
		}
	}
}

func TestTheRowsOfARemovedOutputBecomeLetters(t *testing.T) {
	r := stagetest.New(t, copying, stagetest.Cursor())
	r.Start("a").Accept(0, r.Send(0, `{"v":1}`))
	r.Skip(r.Tuning.Claim)

	r.Deploy("SELECT v INTO other FROM i", stagetest.Cursor())
	p := r.Start("b")
	p.Heads()
	r.Must(p.Deliver())
	if letters := r.Letters(); len(letters) != 1 || !strings.Contains(letters[0].Reason, "a redeploy removed") {
		t.Errorf("got %+v", letters)
	}
}

func TestAPauseEndsTheRequestInFlightAndStartsNoOther(t *testing.T) {
	out := stagetest.Cursor()
	out.Is.MaxRows = 1
	r := stagetest.New(t, copying, out)
	p := r.Start("a")
	out.Before = func(context.Context) error {
		p.Outboxes.Pause()
		return nil
	}
	p.Accept(0, r.Send(0, `{"v":1}`, `{"v":2}`))
	r.Must(p.Deliver())
	if pending := p.Lane(0).Journal.Head().Queues["test:o"].Pending(); pending != 1 {
		t.Errorf("%d rows are pending", pending)
	}
	out.Want(t, `{"v":1}`)
}
