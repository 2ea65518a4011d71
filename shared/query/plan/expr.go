package plan

import (
	"slices"

	"sluice/shared/query/builtin"
	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// An Expr is an operation on its Args. Its Op is one of syntax's, or one below.
type Expr struct {
	Pos    diag.Pos
	Op     syntax.Op
	Args   []*Expr
	Kind   value.Kind // value.Null unless every value has one kind
	Value  value.Value
	Column *Column
	Name   string
	Names  []string
	Call   builtin.Call
}

// The operations that have no operator.
const (
	Constant  syntax.Op = "constant"         // Value
	Read      syntax.Op = "column"           // Column
	Field     syntax.Op = "field"            // the field Name of a record
	Timestamp syntax.Op = "System.Timestamp" // the row's time
	Case      syntax.Op = "CASE"             // a condition and its result in turn, then the ELSE
	Cast      syntax.Op = "CAST"             // to Kind
	TryCast   syntax.Op = "TRY_CAST"
	Coalesce  syntax.Op = "COALESCE"
	Function  syntax.Op = "function" // Call, which is the built-in Name
	Script    syntax.Op = "udf"      // the user function Name
	Elapsed   syntax.Op = "elapsed"  // from one datetime to another, in units of Value ticks

	// A Record has a name for each argument, which is empty for a Spread. A named
	// field hides one that is spread, and an earlier spread hides a later one.
	Record syntax.Op = "record"
	// A Spread is all the fields of its first argument. If it has a Name, its
	// other arguments are the fields that the record could hide: where all are
	// missing, nothing is hidden.
	Spread syntax.Op = "*"

	// quoted is "text": the field of that name, or else the text itself.
	quoted syntax.Op = "quoted"
	// invalid stands for what had an error, and causes no more of them.
	invalid syntax.Op = "invalid"
)

func constant(pos diag.Pos, v value.Value) *Expr {
	return &Expr{Pos: pos, Op: Constant, Value: v, Kind: v.Kind()}
}

func read(c *Column) *Expr { return &Expr{Op: Read, Column: c, Kind: c.Kind} }

func operation(pos diag.Pos, op syntax.Op, args ...*Expr) *Expr {
	return &Expr{Pos: pos, Op: op, Args: args}
}

// firstOf returns the first of some expressions that is not NULL.
func firstOf(choices ...*Expr) *Expr {
	if len(choices) == 1 {
		return choices[0]
	}
	return &Expr{Op: Coalesce, Args: choices}
}

// Open reports whether a Record can have fields that are not known until it is built.
func (e *Expr) Open() bool { return slices.Contains(e.Names, "") }

// Walk visits e and all that is within it.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// rewrite copies e, with each outermost part for which replace has an answer replaced.
func (p *planner) rewrite(e *Expr, replace func(*Expr) *Expr) *Expr {
	p.spend(1)
	if other := replace(e); other != nil {
		return other
	}
	changed := *e
	changed.Args = p.rewriteAll(e.Args, replace)
	return &changed
}

func (p *planner) rewriteAll(list []*Expr, replace func(*Expr) *Expr) (changed []*Expr) {
	for _, e := range list {
		changed = append(changed, p.rewrite(e, replace))
	}
	return changed
}

// same reports whether two expressions, either of which may be absent, are alike.
func (p *planner) same(a, b *Expr) bool {
	p.spend(1)
	if a == nil || b == nil {
		return a == b
	}
	return a.Op == b.Op && a.Column == b.Column && a.Kind == b.Kind && value.SameName(a.Name, b.Name) &&
		sameValue(a.Value, b.Value) && slices.Equal(a.Names, b.Names) && p.allSame(a.Args, b.Args)
}

func (p *planner) allSame(a, b []*Expr) bool { return slices.EqualFunc(a, b, p.same) }

func sameValue(a, b value.Value) bool {
	equal, _ := value.Equal(a, b)
	return equal && a.Kind() == b.Kind()
}

// field returns x.name, as a column of its own where it can.
func (p *planner) field(x *Expr, name string) *Expr {
	p.spend(1)
	switch {
	case x.Op == invalid:
		return x
	case x.Op == Read && x.Column.field != nil:
		return x.Column.field(name)
	case x.Op != Record:
		return &Expr{Op: Field, Args: one(x), Name: name}
	}
	if named := p.named(x, name); named != nil {
		return named
	}
	if spread := p.spreadFields(x, name); spread != nil {
		return firstOf(spread...)
	}
	return constant(diag.Pos{}, value.Value{})
}

// named returns the field of a Record that has a name, or nil.
func (p *planner) named(record *Expr, name string) *Expr {
	p.spend(len(record.Names) / 8)
	for i, other := range record.Names {
		if other != "" && value.SameName(other, name) {
			return record.Args[i]
		}
	}
	return nil
}

// spreadFields returns the field of that name in each Spread of a Record.
func (p *planner) spreadFields(record *Expr, name string) (fields []*Expr) {
	for _, arg := range record.Args {
		if arg.Op == Spread {
			fields = append(fields, p.field(arg.Args[0], name))
		}
	}
	return fields
}

// record returns a Record of values, each of which is spread if it has no name.
func (p *planner) record(names []string, values []*Expr) *Expr {
	r := &Expr{Op: Record, Kind: value.Record, Names: names, Args: slices.Clone(values)}
	var spreads []*Expr
	for i, name := range names {
		if name == "" {
			r.Args[i] = &Expr{Op: Spread, Args: one(values[i])}
			spreads = append(spreads, r.Args[i])
		}
	}
	// The decoder can tell for nothing whether an event has a field, and the
	// event can then be copied out whole.
	if len(spreads) == 1 {
		if s, x := spreads[0], spreads[0].Args[0]; len(names) == 1 || x.Op == Read && x.Column.field != nil {
			s.Name = "probed"
			for _, name := range names {
				if name != "" {
					s.Args = append(s.Args, p.field(x, name))
				}
			}
		}
	}
	return r
}

// whole returns a Record as one value. An event that is only spread is itself.
func whole(record *Expr) *Expr {
	if len(record.Args) == 1 && record.Args[0].Op == Spread {
		if x := record.Args[0].Args[0]; x.Op == Read && x.Column.Kind == value.Record {
			return x
		}
	}
	return record
}
