package pipeline

import (
	"context"
	"log/slog"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
)

// A Config is one job with its services.
type Config struct {
	Name       string
	Deployment string // a digest of all that the job computes
	Program    *engine.Program
	Policy     engine.TimePolicy
	Inputs     []Input  // in the order of Program.Inputs
	Outputs    []Output // in the order of Program.Statements
	References References
	Store      store.Store

	// Start is the first output time, or value.MinTime. With StartNow it is
	// when the job first ran instead.
	Start    value.Time
	StartNow bool
	// End, unless it is zero, is the time from which no row is given.
	End value.Time

	// Instance is unique among the processes that can run at once.
	Instance string
	// Guest is for a tool beside a deployment. It never replaces that, and
	// delivers none of its rows: the tool's sinks may be others.
	Guest bool

	// Room, unless it is nil, fails when the state may grow no more.
	Room func() error

	Tuning   Tuning
	Now      func() time.Time
	Log      *slog.Logger
	Observer Observer // or nil
}

// An Input is one stream.
type Input struct {
	Name       string
	HubName    string
	Hub        stream.Source // for its partitions and for reading again, never for live events
	Format     format.Options
	Capture    sink.Sink // nil if raw events are not kept
	Partitions int       // as the job declares; the hub may have more
	Retention  time.Duration
	Reset      string // the command that resets the trigger's checkpoints
}

// An Output is where one statement's rows go.
type Output struct {
	Name        string // as job.yaml spells it
	Type        string
	Sink        sink.Sink
	Stop        bool   // wait at a bad event or row, and make no dead letter
	Fingerprint string // of the statement's state, with its inputs' hubs and formats
}

// References gives reference data.
type References interface {
	// Table returns the version in force at that time. It is the same for
	// every instance, and on every retry.
	Table(ctx context.Context, reference int, at value.Time) (*engine.Table, error)
}

// Tuning trades delay against calls to the store. No result depends on it.
type Tuning struct {
	MergeEvery  time.Duration // the least time between an instance's merges
	QuietEvery  time.Duration // and between its looks at quiet partitions
	Heartbeat   time.Duration // how often a lane with nothing to store records its progress
	Linger      time.Duration // how long after a batch its caller calls Settle
	Claim       time.Duration
	Skew        time.Duration // how far a clock may be from the hub's
	Rollout     time.Duration // how long a replaced deployment stays refused
	RetryAfter  time.Duration // the rest after a failed delivery from a queue
	StallAfter  time.Duration // how long an event waits before its trigger counts as stalled
	BlockSize   int           // fixed for the life of a job's state
	PieceBytes  int           // the most that one segment or commit holds, roughly
	BacklogMax  int64         // bytes in one queue, past which the job waits
	SnapshotMin int           // segments between snapshots
	Workers     int           // calls at once to the store and the sinks
}

// Deployed suits Azure, where every call to the store is billed.
var Deployed = Tuning{
	MergeEvery: 2 * time.Second, QuietEvery: 5 * time.Second, Heartbeat: time.Minute, Linger: 30 * time.Second,
	Claim: 20 * time.Second, Skew: 5 * time.Second, Rollout: 2 * time.Minute,
	RetryAfter: 15 * time.Second, StallAfter: 5 * time.Minute,
	BlockSize: 32, PieceBytes: 8 << 20, BacklogMax: 256 << 20, SnapshotMin: 64, Workers: 16,
}

// Local suits a laptop, where someone is watching.
var Local = func() Tuning {
	t := Deployed
	t.MergeEvery, t.QuietEvery, t.Heartbeat = 100*time.Millisecond, time.Second, time.Second
	t.Claim, t.Skew, t.Rollout = 5*time.Second, time.Second, 0
	t.RetryAfter, t.StallAfter, t.Linger = time.Second, time.Minute, 250*time.Millisecond
	return t
}()

// MemoryLimit is where a handler's garbage collector starts to work harder. It
// leaves room for the host on a 512 MB instance.
const MemoryLimit = 300 << 20
