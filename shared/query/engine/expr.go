package engine

import (
	"slices"

	"sluice/shared/query/builtin"
	"sluice/shared/query/plan"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// An expr gives a value of the row in hand. Columns and constants, which most
// are, need no call.
type expr struct {
	at   *value.Value
	eval func() (value.Value, error)
}

func (e *expr) get() (value.Value, error) {
	if e.at != nil {
		return *e.at, nil
	}
	return e.eval()
}

// An exprs evaluates several expressions into memory of its own.
type exprs struct {
	list   []expr
	values []value.Value
}

func (m *machine) exprs(list []*plan.Expr) *exprs {
	e := &exprs{values: make([]value.Value, len(list))}
	for _, item := range list {
		e.list = append(e.list, m.expr(item))
	}
	return e
}

// get returns values that are valid until its next call.
func (e *exprs) get() (values []value.Value, err error) {
	for i := range e.list {
		if at := e.list[i].at; at != nil {
			e.values[i] = *at
		} else if e.values[i], err = e.list[i].eval(); err != nil {
			return nil, err
		}
	}
	return e.values, nil
}

// appendKey appends bytes that are the same for rows of one group.
func (e *exprs) appendKey(dst []byte) ([]byte, error) {
	values, err := e.get()
	for _, v := range values {
		dst = v.AppendKey(dst)
	}
	return dst, err
}

func isConstant(e *plan.Expr) bool {
	return e.Op != plan.Read && e.Op != plan.Timestamp && e.Op != plan.Script && allConstant(e.Args)
}

func allConstant(list []*plan.Expr) bool {
	return !slices.ContainsFunc(list, func(e *plan.Expr) bool { return !isConstant(e) })
}

func (m *machine) expr(e *plan.Expr) expr {
	switch e.Op {
	case plan.Constant:
		return expr{at: new(e.Value)}
	case plan.Read:
		return expr{at: m.register(e.Column)}
	}
	eval := m.computed(e)
	if isConstant(e) {
		if v, err := eval(); err == nil {
			return expr{at: &v}
		}
	}
	return expr{eval: eval}
}

func (m *machine) computed(e *plan.Expr) func() (value.Value, error) {
	switch e.Op {
	case plan.Timestamp:
		return func() (value.Value, error) { return value.Instant(m.now), nil }
	case plan.Field:
		return m.unary(e, func(v value.Value) (value.Value, error) { return v.Field(e.Name), nil })
	case plan.Cast:
		return m.unary(e, func(v value.Value) (value.Value, error) { return cast(v, e.Kind) })
	case plan.TryCast:
		return m.unary(e, func(v value.Value) (value.Value, error) {
			v, _ = cast(v, e.Kind)
			return v, nil
		})
	case plan.Case:
		return m.caseExpr(e)
	case plan.Coalesce:
		return m.coalesce(e)
	case plan.Record:
		return m.record(e)
	case plan.Function:
		return m.call(e, m.functionArguments(e), e.Call)
	case plan.Script:
		runner := m.runner(e.Name)
		return m.call(e, m.exprs(e.Args), func(args []value.Value) (value.Value, error) {
			if runner == nil {
				return value.Value{}, noScript(e.Name)
			}
			return runner.Call(m.scriptEnv(), args)
		})
	case plan.Elapsed:
		unit := e.Value.Float()
		return m.binary(e, func(from, to value.Value) (value.Value, error) {
			return value.Double(float64(to.Time()-from.Time()) / unit), nil
		})
	case syntax.BitNot:
		return m.unary(e, bitNot)
	}
	if e.Op == syntax.Subtract && len(e.Args) == 1 {
		return m.unary(e, negate)
	}
	if operator := operators[e.Op]; operator != nil {
		return m.binary(e, operator)
	}
	test := m.condition(e)
	return func() (value.Value, error) {
		t, err := test()
		if t == unknown {
			return value.Value{}, err
		}
		return value.Bool(t == yes), err
	}
}

// cast gives NULL with its error. A float is read, so that one out of range fails here.
func cast(v value.Value, kind value.Kind) (value.Value, error) {
	v, err := v.To(kind)
	if err == nil && kind == value.Float && v.Kind() == kind {
		v, err = finite(v.Float())
	}
	if err != nil {
		return value.Value{}, err
	}
	return v, nil
}

// unary applies a function that gives NULL for NULL.
func (m *machine) unary(e *plan.Expr, f func(value.Value) (value.Value, error)) func() (value.Value, error) {
	arg := m.expr(e.Args[0])
	return func() (value.Value, error) {
		v, err := arg.get()
		if err != nil || v.IsNull() {
			return value.Value{}, err
		}
		v, err = f(v)
		return v, failure(e.Pos, err)
	}
}

// binary applies a function that gives NULL if either value is NULL.
func (m *machine) binary(e *plan.Expr, f func(a, b value.Value) (value.Value, error)) func() (value.Value, error) {
	left, right := m.expr(e.Args[0]), m.expr(e.Args[1])
	return func() (value.Value, error) {
		a, err := left.get()
		if err != nil || a.IsNull() {
			return value.Value{}, err
		}
		b, err := right.get()
		if err != nil || b.IsNull() {
			return value.Value{}, err
		}
		a, err = f(a, b)
		return a, failure(e.Pos, err)
	}
}

func (m *machine) call(e *plan.Expr, args *exprs, f builtin.Call) func() (value.Value, error) {
	return func() (value.Value, error) {
		values, err := args.get()
		if err != nil {
			return value.Value{}, err
		}
		v, err := f(values)
		return v, failure(e.Pos, err)
	}
}

// functionArguments reads a constant date once, and not in every call.
func (m *machine) functionArguments(e *plan.Expr) *exprs {
	args, wanted := m.exprs(e.Args), builtin.Lookup(e.Name).Args
	for i, arg := range e.Args {
		if arg.Op == plan.Constant && wanted[min(i, len(wanted)-1)] == value.Datetime {
			if v, err := arg.Value.To(value.Datetime); err == nil {
				args.list[i].at = &v
			}
		}
	}
	return args
}

func (m *machine) caseExpr(e *plan.Expr) func() (value.Value, error) {
	var tests []condition
	var results []expr
	for i := 0; i+1 < len(e.Args); i += 2 {
		tests, results = append(tests, m.condition(e.Args[i])), append(results, m.expr(e.Args[i+1]))
	}
	otherwise := m.expr(e.Args[len(e.Args)-1])
	return func() (value.Value, error) {
		for i, test := range tests {
			if t, err := test(); err != nil {
				return value.Value{}, err
			} else if t == yes {
				return results[i].get()
			}
		}
		return otherwise.get()
	}
}

func (m *machine) coalesce(e *plan.Expr) func() (value.Value, error) {
	choices := m.exprs(e.Args).list
	return func() (null value.Value, _ error) {
		for i := range choices {
			v, err := choices[i].get()
			if err != nil || !v.IsNull() {
				return v, err
			}
			if !v.IsMissing() {
				null = v
			}
		}
		return null, nil
	}
}
