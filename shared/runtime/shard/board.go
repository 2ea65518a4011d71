package shard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/shared/runtime/state"
	"sluice/shared/runtime/store"
)

// A task is one shard's share of a round. Its numbers are indexes of the round's lists.
type task struct{ flow, stage, shard int }

// closingTask commits the round. It is ready when every other has a result.
var closingTask = task{flow: -1}

func (t task) String() string {
	if t == closingTask {
		return "close"
	}
	return fmt.Sprintf("%d-%d-%d", t.flow, t.stage, t.shard)
}

// A board is the claims and results of a round, as one listing showed them.
type board struct {
	*Rounds
	round *state.Round
	names map[string]bool
}

func (r *Rounds) folder(round *state.Round) string {
	return fmt.Sprintf("%s/%016d/", r.Tasks.Prefix, round.Number)
}

func (r *Rounds) resultName(round *state.Round, t task) string {
	return r.folder(round) + t.String() + ".result"
}

// A task's claims are numbered, since an object cannot change. The last one counts.
func (r *Rounds) claimName(round *state.Round, t task, number int) string {
	return fmt.Sprintf("%s%s.claim%d", r.folder(round), t, number)
}

func (r *Rounds) readBoard(ctx context.Context, round *state.Round) (*board, error) {
	names, err := r.Tasks.Store.List(ctx, r.folder(round))
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", strings.TrimSuffix(r.folder(round), "/"), err)
	}
	b := &board{Rounds: r, round: round, names: map[string]bool{}}
	for _, name := range names {
		b.names[name] = true
	}
	return b, nil
}

func (b *board) isDone(t task) bool { return b.names[b.resultName(b.round, t)] }

// Finished returns a test of whether an open round has run all the keys of a part. Any goroutine may call it.
func (r *Rounds) Finished(ctx context.Context, round *state.Round) (func(state.Part) bool, error) {
	b, err := r.readBoard(ctx, round)
	return func(part state.Part) bool {
		flow := slices.IndexFunc(round.Flows, func(f state.RoundFlow) bool { return f.ID == part.Flow })
		if flow < 0 || part.Stage == state.EveryStage {
			return false
		}
		for shard, keys := range round.Flows[flow].Shards[part.Stage] {
			if keys.Overlaps(part.Keys) && !b.isDone(task{flow, part.Stage, shard}) {
				return false
			}
		}
		return true
	}, err
}

// claims counts a task's claims.
func (b *board) claims(t task) int {
	count := 0
	for b.names[b.claimName(b.round, t, count)] {
		count++
	}
	return count
}

// ready returns the tasks that have no result, and whose earlier stages all have theirs.
func (b *board) ready() []task {
	var ready []task
	for i, f := range b.round.Flows {
		for stage, shards := range f.Shards {
			var open []task
			for shard := range shards {
				open = append(open, task{i, stage, shard})
			}
			open = slices.DeleteFunc(open, b.isDone)
			ready = append(ready, open...)
			if len(open) > 0 {
				break
			}
		}
	}
	if len(ready) == 0 {
		return []task{closingTask}
	}
	return ready
}

// claimNext returns a claim on a task that is ready, or nil if others hold them all.
func (b *board) claimNext(ctx context.Context, instances []string) (*claim, error) {
	ready := b.ready()
	// Each instance starts at a place of its own, so that they seldom go for the same task.
	rank, _ := slices.BinarySearch(instances, b.Instance.ID)
	start := rank * len(ready) / max(len(instances), rank+1)
	ready = slices.Concat(ready[start:], ready[:start])
	slices.SortStableFunc(ready, func(x, y task) int { return min(b.claims(x), 1) - min(b.claims(y), 1) })

	for _, t := range ready {
		c := &claim{rounds: b.Rounds, round: b.round, task: t, next: b.claims(t)}
		isFree, err := c.isFree(ctx)
		if isFree {
			isFree, err = c.take(ctx)
		}
		if err != nil {
			return nil, err
		}
		if isFree {
			return c, nil
		}
	}
	return nil, nil
}

// A claim keeps other instances from running a task. Safety never rests on it: of two results, the first stands.
type claim struct {
	rounds *Rounds
	round  *state.Round
	task   task
	next   int // the number of the next claim
	held   state.Claim
}

// isFree reports whether the task's last claim has run out, or is this instance's.
func (c *claim) isFree(ctx context.Context) (bool, error) {
	if c.next == 0 {
		return true, nil
	}
	var last state.Claim
	err := c.rounds.getJSON(ctx, c.rounds.claimName(c.round, c.task, c.next-1), &last)
	return err == nil && c.rounds.Instance.MayTake(last), err
}

func (c *claim) take(ctx context.Context) (taken bool, err error) {
	c.held = c.rounds.Instance.NewClaim()
	name := c.rounds.claimName(c.round, c.task, c.next)
	c.next++
	return c.rounds.createJSON(ctx, name, c.held)
}

// renew keeps the claim in force during a long task. The task goes on even if another instance has taken it.
func (c *claim) renew(ctx context.Context) error {
	in := c.rounds.Instance
	if in.Now() < c.held.Until.Add(-in.Tuning.Claim/2) {
		return nil
	}
	_, err := c.take(ctx)
	return err
}

func (r *Rounds) createJSON(ctx context.Context, name string, content any) (created bool, err error) {
	data, err := json.Marshal(content)
	if err == nil {
		err = r.Tasks.Store.Create(ctx, name, data)
	}
	if errors.Is(err, store.ErrExists) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("create %s: %w", name, err)
	}
	return true, nil
}

// getJSON returns [state.ErrTrimmed] if the object has gone with its round.
func (r *Rounds) getJSON(ctx context.Context, name string, content any) error {
	data, err := r.Tasks.Store.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = state.ErrTrimmed
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	if json.Unmarshal(data, content) != nil {
		return fmt.Errorf("state object %s: %w", name, state.ErrDamaged)
	}
	return nil
}
