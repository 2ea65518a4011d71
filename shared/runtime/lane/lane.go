// Package lane finds a job's lanes, and reads their heads.
//
// A lane is the journal of one input partition. Ingest writes its segments, and
// the merge and the outbox read them. Start at [Set].
package lane

import (
	"context"
	"slices"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
)

// A Lane is one partition of one input, with its journal.
type Lane struct {
	Name      string // such as "orders/2"
	Source    string // such as "orders"
	Input     int    // or NoInput
	Partition string
	Number    int // the partition, as a number
	Journal   *state.Journal
}

// Trim deletes the segments that neither a queue nor the merge needs. The merge
// needs those after its snapshot.
func (l *Lane) Trim(ctx context.Context, snapshot state.Snapshot) error {
	head := l.Journal.Head()
	through := head.DeliveredThrough()
	inSnapshot := snapshot.Lanes[l.Name].Segment
	for _, progress := range head.Lane.Flows {
		if progress.Since > 0 {
			through = min(through, max(inSnapshot, progress.Since-1))
		}
	}
	return l.Journal.Trim(ctx, through)
}

// A Head is a lane with the segment that was its newest when it was read.
type Head struct {
	*Lane
	Segment *state.Entry
}

// Watermark is how far a flow's time has come in this lane.
func (h Head) Watermark(flowID string) value.Time {
	return h.Segment.Lane.ProgressOf(flowID).Watermark
}

// Unneeded returns the last segment that a merge of some flows does not need: the one
// that it has taken, or one from before the flows began, which may be gone.
func (h Head) Unneeded(flowIDs []string, taken int64) int64 {
	beforeFlows := h.Segment.Number
	for _, id := range flowIDs {
		if since := h.Segment.Lane.Flows[id].Since; since > 0 {
			beforeFlows = min(beforeFlows, since-1)
		}
	}
	return max(beforeFlows, taken)
}

// Heads are the heads of all lanes, by input and partition.
type Heads []Head

// Of returns the heads of the lanes that a flow reads.
func (heads Heads) Of(f *flow.Flow) Heads {
	return slices.DeleteFunc(slices.Clone(heads), func(h Head) bool { return !f.Reads(h.Input) })
}

// Watermark is a flow's lowest watermark in these lanes, or value.MaxTime if there are none.
func (heads Heads) Watermark(flowID string) value.Time {
	lowest := value.MaxTime
	for _, h := range heads {
		lowest = min(lowest, h.Watermark(flowID))
	}
	return lowest
}

// HaveUnmerged reports whether any of these lanes has a payload that the merge has not committed.
func (heads Heads) HaveUnmerged(merge *state.Merge) bool {
	return slices.ContainsFunc(heads, func(h Head) bool { return h.Segment.Lane.LastPayload > merge.Taken[h.Name] })
}

// Writers returns the instances that have lately written payloads to these lanes, in order.
func (heads Heads) Writers() []string {
	const lately = 5 * time.Minute // a batch can be held for nearly as long, while the merge catches up
	var newest value.Time
	for _, h := range heads {
		newest = max(newest, h.Segment.Lane.LastBatch)
	}
	var writers []string
	for _, h := range heads {
		if l := &h.Segment.Lane; l.Writer != "" && l.LastBatch > newest.Add(-lately) {
			writers = append(writers, l.Writer)
		}
	}
	slices.Sort(writers)
	return slices.Compact(writers)
}

// Outdated reports whether this process knows of a newer segment in any lane.
func (heads Heads) Outdated() bool {
	return slices.ContainsFunc(heads, func(h Head) bool { return h.Journal.Head().Number > h.Segment.Number })
}
