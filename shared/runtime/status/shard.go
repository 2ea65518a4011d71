package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"sluice/shared/query/keygroup"
	"sluice/shared/query/value"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/state"
)

// A Shard is a share of a statement's state. A statement that is not split has one.
type Shard struct {
	Output string `json:"output"`
	Step   string `json:"step"`  // such as "window", or "whole"
	Keys   string `json:"keys"`  // its range of key groups
	Bytes  int64  `json:"bytes"` // of memory, when it was last stored
	// Lag is how many seconds of event time the partitions have reached and the shard has not.
	Lag float64 `json:"lagSeconds"`
}

// Rounds tells how far the open round of a sharded merge has come.
type Rounds interface {
	// Finished returns a test of whether the round has run all the keys of a part.
	Finished(ctx context.Context, committed *state.Merge, heads lane.Heads) (func(state.Part) bool, error)
}

func (r *Reader) shards(ctx context.Context, merge *state.Merge, heads lane.Heads) ([]Shard, error) {
	isFinished := func(state.Part) bool { return false }
	round := merge.Sharding.Round
	if round != nil {
		var err error
		isFinished, err = r.Rounds.Finished(ctx, merge, heads)
		if errors.Is(err, state.ErrTrimmed) {
			isFinished = func(state.Part) bool { return true } // the round has just been closed
		} else if err != nil {
			return nil, err
		}
	}

	var shards []Shard
	for _, f := range r.Job.Stateful {
		id := f.ID(&merge.Generation)
		for _, part := range partsOf(merge, id) {
			watermark := merge.ReleaseOf(id).Watermark
			if isFinished(part) {
				watermark = round.FlowOf(id).Watermark
			}
			shard := Shard{Output: f.Name, Step: stepOf(f, part), Keys: part.Keys.String(), Bytes: part.Size}
			shard.Lag = lagOf(heads.Of(f), merge, id, watermark).Seconds()
			shards = append(shards, shard)
		}
	}
	return shards, nil
}

// partsOf returns a flow's stored parts, or an empty one if it has none yet.
func partsOf(merge *state.Merge, flowID string) []state.Part {
	parts := slices.DeleteFunc(slices.Clone(merge.Snapshot.Parts), func(p state.Part) bool { return p.Flow != flowID })
	if len(parts) == 0 {
		return []state.Part{{Flow: flowID, Stage: state.EveryStage, Keys: keygroup.All}}
	}
	return parts
}

func stepOf(f *flow.Flow, part state.Part) string {
	// The files that answer can have other steps than the deployment.
	if part.Stage == state.EveryStage || part.Stage >= len(f.Statement.Stages) {
		return "whole"
	}
	return f.Statement.Stages[part.Stage].Name
}

// lagOf returns how far a watermark is behind the lanes'. The merge passes over time in which it has nothing to do.
func lagOf(heads lane.Heads, merge *state.Merge, flowID string, watermark value.Time) time.Duration {
	if !heads.HaveUnmerged(merge) {
		watermark = max(watermark, merge.ReleaseOf(flowID).Due)
	}
	reached, at := Date(heads.Watermark(flowID)), Date(watermark)
	if reached.IsZero() || at.IsZero() {
		return 0
	}
	return max(reached.Sub(at), 0)
}
