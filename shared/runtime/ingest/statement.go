package ingest

import (
	"fmt"

	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/driver"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/state"
)

// A statement is what the routes that run a query share: a lane of the driver,
// and what becomes of the rows and failures that it gives.
type statement struct {
	*share
	lane *driver.Lane

	// good counts the rows that it gave or, with state, the messages that it took.
	// bad counts its dead letters.
	good, bad int
}

func (s *share) newStatement(to driver.Receiver) *statement {
	p := s.piece
	added := &statement{share: s, lane: p.stage.Add(s.flow.Statement, to)}
	p.statements = append(p.statements, added)
	return added
}

// reset turns the lane to the piece's partition, and to how far the statement has read it.
func (s *statement) reset(read state.Progress) error {
	if s.piece.partition.input.Writers != nil {
		s.lane.Chain = read.Chain.Clone()
	}
	s.good, s.bad = 0, 0
	driver.Empty(s.lane.Rows)
	s.lane.TakeCounts()
	if err := s.lane.SetClock(read.Clock); err != nil {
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
	s.good++
	p.size += len(s.lane.Row(i)) + flow.RowOverhead
	if p.fresh {
		p.tally.counts.Rows++
	}
	return true
}

// SetAside implements [driver.Receiver].
func (s *statement) SetAside(cause error) error { return s.setAside(s.queryLetter(cause)) }

func (s *statement) setAside(letter *deadletter.Letter) error {
	s.bad++
	return s.piece.setAside(letter, s)
}

func (s *statement) queryLetter(cause error) *deadletter.Letter {
	letter := s.piece.newLetter(s.piece.event, deadletter.Query, cause.Error())
	letter.Part = s.piece.stage.Event.Part
	return letter
}

// Dropped implements [driver.Receiver]. The lane has counted the event.
func (*statement) Dropped(error) {}
