package engine

import (
	"fmt"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// A transfer copies a decoder's slot to a register.
type transfer struct {
	slot     int
	register *value.Value
}

type transfers []transfer

func (list transfers) load(slots []value.Value) {
	for _, t := range list {
		*t.register = slots[t.slot]
	}
}

// A scanner loads the payload's columns of a scan.
type scanner struct {
	transfers
	declared  []*plan.Column
	converts  bool // convert has work to do
	evaluator *evaluator
}

func (ev *evaluator) scanner(scan *plan.Scan) scanner {
	s := scanner{evaluator: ev}
	for _, c := range scan.Columns {
		if c.Metadata == "" {
			s.transfers = append(s.transfers, transfer{ev.slots[c], ev.register(c)})
		}
		if c.Declared {
			s.declared = append(s.declared, c)
		}
	}
	s.converts = s.declared != nil || !ev.program.readsBits()
	return s
}

// convert gives the loaded row the types of its compatibility level, and then those of its CREATE TABLE.
func (s *scanner) convert() (err error) {
	if !s.evaluator.program.readsBits() {
		for _, t := range s.transfers {
			*t.register = t.register.WithoutBits()
		}
	}
	for _, c := range s.declared {
		register := s.evaluator.register(c)
		if register.IsMissing() {
			return fmt.Errorf("the column %s, which CREATE TABLE declares, is missing", c.Name)
		}
		if notation := s.evaluator.program.notation; notation != 0 {
			*register = register.In(notation)
		}
		*register, err = cast(*register, c.Kind)
		if err != nil {
			return fmt.Errorf("the column %s does not fit CREATE TABLE: %w", c.Name, err)
		}
	}
	return nil
}
