package stream

import "sluice/shared/query/value"

// A Mark tells the events of one partition that were taken from those that
// were not, whatever the batch boundaries. The zero Mark has taken none.
type Mark struct {
	Next      int64      `json:"next"`          // one above the last sequence number taken
	Enqueued  value.Time `json:"enqueued"`      // the greatest enqueued time taken
	Recreated value.Time `json:"cut,omitempty"` // Enqueued when the hub was last recreated; 0 if never
}

// Covers reports whether the event at p is a repeat.
func (m Mark) Covers(p Position) bool {
	if m.Recreated != 0 && p.Enqueued <= m.Recreated {
		return true // from the hub as it was before it was recreated
	}
	return p.Sequence < m.Next && p.Enqueued <= m.Enqueued
}

// Take returns the mark after the event at p, which m must not cover.
func (m Mark) Take(p Position) Mark {
	if p.Sequence < m.Next {
		// A number that was taken, at a later time: the hub was recreated.
		m.Recreated = m.Enqueued
	}
	m.Next, m.Enqueued = p.Sequence+1, max(m.Enqueued, p.Enqueued)
	return m
}
