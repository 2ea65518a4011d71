package ingest

import (
	"fmt"

	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/driver"
	"sluice/shared/runtime/flow"
)

// A statement is what the routes that run a query share: a lane of the driver,
// and what becomes of the rows and failures that it gives.
type statement struct {
	*share
	lane *driver.Lane
}

func (s *share) newStatement(to driver.Receiver) *statement {
	p := s.piece
	added := &statement{share: s, lane: p.stage.Add(s.flow.Statement, to)}
	p.statements = append(p.statements, added)
	return added
}

// reset turns the lane to the piece's partition, whose time policy has the state clock.
func (s *statement) reset(clock []byte) error {
	driver.Empty(s.lane.Rows)
	s.lane.TakeCounts()
	if err := s.lane.SetClock(clock); err != nil {
		return fmt.Errorf("lane %s, output %s: %w", s.piece.partition.Name, s.flow.Name, err)
	}
	return nil
}

// runs says whether the statement runs on the event in hand, and returns the same.
func (s *statement) runs(takes bool) bool {
	s.lane.Skip = !takes
	return takes
}

// keeps reports whether the lane's row i is to be delivered, and counts it if so.
// index is its place among the rows of the event in hand.
func (s *statement) keeps(i, index int) bool {
	p := s.piece
	if !s.bounds.Holds(s.lane.Rows.Times[i]) || p.hasEarlierLetter(s.flow, index) {
		return false
	}
	p.size += len(s.lane.Row(i)) + flow.RowOverhead
	if p.fresh {
		p.tally.counts.Rows++
	}
	return true
}

// SetAside implements [driver.Receiver].
func (s *statement) SetAside(cause error) error {
	return s.piece.setAside(s.queryLetter(cause), s)
}

func (s *statement) queryLetter(cause error) *deadletter.Letter {
	letter := s.piece.newLetter(s.piece.event, deadletter.Query, cause.Error())
	letter.Part = s.piece.stage.Event.Part
	return letter
}

// Dropped implements [driver.Receiver]. The lane has counted the event.
func (*statement) Dropped(error) {}
