package merge

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/runtime/driver"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/state"
)

// segmentWeight is the least that a segment counts for against the size of a
// snapshot: reading one takes about as long as reading so many bytes.
const segmentWeight = 32 << 10

// operators is the state of a job's stateful statements in memory, with how far
// it has read each lane.
type operators struct {
	*Config
	version    int64          // of the commit that it has caught up with
	snapshot   state.Snapshot // that commit's
	statements []*statement
	lanes      map[string]state.Taken // by name
	tables     flow.Tables

	weight      int  // of the segments since the snapshot
	uncommitted bool // it has taken segments since the commit
	// needsNewEpoch says that rows came in below the watermark, from a new
	// partition or a replay. Where they count depends on when they came, which
	// the segments do not record, so the next commit needs a snapshot.
	needsNewEpoch bool
}

func newOperators(config *Config, committed *state.Merge) *operators {
	o := &operators{Config: config, version: -1, snapshot: committed.Snapshot, lanes: map[string]state.Taken{}}
	maps.Copy(o.lanes, committed.Snapshot.Lanes)
	for _, f := range config.Job.Stateful {
		o.statements = append(o.statements, newStatement(config.Job, f, &committed.Generation, o.tables.At))
	}
	return o
}

func (o *operators) restore(ctx context.Context) error {
	o.tables.Use(ctx, o.Job)
	return o.Snapshots.Load(ctx, o.snapshot, func(id string, r io.Reader) error {
		for _, s := range o.statements {
			if s.id == id {
				return s.merge.Restore(r)
			}
		}
		return nil // a redeploy has ended that flow
	})
}

// follow takes the segments that a commit took, and drops the rows that it gave.
func (o *operators) follow(ctx context.Context, committed *state.Merge, heads lane.Heads) error {
	o.tables.Use(ctx, o.Job)
	if o.version == committed.Version {
		return nil
	}
	pastItsHead := func(h lane.Head) bool { return committed.Taken[h.Name] > h.Segment.Number }
	if slices.ContainsFunc(heads, pastItsHead) || o.Lanes.HasMore(ctx, heads) {
		return state.ErrStale // the commit is newer than the heads
	}

	merged := slices.DeleteFunc(slices.Clone(heads), func(h lane.Head) bool {
		_, taken := committed.Taken[h.Name]
		return !taken
	})
	o.waitFor(merged)
	for _, s := range o.statements {
		s.committed = committed.ReleaseOf(s.id).Watermark
	}
	for {
		next, ok := o.furthestBehind(merged, committed)
		if !ok {
			break
		}
		if _, err := o.takeSegment(ctx, next); err != nil {
			return err
		}
		// Releasing on the way keeps the state as small as it was for the writer.
		for _, s := range o.statements {
			s.merge.ReleaseBelow(min(s.merge.Lowest(), s.committed))
		}
	}
	for _, s := range o.statements {
		s.merge.ReleaseBelow(s.committed)
	}

	if o.snapshot.Name != committed.Snapshot.Name {
		o.snapshot = committed.Snapshot
		o.weight = 0
	}
	o.version = committed.Version
	o.uncommitted = false
	return o.tables.Err
}

// furthestBehind returns, of the lanes that a commit has read further, the one with the lowest watermark.
func (o *operators) furthestBehind(heads lane.Heads, committed *state.Merge) (behind lane.Head, found bool) {
	lowest := value.MaxTime
	for _, h := range heads {
		if o.position(h) >= committed.Taken[h.Name] {
			continue
		}
		watermark := value.MaxTime
		for _, s := range o.statements {
			if s.flow.Reads(h.Input) {
				watermark = min(watermark, o.watermark(s, h))
			}
		}
		if !found || watermark < lowest {
			behind, lowest, found = h, watermark, true
		}
	}
	return behind, found
}

// takeNew takes segments until none can release a row, or there is enough for
// one commit. It reads only lanes that hold a watermark back, so the others'
// rows wait in the store and not in memory.
func (o *operators) takeNew(ctx context.Context, heads lane.Heads) (more bool, err error) {
	o.waitFor(heads)
	for read := 0; read+o.pendingBytes() < o.Instance.Tuning.PieceBytes; {
		next, ok := o.holdingBack(heads)
		if !ok {
			return false, o.tables.Err
		}
		size, err := o.takeSegment(ctx, next)
		if err != nil {
			return false, err
		}
		read += size
		o.uncommitted = true
		for _, s := range o.statements {
			s.merge.Release()
		}
	}
	return true, o.tables.Err
}

// holdingBack returns a lane that holds some statement back and has a segment to take.
func (o *operators) holdingBack(heads lane.Heads) (lane.Head, bool) {
	for _, s := range o.statements {
		lowest := s.merge.Lowest()
		for _, h := range heads {
			if s.flow.Reads(h.Input) && o.watermark(s, h) == lowest && o.position(h) < h.Segment.Number {
				return h, true
			}
		}
	}
	return lane.Head{}, false
}

// waitFor makes each statement wait for its lanes among heads.
func (o *operators) waitFor(heads lane.Heads) {
	for _, s := range o.statements {
		for _, h := range heads.Of(s.flow) {
			s.merge.SetWatermark(sourceOf(h), o.watermark(s, h))
		}
	}
}

func sourceOf(h lane.Head) driver.Source { return driver.Source{Input: h.Input, Partition: h.Number} }

// watermark is a statement's, in the last segment taken of a lane.
func (o *operators) watermark(s *statement, h lane.Head) value.Time {
	if watermark, ok := o.lanes[h.Name].Watermarks[s.id]; ok {
		return watermark
	}
	return value.MinTime
}

// position is the last segment of a lane that the operators do not need: one
// that they have taken, or one from before their flows began, which may be gone.
func (o *operators) position(h lane.Head) int64 {
	beforeFlows := h.Segment.Number
	for _, s := range o.statements {
		if since := h.Segment.Lane.Flows[s.id].Since; since > 0 {
			beforeFlows = min(beforeFlows, since-1)
		}
	}
	return max(beforeFlows, o.lanes[h.Name].Segment)
}

// takeSegment gives the operators a lane's next segment, and returns its size.
func (o *operators) takeSegment(ctx context.Context, h lane.Head) (int, error) {
	if o.Room != nil {
		if err := o.Room(); err != nil {
			return 0, err
		}
	}
	segment, err := h.Journal.Read(ctx, o.position(h)+1)
	if err != nil {
		return 0, err
	}

	taken := state.Taken{Segment: segment.Number, Watermarks: map[string]value.Time{}}
	for _, s := range o.statements {
		if !s.flow.Reads(h.Input) {
			continue
		}
		payload := segment.Section(s.id)
		if len(payload) > 0 && o.watermark(s, h) < s.merge.Released() {
			o.needsNewEpoch = true
		}
		if err := s.merge.Add(sourceOf(h), payload); err != nil {
			return 0, fmt.Errorf("segment %d of lane %s: %w", segment.Number, h.Name, err)
		}
		watermark := segment.Lane.ProgressOf(s.id).Watermark
		s.merge.SetWatermark(sourceOf(h), watermark)
		taken.Watermarks[s.id] = watermark
	}
	o.lanes[h.Name] = taken
	o.weight += max(segment.Size, segmentWeight)
	return segment.Size, nil
}
