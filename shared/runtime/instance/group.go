package instance

import (
	"context"
	"sync"
)

// A Group counts the calls and the background work of one job, so that it can
// be stopped. It is safe for concurrent use.
type Group struct {
	ctx    context.Context // of the background work
	cancel context.CancelFunc

	mu      sync.Mutex
	busy    int
	idle    chan struct{} // closed while busy is 0
	stopped bool
}

// NewGroup returns a group with nothing in it.
func NewGroup() *Group {
	g := &Group{idle: make(chan struct{})}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	close(g.idle)
	return g
}

// Enter counts a call in, unless the group has stopped. The call ends with Leave.
func (g *Group) Enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return false
	}
	if g.busy == 0 {
		g.idle = make(chan struct{})
	}
	g.busy++
	return true
}

// Leave counts a call out.
func (g *Group) Leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy--
	if g.busy == 0 {
		close(g.idle)
	}
}

// Go is a [Runner] that gives the work a goroutine.
func (g *Group) Go(work func(ctx context.Context)) bool {
	if !g.Enter() {
		return false
	}
	go func() {
		defer g.Leave()
		work(g.ctx)
	}()
	return true
}

// Wait returns nil once nothing is running.
func (g *Group) Wait(ctx context.Context) error {
	g.mu.Lock()
	idle := g.idle
	g.mu.Unlock()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Stop lets nothing more in, and waits for what is running. When ctx ends, the
// background work is cancelled.
func (g *Group) Stop(ctx context.Context) {
	g.mu.Lock()
	g.stopped = true
	g.mu.Unlock()

	_ = g.Wait(ctx) // what is left is cancelled
	g.cancel()
	_ = g.Wait(context.WithoutCancel(ctx))
}
