package filerun

import (
	"slices"

	"sluice/shared/query/value"
)

// patience is how many batches may be out of order before a second reading is needed.
const patience = 4

// A timeline gives the watermark of one input's files, from the times of their batches.
type timeline struct {
	earliest  []value.Time // of each batch so far
	bounds    []value.Time // from an earlier reading: the earliest time after each batch
	watermark value.Time
}

// add notes the earliest time in the next batch.
func (t *timeline) add(earliest value.Time) {
	t.earliest = append(t.earliest, earliest)
	switch n := len(t.earliest); {
	case n <= len(t.bounds):
		t.watermark = t.bounds[n-1]
	case n >= patience:
		if guess := slices.Min(t.earliest[n-patience:]); guess != value.MaxTime {
			t.watermark = max(t.watermark, guess)
		}
	}
}

// exactBounds returns, for each batch, the earliest time in all those after it.
func (t *timeline) exactBounds() []value.Time {
	bounds := make([]value.Time, len(t.earliest))
	after := value.MaxTime
	for i, earliest := range slices.Backward(t.earliest) {
		bounds[i] = after
		after = min(after, earliest)
	}
	return bounds
}
