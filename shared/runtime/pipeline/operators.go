package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"

	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/state"
)

// operators is the state of a job's stateful statements in memory, with how far
// it has read each lane.
type operators struct {
	p        *Pipeline
	version  int64          // of the commit that it has caught up with
	snapshot state.Snapshot // that commit's
	flows    []*mergeFlow
	lanes    map[string]state.Taken
	tables   tables

	weight      int  // of the segments since the snapshot
	uncommitted bool // it has taken segments since the commit
	// irregular says that rows came in below the watermark, from a new
	// partition or a replay. Where they count depends on when they came, which
	// the segments do not record, so the next commit needs a snapshot.
	irregular bool
}

// A mergeFlow is one statement's operators, and what they have given since the
// last commit.
type mergeFlow struct {
	*flow
	p          *Pipeline
	id         string
	generation int64
	engine     *engine.Merge
	watermark  value.Time
	firstRow   value.Time
	committed  value.Time // rows below it are out already

	rows    state.RowWriter
	letters []*deadletter.Letter
	repeats map[string]int
}

func newOperators(ctx context.Context, p *Pipeline, merge *state.Merge) *operators {
	o := &operators{p: p, version: -1, snapshot: merge.Snapshot, lanes: map[string]state.Taken{}}
	o.tables.use(ctx, p)
	maps.Copy(o.lanes, merge.Snapshot.Lanes)
	for _, f := range p.stateful {
		o.flows = append(o.flows, &mergeFlow{
			flow: f, p: p, id: flowID(&merge.Generation, f), generation: merge.Generation.Number, engine: f.statement.NewMerge(o.tables.at),
			watermark: value.MinTime, firstRow: p.firstRow(&merge.Generation, f),
		})
	}
	return o
}

// follow takes the segments that a commit took, and drops the rows that it gave.
func (o *operators) follow(ctx context.Context, merge *state.Merge, views []view) error {
	if o.version == merge.Version {
		return nil
	}
	var known []view
	for _, v := range views {
		if taken, ok := merge.Taken[v.name]; ok {
			if taken > v.head.Number {
				return errStale // the commit is newer than the views
			}
			known = append(known, v)
		}
	}
	for _, f := range o.flows {
		f.committed = released(merge, f.id).Watermark
	}
	for {
		next, lowest := -1, value.MaxTime
		for i, v := range known {
			if at := o.laneWatermark(v); o.position(v) < merge.Taken[v.name] && (next < 0 || at < lowest) {
				next, lowest = i, at
			}
		}
		if next < 0 {
			break
		}
		if _, err := o.takeSegment(ctx, known[next]); err != nil {
			return err
		}
		for _, f := range o.flows {
			f.advance(min(o.watermark(f, known), f.committed))
		}
	}
	for _, f := range o.flows {
		f.advance(f.committed)
	}
	if o.snapshot.Name != merge.Snapshot.Name {
		o.snapshot, o.weight = merge.Snapshot, 0
	}
	o.version, o.uncommitted = merge.Version, false
	return o.tables.err
}

// takeNew takes segments until none can release a row, or there is enough for
// one commit. It reads only lanes that hold a watermark back, so the others'
// rows wait in the store and not in memory.
func (o *operators) takeNew(ctx context.Context, views []view) (more bool, err error) {
	for size := 0; size+o.pendingBytes() < o.p.Tuning.PieceBytes; {
		v, ok := o.slowest(views)
		if !ok {
			return false, o.tables.err
		}
		taken, err := o.takeSegment(ctx, v)
		if err != nil {
			return false, err
		}
		size, o.uncommitted = size+taken, true
		for _, f := range o.flows {
			f.advance(o.watermark(f, views))
		}
	}
	return true, o.tables.err
}

// slowest returns a lane that holds some flow back and has a segment to take.
func (o *operators) slowest(views []view) (view, bool) {
	for _, f := range o.flows {
		lowest := o.watermark(f, views)
		for _, v := range views {
			if f.reads(v.input) && o.flowWatermark(f, v) == lowest && o.position(v) < v.head.Number {
				return v, true
			}
		}
	}
	return view{}, false
}

