package merge_test

import (
	"errors"
	"testing"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/merge"
	"sluice/shared/runtime/state"
	"sluice/shared/testkit/stagetest"
)

const counting = "SELECT COUNT(*) AS n INTO o FROM i GROUP BY TumblingWindow(minute, 1)"

// newRig has two events in the first window, on partition 0, and a clock that is past that window.
func newRig(t *testing.T, tune func(*instance.Tuning)) (*stagetest.Rig, *stagetest.Process, *stagetest.Sink) {
	out := stagetest.Cursor()
	r := stagetest.New(t, counting, out)
	if tune != nil {
		tune(&r.Tuning)
	}
	p := r.Start("a")
	r.Skip(time.Second)
	p.Accept(0, r.Send(0, "{}", "{}"))
	r.Skip(time.Minute)
	return r, p, out
}

func committedRows(p *stagetest.Process) int64 { return p.Commits.Head().Queues["test:o"].Rows }

func TestAWindowClosesWhenEveryLaneHasPassedIt(t *testing.T) {
	r, p, out := newRig(t, nil)
	p.Accept(0, r.Send(0, "{}"))
	p.Merge()
	if committedRows(p) != 0 {
		t.Fatal("the window closed before partition 1 had passed it")
	}

	p.Accept(1, r.Send(1, "{}"))
	generation := &p.Commits.Head().Merge.Generation
	if !p.Merger.HasWork(generation, p.Heads()) {
		t.Error("the merge sees no work")
	}
	p.Merge()
	if p.Merger.HasWork(generation, p.Heads()) {
		t.Error("the merge still sees work")
	}

	out.Want(t) // the merge only commits
	r.Must(p.Deliver())
	out.Want(t, `{"n":2}`)
}

func TestOfTwoMergersOnlyOneCommitsARow(t *testing.T) {
	r, first, _ := newRig(t, nil)
	first.Accept(0, r.Send(0, "{}"))
	first.Accept(1, r.Send(1, "{}"))
	second := r.Start("b")
	heads := second.Heads()

	first.Merge()
	if _, err := second.Merger.Step(t.Context(), heads, true); err != nil {
		t.Fatal(err)
	}
	second.Merge()
	if rows := committedRows(second); rows != 1 {
		t.Errorf("%d rows were committed", rows)
	}
}

func TestANewInstanceResumesFromTheSnapshotOrTheSegments(t *testing.T) {
	for _, snapshotMin := range []int{1, 1000} {
		r, p, out := newRig(t, func(tuning *instance.Tuning) { tuning.SnapshotMin = snapshotMin })
		r.Skip(-50 * time.Second)
		p.Accept(1, r.Send(1, "{}"))
		p.Merge()
		if saved := p.Commits.Head().Merge.Snapshot.Name != ""; saved != (snapshotMin == 1) {
			t.Errorf("with SnapshotMin %d, a snapshot is saved: %v", snapshotMin, saved)
		}

		r.Skip(time.Minute)
		next := r.Start("b")
		next.Accept(0, r.Send(0, "{}"))
		next.Accept(1, r.Send(1, "{}"))
		next.Merge()
		r.Must(next.Deliver())
		out.Want(t, `{"n":3}`)
	}
}

func TestHeadsThatLackAMergedLaneAreNotUsed(t *testing.T) {
	r, first, _ := newRig(t, nil)
	second := r.Start("b")
	heads := second.Heads()

	first.Accept(0, r.Send(0, "{}"))
	first.Accept(1, r.Send(1, "{}"))
	first.Accept(2, stagetest.NewHub(1).Add(0, value.TimeOf(r.Now()), "{}"))
	first.Merge()

	// The lanes' segments are as new as the commit, but partition 2 is not among them.
	for i, head := range heads {
		segment, err := head.Journal.Refresh(t.Context())
		r.Must(err)
		heads[i].Segment = segment
	}
	_, err := second.Commits.Refresh(t.Context())
	r.Must(err)
	err = second.Merger.Amend(t.Context(), heads, func(*merge.Amendment) error { return nil })
	if !errors.Is(err, state.ErrStale) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedRowOfAWindowBecomesALetter(t *testing.T) {
	const failing = "SELECT 1 / (COUNT(*) - 1) AS q INTO o FROM i GROUP BY TumblingWindow(minute, 1)"
	r := stagetest.New(t, failing, stagetest.Cursor())
	p := r.Start("a")
	p.Accept(0, r.Send(0, "{}"))
	for _, head := range p.Heads() {
		r.Must(p.Ingest.End(t.Context(), head.Lane))
	}
	p.Merge()
	if letters := r.Letters(); len(letters) != 1 || letters[0].Stage != deadletter.Step || committedRows(p) != 0 {
		t.Errorf("got %+v and %d rows", letters, committedRows(p))
	}
}
