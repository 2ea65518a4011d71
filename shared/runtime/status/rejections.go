package status

import (
	"context"
	"fmt"
	"math"
	"slices"

	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/state"
)

// A job is unhealthy if at least minRejected, and at least minShare, of its latest
// events or rows are dead letters that still wait.
const (
	minRejected = 3
	minShare    = 0.25
	// A fault counts as mended after a run of good rows that it would allow less often than this.
	byChance = 0.01
)

// A verdict is the sum of the outcomes that the lanes or queues have for one thing.
type verdict struct{ bad, total int64 }

// judge reports whether outcomes show a fault that stands. waiting is how many
// dead letters it has that are not replayed.
func judge(all []state.Outcomes, waiting int) (v verdict, failing bool) {
	var lastBad value.Time
	for _, o := range all {
		v.bad += o.Bad
		v.total += o.Good + o.Bad
		lastBad = max(lastBad, o.BadAt)
	}
	share := float64(v.bad) / float64(v.total)

	// Only good rows where there were bad ones show a mending: one partition can be bad alone.
	var goodSince int64
	for _, o := range all {
		if o.Bad > 0 && o.At >= lastBad {
			goodSince += o.Streak
		}
	}
	mended := math.Pow(1-share, float64(goodSince)) < byChance

	standing := min(v.bad, int64(waiting))
	return v, !mended && standing >= minRejected && float64(standing) >= minShare*float64(v.total)
}

// rejections returns a cause for each input and output that rejects a large share.
func (r *Reader) rejections(ctx context.Context, commit *state.Entry, heads lane.Heads, ids []string) []Cause {
	var causes []Cause
	add := func(cause Cause, subject, what string, letters []string, outcomes []state.Outcomes) bool {
		v, failing := judge(outcomes, len(letters))
		if !failing {
			return false
		}
		cause.Kind = Rejecting
		cause.Text = fmt.Sprintf("%s: %d%% of its latest %s are dead letters", subject, 100*v.bad/v.total, what)
		if letter, err := r.Instance.Letters.Get(ctx, letters[len(letters)-1]); err == nil {
			cause.Text += "; the last: " + letter.Reason
		}
		causes = append(causes, cause)
		return true
	}

	for i, input := range r.Job.Inputs {
		var letters []string
		var outcomes []state.Outcomes
		for _, head := range heads {
			if head.Input == i {
				letters = append(letters, deadletter.Undecoded(ids, head.Name)...)
				outcomes = append(outcomes, head.Segment.Lane.Outcomes[state.Bodies])
			}
		}
		slices.Sort(letters)
		add(Cause{}, "input "+input.Name, "messages", letters, outcomes)
	}

	for _, f := range r.Job.Flows {
		var inLanes []state.Outcomes
		inQueues := []state.Outcomes{commit.Queues[f.Queue].Outcomes}
		for _, head := range heads {
			inLanes = append(inLanes, head.Segment.Lane.Outcomes[f.Queue])
			inQueues = append(inQueues, head.Segment.Queues[f.Queue].Outcomes)
		}
		cause, letters := Cause{Output: f.Name}, deadletter.MissedBy(ids, f.Name)
		if !add(cause, "output "+f.Name, "rows", letters, inLanes) {
			add(cause, "output "+f.Name, "rows", letters, inQueues)
		}
	}
	return causes
}
