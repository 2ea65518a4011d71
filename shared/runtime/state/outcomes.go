package state

import (
	"maps"

	"sluice/shared/query/value"
)

// remembered is about how many of the latest events or rows Outcomes stands for.
const remembered = 100

// Outcomes counts how many of the latest events or rows were good, and how many
// became dead letters. The status judges a job's health by it.
type Outcomes struct {
	Good   int64      `json:"good"`
	Bad    int64      `json:"bad,omitempty"`
	Streak int64      `json:"streak,omitempty"` // good ones since the last bad one
	At     value.Time `json:"at,omitempty"`     // when the last was counted
	BadAt  value.Time `json:"badAt,omitempty"`  // when the last bad one was
}

// NewOutcomes returns the outcomes of one batch.
func NewOutcomes(good, bad int, now value.Time) Outcomes {
	switch {
	case bad > 0:
		return Outcomes{Good: int64(good), Bad: int64(bad), At: now, BadAt: now}
	case good > 0:
		return Outcomes{Good: int64(good), Streak: int64(good), At: now}
	}
	return Outcomes{}
}

// Then returns the outcomes after later ones. Older ones fade as their number grows.
func (o Outcomes) Then(later Outcomes) Outcomes {
	o.Good += later.Good
	o.Bad += later.Bad
	if total := o.Good + o.Bad; total > 2*remembered {
		o.Bad = o.Bad * remembered / total
		o.Good = remembered - o.Bad
	}

	if later.BadAt != 0 {
		o.Streak = 0
	}
	o.Streak += later.Streak
	o.At = max(o.At, later.At)
	o.BadAt = max(o.BadAt, later.BadAt)
	if o.Bad == 0 {
		return Outcomes{Good: o.Good, Streak: o.Streak, At: o.At}
	}
	return o
}

// Bodies is the key of a lane's outcomes for the reading of messages. The other keys are flows' queues.
const Bodies = "bodies"

// OutcomesByKey holds a lane's outcomes. It is replaced whole, and never changed.
type OutcomesByKey map[string]Outcomes

// Then returns the outcomes after later ones.
func (o OutcomesByKey) Then(later OutcomesByKey) OutcomesByKey {
	if len(later) == 0 {
		return o
	}
	all := OutcomesByKey{}
	maps.Copy(all, o)
	for key, outcomes := range later {
		all[key] = all[key].Then(outcomes)
	}
	return all
}
