package engine

import (
	"fmt"

	"sluice/shared/query/diag"
	"sluice/shared/query/engine/aggregate"
	"sluice/shared/query/plan"
	"sluice/shared/query/udf"
	"sluice/shared/query/value"
)

// A machine is what the closures of one lane or merge share. The row in hand is
// in its registers, and stamped now.
type machine struct {
	*Statement
	registers []value.Value
	now       value.Time
	tables    Tables
	runners   map[string]*udf.Runner
	// scriptEnv gives user functions a clock and a seed that a retry would give again.
	scriptEnv func() udf.Env
	counts    []int64
	expanded  int // rows that APPLY has made of the event in hand
}

// A push hands the row in the registers to an operator.
type push func() error

func (s *Statement) newMachine(tables Tables) *machine {
	m := &machine{Statement: s, registers: make([]value.Value, s.plan.Registers), tables: tables, runners: map[string]*udf.Runner{}}
	m.scriptEnv = func() udf.Env { return udf.Env{} }
	if s.program.options.CountRows {
		m.counts = make([]int64, len(s.plan.Nodes))
	}
	return m
}

// RowCounts returns how many rows have left each of the statement's Operators
// here. It is nil unless the options asked for it.
func (m *machine) RowCounts() []int64 { return m.counts }

func (m *machine) counted(n *plan.Node, next push) push {
	if m.counts == nil {
		return next
	}
	count := &m.counts[n.ID]
	return func() error {
		*count++
		return next()
	}
}

func (m *machine) register(c *plan.Column) *value.Value { return &m.registers[c.Register] }

// A layout is the registers of some columns.
type layout []*value.Value

func (m *machine) layout(columns []*plan.Column) layout {
	l := make(layout, len(columns))
	for i, c := range columns {
		l[i] = m.register(c)
	}
	return l
}

func (l layout) load(values []value.Value) {
	for i, register := range l {
		*register = values[i]
	}
}

func (l layout) clear() {
	for _, register := range l {
		*register = value.Value{}
	}
}

func (l layout) appendCopies(dst []value.Value) []value.Value {
	for _, register := range l {
		dst = append(dst, register.Clone())
	}
	return dst
}

// decode loads what encode wrote, and borrows it.
func (l layout) decode(b []byte) {
	for _, register := range l {
		*register, b, _ = value.Decode(b) // it was under a checksum
	}
}

func (l layout) encode(dst []byte) []byte {
	for _, register := range l {
		dst = register.Encode(dst)
	}
	return dst
}

// runner returns nil for a function that a lone query has no source for.
func (m *machine) runner(name string) *udf.Runner {
	if script := m.program.scripts[name]; m.runners[name] == nil && script != nil {
		m.runners[name] = script.NewRunner()
	}
	return m.runners[name]
}

func noScript(name string) error { return fmt.Errorf("the user function %s has no source", name) }

func (m *machine) userAggregate(name string) *aggregate.Script {
	return &aggregate.Script{Runner: m.runner(name), Env: func() udf.Env { return m.scriptEnv() }, Missing: noScript(name)}
}

// An Error is the failure of an expression on one row.
type Error struct {
	Pos   diag.Pos
	Cause error
}

func (e *Error) Error() string {
	if e.Pos.Source == nil {
		return e.Cause.Error()
	}
	return fmt.Sprintf("%s: %s: %v", e.Pos.Place(), e.Pos.Excerpt(), e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// failure returns nil if there is no cause.
func failure(pos diag.Pos, cause error) error {
	if cause == nil {
		return nil
	}
	return &Error{pos, cause}
}

// mix scrambles a number into a seed, as SplitMix64 does.
func mix(seed, n uint64) uint64 {
	z := seed + n + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
