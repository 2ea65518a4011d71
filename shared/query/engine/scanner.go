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
	return s
}

// convert checks the loaded row against its CREATE TABLE, and converts its columns.
func (s *scanner) convert() (err error) {
	for _, c := range s.declared {
		register := s.evaluator.register(c)
		if register.IsMissing() {
			return fmt.Errorf("the column %s, which CREATE TABLE declares, is missing", c.Name)
		}
		*register, err = cast(*register, c.Kind)
		if err != nil {
			return fmt.Errorf("the column %s does not fit CREATE TABLE: %w", c.Name, err)
		}
	}
	return nil
}
