package engine

import (
	"fmt"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// connect compiles the tree below n so that its rows go to next. own may take a
// node over, and must do so for all but the stateless operators.
func (m *machine) connect(n *plan.Node, next push, own func(*plan.Node, push) bool) {
	if own(n, next) {
		return
	}
	next = m.counted(n, next)
	switch op := n.Op.(type) {
	case *plan.Compute:
		next = m.compute(op.Columns, op.Exprs, next)
	case *plan.Filter:
		next = m.filter(op.Condition, next)
	case *plan.Apply:
		next = m.apply(op, next)
	case *plan.Join:
		next = m.lookup(n, op, next)
	case *plan.Union:
		for i, input := range n.Inputs {
			m.connect(input, m.compute(op.Columns, op.Arms[i], next), own)
		}
		return
	}
	m.connect(n.Inputs[0], next, own)
}

func (m *machine) compute(columns []*plan.Column, list []*plan.Expr, next push) push {
	registers, values := m.layout(columns), m.exprs(list).list
	return func() (err error) {
		for i, register := range registers {
			*register, err = values[i].get()
			if err != nil {
				return err
			}
		}
		return next()
	}
}

func (m *machine) filter(e *plan.Expr, next push) push {
	test := m.condition(e)
	return func() error {
		if t, err := test(); t != yes {
			return err
		}
		return next()
	}
}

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
	declared []*plan.Column
	machine  *machine
}

func (m *machine) scanner(scan *plan.Scan) scanner {
	s := scanner{machine: m}
	for _, c := range scan.Columns {
		if c.Metadata == "" {
			s.transfers = append(s.transfers, transfer{m.slots[c], m.register(c)})
		}
		if c.Declared {
			s.declared = append(s.declared, c)
		}
	}
	return s
}

// convert holds the loaded row to its CREATE TABLE.
func (s *scanner) convert() (err error) {
	for _, c := range s.declared {
		register := s.machine.register(c)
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

// MaxExpansion limits the rows that APPLY makes of one event. Each APPLY of a
// statement multiplies them.
const MaxExpansion = 1_000_000

func (m *machine) apply(op *plan.Apply, next push) push {
	arg, all, position := m.expr(op.Arg), m.layout(op.Columns), new(value.Value)
	var parts []*plan.Column
	for _, c := range op.Columns {
		if c.Metadata == plan.Position {
			position = m.register(c)
		} else {
			parts = append(parts, c)
		}
	}
	wanted, expand := value.Array, m.expander(op, parts, position, next)
	if op.Properties {
		wanted = value.Record
	}
	return func() error {
		v, err := arg.get()
		if err != nil {
			return err
		}
		if v.Kind() != wanted && !v.IsNull() {
			_, err = v.To(wanted)
			return failure(op.Pos, err)
		}
		rows, err := expand(v)
		m.expanded += int(rows)
		if err == nil && m.expanded > MaxExpansion {
			err = failure(op.Pos, fmt.Errorf("APPLY makes more than %d rows of one event", MaxExpansion))
		}
		if rows > 0 || err != nil || !op.Outer {
			return err
		}
		all.clear()
		return next()
	}
}

// expander returns a function that pushes a row for each item of a value, and counts them.
func (m *machine) expander(op *plan.Apply, parts []*plan.Column, position *value.Value, next push) func(value.Value) (int64, error) {
	if shape := m.elements[op]; shape != nil {
		var loads transfers
		for _, c := range parts {
			loads = append(loads, transfer{m.slots[c], m.register(c)})
		}
		width := shape.Width()
		return func(array value.Value) (rows int64, err error) {
			for slots := array.Items(); len(slots) > 0 && err == nil; slots, rows = slots[width:], rows+1 {
				*position = value.Int(rows)
				loads.load(slots)
				err = next()
			}
			return rows, err
		}
	}
	return func(v value.Value) (rows int64, err error) {
		for cursor := v.Cursor(); err == nil; rows++ {
			item, ok := cursor.Next()
			if !ok {
				break
			}
			*position = value.Int(rows)
			if op.Properties {
				*position = item
				item, _ = cursor.Next()
			}
			for _, c := range parts {
				field := item
				for _, name := range c.Path {
					field = field.Field(name)
				}
				*m.register(c) = field
			}
			err = next()
		}
		return rows, err
	}
}
