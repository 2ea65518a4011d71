package aggregate

import (
	"sluice/shared/query/udf"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// A Script is the code of a user aggregate.
type Script struct {
	Runner  *udf.Runner
	Env     func() udf.Env
	Missing error // the result if there is no Runner
}

// fewestToRun is how many rows a total needs to be worth a runtime of its own.
const fewestToRun = 16

// rowWidth is the number of a row's items: its value and its time.
const rowWidth = 2

// A scripted serves a user aggregate. The script's own state cannot be saved, so it keeps the rows.
type scripted struct {
	list
	isTotal bool
	run     *run
}

// A run is the life of one instance that rows enter and leave. Its results can
// depend on all that it has seen, as a sum of floats does, so a snapshot holds
// its steps and a new instance is put through them. A run ends when its past
// outgrows the window, which spreads the cost of the next start over as many rows.
type run struct {
	instance *udf.Aggregate // nil after a restore
	gone     []value.Value  // the items that have left
	steps    []step
}

// A step is one result. It counts the items that had entered and left by then.
type step struct {
	entered, left int
	env           udf.Env
}

func (s *scripted) enter(f *function, part *scripted) {
	s.isTotal = true
	s.list.enter(f, &part.list)
}

func (s *scripted) leave(f *function, part *scripted) {
	if s.run != nil {
		s.run.gone = append(s.run.gone, part.items...)
	}
	s.list.leave(f, &part.list)
}

// rows yields the rows between two counts of items.
func (s *scripted) rows(gone []value.Value, from, to int) udf.Rows {
	return func(yield func(value.Value, value.Time) bool) {
		for i := from; i < to; i += rowWidth {
			var row []value.Value
			if i < len(gone) {
				row = gone[i:]
			} else {
				row = s.items[i-len(gone):]
			}
			if !yield(row[0], row[1].Time()) {
				return
			}
		}
	}
}

func (s *scripted) result(f *function) (value.Value, error) {
	if f.script.Runner == nil {
		return value.Value{}, f.script.Missing
	}
	env := f.script.Env()
	if r := s.run; r != nil && len(r.gone) <= 2*len(s.items) && len(r.steps) <= 2*len(s.items) {
		if v, err := s.carryOn(f, env); err == nil {
			return v, nil
		}
	}
	instance := f.script.Runner.NewAggregate()
	v, err := instance.Step(env, s.rows(nil, 0, len(s.items)), nil)
	s.run = nil
	if err == nil && s.isTotal && instance.Reversible() && len(s.items) >= fewestToRun*rowWidth {
		s.run = &run{instance: instance, steps: []step{{entered: len(s.items), env: env}}}
	}
	return v, err
}

func (s *scripted) carryOn(f *function, env udf.Env) (v value.Value, err error) {
	r, done := s.run, len(s.run.steps)
	if r.instance == nil {
		r.instance, done = f.script.Runner.NewAggregate(), 0
	}
	r.steps = append(r.steps, step{len(r.gone) + len(s.items), len(r.gone), env})
	for i := done; i < len(r.steps) && err == nil; i++ {
		before, next := step{}, r.steps[i]
		if i > 0 {
			before = r.steps[i-1]
		}
		v, err = r.instance.Step(next.env, s.rows(r.gone, before.entered, next.entered), s.rows(r.gone, before.left, next.left))
	}
	return v, err
}

// Scripted reports whether a total holds more than its parts, and so needs EncodeTotal.
func (p *Pool) Scripted() bool { return len(p.scripts) > 0 }

// EncodeTotal appends what a total holds beside its parts.
func (p *Pool) EncodeTotal(dst []byte, total Cell) []byte {
	for _, f := range p.scripts {
		r := f.scripted.at(total).run
		dst = wire.AppendBool(dst, r != nil)
		if r == nil {
			continue
		}
		dst = wire.AppendInt(value.ArrayOf(r.gone).Encode(dst), len(r.steps))
		for _, s := range r.steps {
			dst = wire.AppendInt(wire.AppendInt(dst, s.entered), s.left)
			dst = wire.AppendInt(wire.AppendInt(dst, s.env.Now), int64(s.env.Seed))
		}
	}
	return dst
}

// RestoreTotal reads what EncodeTotal wrote, once the parts have entered again.
func (p *Pool) RestoreTotal(total Cell, r *wire.Reader) {
	for _, f := range p.scripts {
		if !r.Bool() {
			continue
		}
		s := f.scripted.at(total)
		s.run = &run{gone: value.Read(r).Clone().Items()}
		for range r.Count() {
			entered, left := r.Index(len(s.run.gone)+len(s.items)+1), r.Index(len(s.run.gone)+1)
			s.run.steps = append(s.run.steps, step{entered, left, udf.Env{Now: value.Time(r.Int()), Seed: uint64(r.Int())}})
		}
	}
}
