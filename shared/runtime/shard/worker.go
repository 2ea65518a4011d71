package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"sluice/shared/query/engine"
	"sluice/shared/query/keygroup"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/state"
)

// errOutgrown ends the run of a shard that has to be halved.
var errOutgrown = errors.New("the shard has outgrown its room")

// A worker runs one task.
type worker struct {
	*board
	claim *claim
	room  int64 // for the shard's state
	busy  instance.Stopwatch
}

// run stores the task's result. A shard that outgrows its room starts again, as two halves in turn.
func (w *worker) run(ctx context.Context) error {
	t := w.claim.task
	stored, err := w.Snapshots.PartsOf(ctx, w.committed.Snapshot)
	if err != nil {
		return err
	}

	var done result
	todo := []keygroup.Range{w.keysOf(t)}
	for len(todo) > 0 {
		keys := todo[0]
		todo = todo[1:]
		r := w.newShardRun(ctx, keys)
		err := r.run(ctx, stored, w.runsTo(t), &done)
		if errors.Is(err, errOutgrown) {
			lower, upper := keys.Halves()
			todo = append(todo, lower, upper)
		} else if err != nil {
			return err
		}
	}
	done.Busy = w.busy.Total()
	_, err = w.createJSON(ctx, w.resultName(w.round, t), done)
	return err
}

// whileWaiting makes a call to the store in the middle of the operators' work.
func (w *worker) whileWaiting(ctx context.Context, call func() error) error {
	defer w.busy.Pause(w.Instance.Clock)()
	if err := w.claim.renew(ctx); err != nil {
		return err
	}
	return call()
}

// A shardRun takes one range of key groups through a round.
type shardRun struct {
	*worker
	flow   *flow.Flow
	plan   *state.RoundFlow
	stage  int
	keys   keygroup.Range
	shard  *engine.Shard
	tables flow.Tables
	sender *sender
	gauge  Gauge
}

func (w *worker) newShardRun(ctx context.Context, keys keygroup.Range) *shardRun {
	t := w.claim.task
	r := &shardRun{worker: w, flow: w.Job.Stateful[t.flow], plan: &w.round.Flows[t.flow], stage: t.stage, keys: keys}
	r.tables.Use(ctx, w.Job)
	r.sender = newSender(ctx, w, r.plan)
	r.shard = r.flow.Statement.NewShard(r.stage, keys, r.tables.At, r.sender.send)
	r.gauge = Gauge{Measure: r.shard.Size}
	return r
}

// run adds the shard's new state and its messages to a result.
func (r *shardRun) run(ctx context.Context, stored []state.Part, input []run, to *result) error {
	if err := r.restore(ctx, partsOf(stored, r.plan.ID, r.stage, r.keys)); err != nil {
		return err
	}
	if err := r.takeInput(ctx, input); err != nil {
		return err
	}
	runs, err := r.sender.close()
	if err != nil {
		return err
	}

	parts := []state.Part{{
		Flow: r.plan.ID, Stage: r.stage, Keys: r.keys, Size: int64(r.shard.Size()), Due: r.shard.Due(),
	}}
	write := func(_ int, w io.Writer) error { return r.shard.Snapshot(w) }
	if err := r.Snapshots.Save(ctx, r.round.Number, parts, write); err != nil {
		return fmt.Errorf("save the state: %w", err)
	}
	to.Parts = append(to.Parts, parts...)
	to.Runs = append(to.Runs, runs...)
	return nil
}

func (r *shardRun) restore(ctx context.Context, own []state.Part) error {
	for _, part := range own {
		keys := r.keys
		if part.Stage == r.stage && keys.Covers(part.Keys) {
			keys = keygroup.All // every key of the part is the shard's, so none need be hashed
		}
		restore := func(from io.Reader) error { return r.shard.Restore(from, keys) }
		if err := r.Snapshots.Load(ctx, part, restore); err != nil {
			return err
		}
	}
	r.shard.EndRestore()
	r.catchUp()
	return r.checkSize(r.gauge.Remeasure())
}

// catchUp moves the shard to where the round starts, since its part can be from an earlier round.
// That is where the rows of a new partition are counted, if they are stamped before it.
func (r *shardRun) catchUp() {
	if r.committed.Sharding.CaughtUp {
		r.shard.Release(r.committed.ReleaseOf(r.plan.ID).Watermark)
	}
}

func (r *shardRun) takeInput(ctx context.Context, input []run) error {
	defer r.busy.Run(r.Instance.Clock)()
	var err error
	if r.stage == engine.ExchangeStage {
		err = r.takeSegments(ctx)
	} else {
		err = r.readMessages(ctx, input, r.keys, r.takeMessage)
	}
	if err != nil {
		return err
	}
	r.shard.Release(r.plan.Watermark)
	return r.tables.Err
}

func (r *shardRun) takeMessage(m *engine.Message) error {
	if err := r.shard.Take(m); err != nil {
		return err
	}
	return r.check(m.Size())
}

// check follows some bytes of input, and fails if the run must end.
func (r *shardRun) check(input int) error {
	if err := cmp.Or(r.sender.err, r.tables.Err); err != nil {
		return err
	}
	return r.checkSize(r.gauge.Grow(input, r.room))
}

func (r *shardRun) checkSize(size int64) error {
	if size <= r.room {
		return nil
	}
	stage := r.flow.Statement.Stages[r.stage]
	if stage.Keyed && r.keys.Len() > 1 {
		return errOutgrown
	}
	if limit := r.Instance.Budget.Limit; size > limit/10*8 {
		return fmt.Errorf("one key of the %s step of output %s holds more than %d MB, and a key cannot be split; "+
			"give the step a finer key or a shorter span, or the app larger instances",
			stage.Name, r.flow.Name, limit/10*8>>20)
	}
	return nil
}
