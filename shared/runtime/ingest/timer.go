package ingest

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"sluice/shared/runtime/instance"
)

// A pieceTimer ends a piece of slow events while there is still time to store it, so that every
// try of a batch makes progress. It sets a flag, since reading the clock would slow each event.
type pieceTimer struct {
	timer    *time.Timer
	up       atomic.Bool
	deadline time.Time // for the body in hand when the time is up
	bodyTime time.Duration
}

// startPieceTimer allows at most half of the time that the invocation has left.
func startPieceTimer(ctx context.Context, tuning instance.Tuning) *pieceTimer {
	allowed := tuning.PieceTime
	if deadline, ok := ctx.Deadline(); ok {
		allowed = min(allowed, time.Until(deadline)/2)
	}
	t := &pieceTimer{deadline: time.Now().Add(allowed + tuning.BodyTime), bodyTime: tuning.BodyTime}
	t.timer = time.AfterFunc(allowed, func() { t.up.Store(true) })
	return t
}

func (t *pieceTimer) stop() { t.timer.Stop() }

// excuse gives the body in hand back some time in which it waited.
func (t *pieceTimer) excuse(waited time.Duration) { t.deadline = t.deadline.Add(waited) }

func (t *pieceTimer) isUp() bool { return t.up.Load() }

// overdue returns an error once the body in hand has had its time. A piece cannot end within a body,
// so one with many slow events would otherwise outlast every invocation.
func (t *pieceTimer) overdue() error {
	if t.isUp() && time.Now().After(t.deadline) {
		return fmt.Errorf("the events of this body have taken more than %v", t.bodyTime)
	}
	return nil
}
