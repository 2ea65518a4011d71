package ingest

import (
	"context"
	"errors"

	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/lane"
	"sluice/shared/runtime/state"
)

// Heartbeat records, for the status, the progress of a lane's batches that had nothing to store.
func (in *Ingest) Heartbeat(ctx context.Context, l *lane.Lane) error {
	return in.partition(l).heartbeat(ctx)
}

func (p *partition) startHeartbeat(ctx context.Context) {
	in := p.ingest.Instance
	in.Start(ctx, &p.heartbeats, func(ctx context.Context) error {
		if !p.unrecorded.heartbeatDue(in) {
			return nil
		}
		err := p.heartbeat(ctx)
		if err != nil {
			in.Log.Warn("could not record progress for the status", "error", err)
		}
		return err
	})
}

// heartbeat records a piece with no events. It needs no lock: a batch that it
// overtakes finds its segment stale, and tries again.
func (p *partition) heartbeat(ctx context.Context) error {
	if !p.unrecorded.beginHeartbeat(p.ingest.Instance.Clock()) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, instance.StatusTimeout)
	defer cancel()

	head, err := p.Journal.Refresh(ctx)
	if err != nil {
		return err
	}
	generation, err := p.ingest.Generations.AsOf(ctx, head)
	if err != nil {
		return err
	}

	piece := p.newPiece(ctx)
	defer piece.release()
	if err := piece.beginAt(head, generation, nil); err != nil {
		return err
	}
	return ignoreStale(piece.record(ctx)) // the next heartbeat carries these counts too
}

func ignoreStale(err error) error {
	if errors.Is(err, state.ErrStale) {
		return nil
	}
	return err
}
