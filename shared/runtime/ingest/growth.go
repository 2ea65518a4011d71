package ingest

import (
	"time"

	"sluice/shared/runtime/budget"
)

// freeGrowth is how much a piece may grow beyond its bodies before it needs room in the budget.
const freeGrowth = 1 << 20

// A growth is a piece's room for what decompression and APPLY make of its bodies. That can be a thousand
// times what its request was admitted for, and every partition can have such bodies at once.
type growth struct {
	sent int // the size of the piece's bodies, as they came

	// A piece takes these in this order, so no two wait for each other.
	room, turn       budget.Grant
	hasRoom, hasTurn bool
	err              error // of a wait, which fails the piece and not the event
}

// growBody waits until the body in hand may take some bytes. One that is larger than a whole piece runs alone.
func (p *piece) growBody(bytes int) error {
	in := p.partition.ingest.Instance
	g := &p.growth
	if err := p.grow(bytes); err != nil || g.hasTurn || bytes <= max(in.Tuning.PieceBytes, freeGrowth) {
		return err
	}
	g.turn, g.err = p.wait(in.Budget.LargeBody, 1)
	g.hasTurn = g.err == nil
	return g.err
}

// grow waits until the piece may hold some bytes beyond its bodies.
func (p *piece) grow(bytes int) error {
	g := &p.growth
	if bytes <= freeGrowth || g.hasRoom || g.err != nil {
		return g.err
	}
	in := p.partition.ingest.Instance
	g.room, g.err = p.wait(in.Budget.Growth, int64(in.Tuning.PieceBytes))
	g.hasRoom = g.err == nil
	return g.err
}

func (p *piece) wait(pool *budget.Pool, bytes int64) (budget.Grant, error) {
	began := time.Now()
	defer func() { p.timer.excuse(time.Since(began)) }()
	return pool.Take(p.ctx, bytes)
}

func (g *growth) release() {
	g.turn.Release()
	g.room.Release()
	*g = growth{}
}
