package state

import (
	"time"

	"sluice/shared/query/keygroup"
	"sluice/shared/query/value"
)

// Sharding is the progress of a merge that is split into shards. Its zero is a merge that is whole.
type Sharding struct {
	On bool `json:"on"`
	// CaughtUp says that the snapshot covers every segment taken, as it does after any round.
	CaughtUp bool   `json:"caughtUp,omitempty"`
	Round    *Round `json:"round,omitempty"` // the one that is open

	// NotBefore ends the rest after a round.
	NotBefore value.Time `json:"notBefore,omitempty"`
	// Busy is the time that operators have run since BusySince, over all instances.
	Busy      time.Duration `json:"busy,omitempty"`
	BusySince value.Time    `json:"busySince"`

	Amendments []Amendment `json:"amendments,omitempty"` // they wait for the next round
}

// A Round is one step of a sharded merge. It fixes all that its shards read, so any instance can run any of them.
type Round struct {
	Number     int64              `json:"number"`               // the version of the commit that opened it
	Lanes      map[string]Stretch `json:"lanes"`                // by name
	Flows      []RoundFlow        `json:"flows"`                // in the order of the job's stateful statements
	Amendments int                `json:"amendments,omitempty"` // how many of those that wait it takes
}

// FlowOf returns a flow's share of the round, which is empty if it has none.
func (r *Round) FlowOf(flowID string) RoundFlow {
	for _, f := range r.Flows {
		if f.ID == flowID {
			return f
		}
	}
	return RoundFlow{}
}

// A Stretch is the segments of a lane after one, up to and including the one taken.
type Stretch struct {
	After int64 `json:"after"`
	Taken
}

// A RoundFlow is one statement's share of a round.
type RoundFlow struct {
	ID        string             `json:"id"`
	Watermark value.Time         `json:"watermark"` // the round gives the rows stamped below it
	Shards    [][]keygroup.Range `json:"shards"`    // of each stage, in the order of their keys
}

// An Amendment is the payload of a replayed dead letter.
type Amendment struct {
	Flow     string     `json:"flow"`
	Input    string     `json:"input"` // by its name in the query
	Earliest value.Time `json:"earliest"`
	Payload  Extent     `json:"payload"` // among the snapshots
}
