package stream

// Positions are a source's rules for the places of its events.
//
// Every source numbers the events of a partition in rising order, and so one
// [Mark.Covers] tells repeats in lanes and sinks alike. Sources differ in whether
// numbers can be skipped, whether times can go back, and what they need to read on.
type Positions interface {
	// Take returns the mark after an event that m does not cover.
	Take(m Mark, e *Event) Mark
	// Missing counts the events between the mark and the one at p. It is 0 if the
	// source cannot tell.
	Missing(m Mark, p Position) int64
	// Before reports whether the event at a came before the event at b.
	Before(a, b Position) bool
}

// Consecutive is the rules of Event Hubs: no number is skipped, and times never
// go back. The numbers start again when the hub is recreated.
type Consecutive struct{}

// Take implements [Positions].
func (Consecutive) Take(m Mark, e *Event) Mark { return m.Take(e.Position) }

// Missing implements [Positions].
func (Consecutive) Missing(m Mark, p Position) int64 {
	switch {
	case !m.Started() || m.Covers(p):
		return 0
	case p.Sequence < m.Next:
		return p.Sequence // the hub was recreated
	}
	return p.Sequence - m.Next
}

// Before implements [Positions].
func (Consecutive) Before(a, b Position) bool {
	return a.Sequence < b.Sequence && a.Enqueued <= b.Enqueued
}