// position is the last segment of the lane that is of no more use. Those from
// before the flows began may be gone.
func (o *operators) position(v view) int64 {
	before := v.head.Number
	for _, f := range o.flows {
		if since := v.head.Lane.Flows[f.id].Since; since > 0 {
			before = min(before, since-1)
		}
	}
	return max(before, o.lanes[v.name].Segment)
}

func (o *operators) takeSegment(ctx context.Context, v view) (size int, err error) {
	if o.p.Room != nil {
		if err := o.p.Room(); err != nil {
			return 0, err
		}
	}
	segment, err := v.chain.Read(ctx, o.position(v)+1)
	if err != nil {
		return 0, err
	}
	taken := state.Taken{Segment: segment.Number, Watermarks: map[string]value.Time{}}
	for _, f := range o.flows {
		if !f.reads(v.input) {
			continue
		}
		if cut := segment.Section(f.id); len(cut) > 0 {
			o.irregular = o.irregular || o.flowWatermark(f, v) < f.watermark
			if err := f.engine.Add(v.input, v.number, cut); err != nil {
				return 0, fmt.Errorf("segment %d of lane %s: %w", segment.Number, v.name, err)
			}
		}
		taken.Watermarks[f.id] = progressOf(segment, f.id).Watermark
	}
	o.lanes[v.name] = taken
	o.weight += max(segment.Size, segmentWeight)
	return segment.Size, nil
}

func (o *operators) flowWatermark(f *mergeFlow, v view) value.Time {
	if watermark, ok := o.lanes[v.name].Watermarks[f.id]; ok {
		return watermark
	}
	return value.MinTime
}

func (o *operators) watermark(f *mergeFlow, views []view) value.Time {
	lowest := value.MaxTime
	for _, v := range views {
		if f.reads(v.input) {
			lowest = min(lowest, o.flowWatermark(f, v))
		}
	}
	return lowest
}

func (o *operators) laneWatermark(v view) value.Time {
	lowest := value.MaxTime
	for _, f := range o.flows {
		if f.reads(v.input) {
			lowest = min(lowest, o.flowWatermark(f, v))
		}
	}
	return lowest
}

func (o *operators) pendingBytes() int {
	size := 0
	for _, f := range o.flows {
		size += f.rows.Bytes() + len(f.letters)*rowOverhead
	}
	return size
}

func (f *mergeFlow) advance(watermark value.Time) {
	if watermark > f.watermark && watermark < value.MaxTime {
		f.watermark = watermark
		f.engine.Advance(watermark, f)
	}
}

func (f *mergeFlow) gives(t value.Time) bool {
	return t >= f.firstRow && t >= f.committed && !f.p.ended(t)
}

// Row implements engine.Emitter.
func (f *mergeFlow) Row(t value.Time, json []byte) {
	if f.gives(t) {
		f.rows.Add(&state.Row{Data: json, Time: t})
	}
}

// SetAside implements engine.Emitter. The row has no position, so its letter is
// named by what it holds, and equal rows are numbered.
func (f *mergeFlow) SetAside(t value.Time, row []byte, cause error) {
	if !f.gives(t) || errors.Is(cause, engine.ErrDropped) { // only onLate: drop drops here
		return
	}
	letter := &deadletter.Letter{
		Stage: deadletter.Step, Reason: cause.Error(), Outputs: []string{f.Name}, Generation: f.generation,
		Source: MergeSource, Enqueued: t.Std(), Row: bytes.Clone(row), RowTime: t.Std(),
	}
	digest := fnv.New64a()
	digest.Write(row)
	name := fmt.Sprintf("%s_%x", letter.Name(), digest.Sum64())
	if f.repeats == nil {
		f.repeats = map[string]int{}
	}
	f.repeats[name]++
	letter.ID = fmt.Sprintf("%s_%d", name, f.repeats[name])
	f.letters = append(f.letters, letter)
}

func (f *mergeFlow) reset() {
	f.rows.Reset()
	f.letters, f.repeats = nil, nil
}
