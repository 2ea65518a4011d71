package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/stagetest"
)

// The pattern has a backreference, so it backtracks for some milliseconds on slowEvent.
const (
	matching  = `SELECT REGEXMATCH(s, '^(\w+\s?)+\1$') AS at INTO o FROM i`
	slowEvent = `{"s":"abcdefghijklmnop!"}`
)

// A hurried context is always at its deadline, but never ends.
type hurried struct{ context.Context }

func (hurried) Deadline() (time.Time, bool) { return time.Now(), true }

func TestEveryTryOfASlowBatchKeepsWhatItDid(t *testing.T) {
	const events = 30
	out := stagetest.Idempotent()
	r := stagetest.New(t, matching, out)
	batch := r.Send(0, slices.Repeat([]string{slowEvent}, events)...)
	p := r.Start("a")

	tries := 0
	for err := context.Canceled; errors.Is(err, context.Canceled); tries++ {
		ctx, runOut := context.WithCancel(t.Context())
		out.After = func() error {
			runOut() // each try has time for one write
			return nil
		}
		before := len(out.Rows())
		err = p.Ingest.Accept(hurried{ctx}, p.Lane(0), batch)
		runOut()
		if after := len(out.Rows()); after == before && err != nil {
			t.Fatalf("try %d wrote nothing: %v", tries, err)
		}
	}
	if len(out.Rows()) != events || tries == 1 {
		t.Errorf("%d tries wrote %d rows", tries, len(out.Rows()))
	}
}

func TestTheRestOfABodyThatTakesTooLongIsSetAside(t *testing.T) {
	const parts = 200
	out := stagetest.Idempotent()
	r := stagetest.New(t, matching, out)
	r.Tuning.PieceTime = 0
	r.Tuning.BodyTime = 0
	r.Start("a").Accept(0, r.Send(0, strings.Repeat(slowEvent, parts)))

	letters := r.Letters()
	if len(letters) == 0 || len(letters)+len(out.Rows()) != parts {
		t.Fatalf("%d letters and %d rows", len(letters), len(out.Rows()))
	}
	if reason := letters[0].Reason; !strings.Contains(reason, "this body have taken more than") {
		t.Errorf("the reason is %s", reason)
	}
}

func TestAPieceCountsWhatItsBodiesGrowInto(t *testing.T) {
	r := stagetest.New(t, `SELECT COUNT(*) AS n INTO o FROM i CROSS APPLY GetArrayElements(l) x
		GROUP BY s, x.ArrayIndex, TumblingWindow(minute, 1)`, stagetest.Idempotent())
	r.Tuning.PieceBytes = 50_000
	body := fmt.Sprintf(`{"s":%q,"l":[%s0]}`, strings.Repeat("x", 1000), strings.Repeat("0,", 99))
	p := r.Start("a")
	p.Accept(0, r.Send(0, body))
	before := p.Lane(0).Journal.Head().Number
	p.Accept(0, r.Send(0, body, body, body))
	if segments := p.Lane(0).Journal.Head().Number - before; segments != 3 {
		t.Errorf("three bodies of 100 KB of keys made %d segments", segments)
	}
}
