// Package merge runs a job's stateful statements.
//
// It takes segments from the lanes that hold the watermark back, runs their
// payloads through the operators, and creates one commit with the lanes'
// positions and the rows that came out. The rows wait in the commit's outbox: the
// merge delivers nothing. The operators' state stays in memory between commits,
// and is snapshotted when the segments since the last snapshot outweigh it. Start
// at [Merger.Step].
package merge

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/semaphore"

	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/state"
)

// Generations says which generation this process keeps to.
type Generations interface {
	Adopted(generation *state.Generation) bool
}

// Outputs holds the queues that a commit fills.
type Outputs interface {
	// Claim takes a flow's queue in the commit that fills it.
	Claim(next *state.Entry, f *flow.Flow) bool
}

// Lanes says whether some heads are those of all the lanes.
type Lanes interface {
	HasMore(ctx context.Context, heads lane.Heads) bool
}

// A Config is what a merger works with.
type Config struct {
	Instance    *instance.Instance
	Job         *flow.Job
	Commits     *state.Journal
	Snapshots   state.Snapshots
	Generations Generations
	Lanes       Lanes
	Outputs     Outputs
	// Room, unless it is nil, fails when the state may grow no more.
	Room func() error
}

// A Merger is this process's copy of a job's stateful operators. It is safe for concurrent use.
type Merger struct {
	config Config
	turn   *semaphore.Weighted // protects state
	state  *operators          // nil when it has to be loaded
}

// New returns a merger that loads its state when it first needs it.
func New(config Config) *Merger {
	return &Merger{config: config, turn: semaphore.NewWeighted(1)}
}

// HasWork reports whether merging up to the heads could release a row, or is
// overdue. It needs only the heads, so an instance with nothing to do does not
// load the state.
func (m *Merger) HasWork(generation *state.Generation, heads lane.Heads) bool {
	committed := &m.config.Commits.Head().Merge
	piledUp := func(h lane.Head) bool {
		return h.Segment.Number-committed.Taken[h.Name] >= int64(m.config.Instance.Tuning.SnapshotMin)
	}
	return slices.ContainsFunc(m.config.Job.Stateful, func(f *flow.Flow) bool {
		own := heads.Of(f)
		watermark := own.Watermark(f.ID(generation))
		release := committed.ReleaseOf(f.ID(generation))

		advanced := watermark > release.Watermark
		mayRelease := watermark > release.Due || own.HaveUnmerged(committed)
		return advanced && mayRelease || slices.ContainsFunc(own, piledUp)
	})
}

// Step takes segments up to the heads, as many as fill one commit, and commits
// the rows that they release. It reports whether more segments wait.
//
// With last, no batch may follow: it commits even segments that released
// nothing, and leaves the merge unclaimed for whichever instance comes next.
func (m *Merger) Step(ctx context.Context, heads lane.Heads, last bool) (more bool, err error) {
	err = m.withState(ctx, heads, func(o *operators) error {
		more, err = o.takeNew(ctx, heads)
		if err != nil || !o.worthCommitting(last) {
			return err
		}
		claim := m.config.Instance.NewClaim
		if last {
			claim = noClaim
		}
		return o.commit(ctx, claim, nil)
	})
	if errors.Is(err, state.ErrStale) {
		return false, nil // another instance has merged these segments
	}
	return more && err == nil, err
}

func noClaim() state.Claim { return state.Claim{} }

// withState calls do with the state as of the newest known commit.
func (m *Merger) withState(ctx context.Context, heads lane.Heads, do func(*operators) error) error {
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.turn.Release(1)

	committed := &m.config.Commits.Head().Merge
	err := m.load(ctx, committed, heads)
	if err == nil {
		err = do(m.state)
	}
	if err != nil {
		m.state = nil // rows may have left the operators without being committed
	}
	if errors.Is(err, state.ErrTrimmed) {
		return m.explainTrimmed(ctx, err, committed.Version)
	}
	return err
}

// explainTrimmed tells objects that a later commit made needless, which is
// [state.ErrStale], from objects that are lost.
func (m *Merger) explainTrimmed(ctx context.Context, trimmed error, version int64) error {
	head, err := m.config.Commits.Refresh(ctx)
	switch {
	case err != nil:
		return err
	case head.Merge.Version > version:
		return state.ErrStale
	}
	return trimmed
}

// load brings the state up to a commit. It can be past the commit by segments that released no row.
func (m *Merger) load(ctx context.Context, committed *state.Merge, heads lane.Heads) error {
	if !m.config.Generations.Adopted(&committed.Generation) {
		return state.ErrStale
	}
	if m.state != nil && m.state.snapshot.Epoch == committed.Snapshot.Epoch {
		err := m.state.follow(ctx, committed, heads)
		if !errors.Is(err, state.ErrTrimmed) && !m.state.needsNewEpoch {
			return err
		}
	}

	// The old state goes before the new is loaded: there may be room for only one.
	m.state = newOperators(&m.config, committed)
	if err := m.state.restore(ctx); err != nil {
		return err
	}
	return m.state.follow(ctx, committed, heads)
}
