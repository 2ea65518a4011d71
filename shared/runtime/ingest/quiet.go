package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// MergeState is what a lane needs to know to tell whether moving its time is worth a segment.
type MergeState struct {
	Committed *state.Merge
	Heads     lane.Heads
	// NoBatchMayFollow says that the caller is the tick, which leaves nothing for later.
	NoBatchMayFollow bool
}

// Tend does for a lane what its trigger will not, unless a batch is in it. It
// moves the time of a quiet partition and, for the tick, goes on with a rebuild.
func (in *Ingest) Tend(ctx context.Context, l *lane.Lane, merge MergeState) error {
	p := in.partition(l)
	if !p.mu.TryLock() {
		return nil
	}
	defer p.mu.Unlock()

	err := p.tend(ctx, merge)
	return in.Instance.Report(ctx, state.NewTopic(state.TopicPartition, l.Name), err)
}

func (p *partition) tend(ctx context.Context, merge MergeState) error {
	if !p.stores {
		return nil
	}
	if merge.NoBatchMayFollow {
		if err := p.rebuild(ctx, nil); err != nil {
			return err
		}
	}
	return p.moveTimeIfQuiet(ctx, merge)
}

// moveTimeIfQuiet moves a lane's time to the clock if its partition has nothing unread.
//
// Quiet is not behind. The clock is read first and the hub second: any event
// that the hub does not know of then arrives after that reading.
func (p *partition) moveTimeIfQuiet(ctx context.Context, merge MergeState) error {
	piece := p.newPiece(ctx)
	defer piece.release()
	if err := piece.begin(ctx, nil); err != nil {
		return err
	}

	in := p.ingest.Instance
	piece.arrived = in.Now().Add(-in.Tuning.Skew)
	closesSomething := false
	for _, r := range piece.storedRoutes() {
		if r.quiet(piece.arrived, merge) {
			closesSomething = true
		}
	}
	if !closesSomething {
		return nil
	}

	inHub, err := p.input.Hub.Partition(ctx, p.Partition)
	if errors.Is(err, stream.ErrNotFound) {
		inHub.Empty = true // the hub was recreated with fewer partitions
	} else if err != nil {
		return fmt.Errorf("ask the hub about %s: %w", p.Name, err)
	}
	if piece.hasUnread(inHub) {
		return nil
	}
	return ignoreStale(piece.record(ctx))
}

func (p *piece) hasUnread(inHub stream.Partition) bool {
	awaits := func(r storedRoute) bool { return r.awaits(inHub.Last) }
	return !inHub.Empty && slices.ContainsFunc(p.storedRoutes(), awaits)
}

func (p *piece) storedRoutes() []storedRoute {
	var stored []storedRoute
	for _, r := range p.routes {
		if r, ok := r.(storedRoute); ok {
			stored = append(stored, r)
		}
	}
	return stored
}

// End records that no event will follow in a lane, so that its windows and files close.
func (in *Ingest) End(ctx context.Context, l *lane.Lane) error {
	p := in.partition(l)
	if !p.stores {
		return p.heartbeat(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()

	piece := p.newPiece(ctx)
	defer piece.release()
	if err := piece.begin(ctx, nil); err != nil {
		return err
	}
	if piece.head.Lane.Arrived == lastWatermark {
		return nil
	}
	piece.arrived = lastWatermark
	for _, r := range piece.storedRoutes() {
		r.end()
	}
	return piece.record(ctx)
}
