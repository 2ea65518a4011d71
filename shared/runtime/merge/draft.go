package merge

import (
	"context"
	"time"

	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/state"
)

// A draft is the next commit, as far as it is made.
//
// A commit ends between two instants, so that a redeploy never finds part of a window
// delivered. One instant can have any number of rows, so those that do not fit in memory
// are spilled to the store, and the commit says where they are.
type draft struct {
	*Config
	ctx     context.Context // that of the call which is merging
	version int64           // of the commit that it follows
	outputs []*output       // of each stateful flow
	busy    instance.Stopwatch

	size, held int    // of all its rows and letters, and of those in memory
	whenFull   func() // or nil
	err        error  // of a spill, after which it takes no rows
}

func newDraft(ctx context.Context, config *Config, committed *state.Merge) *draft {
	d := &draft{Config: config, ctx: ctx, version: committed.Version}
	generation := &committed.Generation
	for _, f := range config.Job.Stateful {
		o := &output{draft: d, flow: f, id: f.ID(generation), generation: generation.Number}
		o.bounds = config.Job.BoundsOf(f, generation)
		o.committed = committed.ReleaseOf(o.id).Watermark
		d.outputs = append(d.outputs, o)
	}
	return d
}

func (d *draft) isFull() bool { return d.size >= d.Instance.Tuning.PieceBytes }

// grow notes that an output has taken some bytes.
func (d *draft) grow(bytes int) {
	d.size += bytes
	d.held += bytes
	if !d.isFull() {
		return
	}
	if d.whenFull != nil {
		d.whenFull()
	}
	if d.held >= 2*d.Instance.Tuning.PieceBytes {
		d.err = d.spill()
	}
}

func (d *draft) spill() error {
	defer d.busy.Pause(d.Instance.Clock)()
	d.held = 0
	for _, o := range d.outputs {
		if err := d.Commits.Spill(d.ctx, d.version+1, &o.rows); err != nil {
			return err
		}
	}
	return d.putLetters()
}

func (d *draft) putLetters() error {
	for _, o := range d.outputs {
		if o.flow.Stop && len(o.letters) > 0 {
			first := o.letters[0]
			return o.flow.Stopped("a row of "+first.RowTime.Format(time.RFC3339), first.Reason)
		}
		if err := d.Instance.PutLetters(d.ctx, o.letters); err != nil {
			return err
		}
		o.letters = nil
	}
	return nil
}

// commit creates the next version of the merge, after the dead letters that it needs.
// change adds all but the rows. The draft is then empty, and follows the new commit.
func (d *draft) commit(change func(next *state.Entry)) error {
	if d.err != nil {
		return d.err
	}
	if err := d.putLetters(); err != nil {
		return err
	}
	err := d.Commits.Update(d.ctx, func(next *state.Entry) error {
		if d.isOvertaken(&next.Merge) {
			return state.ErrStale
		}
		next.Merge.NextVersion(d.Instance.Now())
		change(next)
		for _, o := range d.outputs {
			o.addTo(next)
		}
		return nil
	})
	if err != nil {
		return err
	}

	d.version++
	d.size, d.held = 0, 0
	for _, o := range d.outputs {
		o.forgetCommitted()
	}
	return nil
}

// isOvertaken reports whether another commit has followed the one that the draft does.
func (d *draft) isOvertaken(newest *state.Merge) bool { return newest.Version != d.version }
