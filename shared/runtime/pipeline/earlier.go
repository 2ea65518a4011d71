package pipeline

import (
	"context"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/stream"
)

// earlier is the dead letters that a lane's events of one hour had before this
// process came to them.
//
// A deployment is followed by a redelivery of the last batch. If it mended what
// made an event a letter, the event would land now, and again when its letter is
// replayed. So an event that has a letter is left to that.
type earlier struct {
	from, until value.Time
	ids         map[string]bool
}

// recall has the lane's earlier letters cover an event that another deployment can have seen.
func (w *workspace) recall(enqueued value.Time) error {
	known := &w.lane.earlier
	if known.from <= enqueued && enqueued < known.until {
		return nil
	}
	if latest := w.p.started.Add(w.p.Tuning.Rollout + w.p.Tuning.Skew); enqueued >= latest {
		*known = earlier{from: latest, until: value.MaxTime}
		return nil
	}
	ctx, cancel := context.WithTimeout(w.tables.ctx, asideTimeout)
	defer cancel()
	hour := enqueued.Std().Truncate(time.Hour)
	ids, err := w.p.letters.OfHour(ctx, w.lane.name, hour)
	if err != nil && w.lane.stores {
		return err
	} else if err != nil { // direct outputs go on without the store
		w.p.Log.Warn("could not look for earlier dead letters", "error", err)
	}
	*known = earlier{value.TimeOf(hour), value.TimeOf(hour.Add(time.Hour)), ids}
	return nil
}

// hasLetter reports whether a flow's row is in an earlier letter: its event's, or its own.
func (w *workspace) hasLetter(f *flow, at stream.Position, part, index int) bool {
	ids := w.lane.earlier.ids
	if len(ids) == 0 {
		return false
	}
	name := func(stage deadletter.Stage, index int) string {
		letter := deadletter.Letter{
			Stage: stage, Outputs: []string{f.Name}, Source: w.lane.name, Sequence: at.Sequence, Enqueued: at.Enqueued.Std(), Part: part, Index: index,
		}
		return letter.Name()
	}
	return ids[name(deadletter.Decode, 0)] || ids[name(deadletter.Query, 0)] || ids[name(deadletter.Output, index)]
}
