package plan

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

func (s *scope) bindAll(list []syntax.Expr) (bound []*Expr) {
	for _, x := range list {
		bound = append(bound, s.bind(x))
	}
	return bound
}

// bind resolves the names in an expression, and checks it.
func (s *scope) bind(x syntax.Expr) *Expr {
	s.spend(1)
	var e *Expr
	switch x := x.(type) {
	case *syntax.Literal:
		e = s.literal(x)
	case *syntax.Name:
		e = s.name(x.Ident)
	case *syntax.Field:
		e = s.path(x)
	case *syntax.Operation:
		e = s.operation(x)
	case *syntax.Case:
		e = s.caseExpr(x)
	case *syntax.Cast:
		e = &Expr{Op: Cast, Args: one(s.bind(x.X)), Kind: s.kind(x.Type)}
		if x.Try {
			e.Op = TryCast
		}
	case *syntax.Call:
		e = s.call(x)
	default:
		e = s.fail(diag.Errorf(x.Span(), "* is not a value here"))
	}
	if e.Op == Read {
		e.Column.noteMention(x.Span())
	}
	if isBareName(x) && e.Op == Coalesce {
		for _, c := range candidates(e) {
			c.Guesses = append(c.Guesses, x.Span())
		}
	}
	return at(x.Span(), e)
}

// fail records an error, and returns an expression that causes no more of them.
func (p *planner) fail(err *diag.Error) *Expr {
	p.errors.Add(err)
	return &Expr{Op: invalid}
}

func (s *scope) literal(x *syntax.Literal) *Expr {
	switch x.Kind {
	case syntax.True, syntax.False:
		return constant(x.Pos, value.Bool(x.Kind == syntax.True))
	case syntax.String:
		return constant(x.Pos, value.Text(x.Text))
	case syntax.Number:
		if n, err := strconv.ParseInt(x.Text, 10, 64); err == nil {
			return constant(x.Pos, value.Int(n))
		}
		f, err := strconv.ParseFloat(x.Text, 64)
		if err != nil {
			return s.fail(diag.Errorf(x.Pos, "this number is too large for a float"))
		}
		return constant(x.Pos, value.Double(f))
	}
	return null()
}

func (s *scope) timestamp() *Expr {
	s.touchAll()
	return rowTime()
}

// bindText binds x where text is usual. Published queries write "text" there,
// though double quotes name a column.
func (s *scope) bindText(x syntax.Expr) *Expr {
	name, ok := x.(*syntax.Name)
	if !ok || name.Quote != '"' {
		return s.bind(x)
	}
	e, sure := s.column(name.Ident)
	if sure {
		return s.bind(x)
	}
	s.warnings.Addf(name.Pos, "%s is read as text, unless the event has a column of that name", name.Excerpt()).
		Hint("write '%s' for text, or [%[1]s] for a column", name.Name)
	text := constant(name.Pos, value.Text(name.Name))
	if e == nil {
		return text
	}
	return operation(name.Pos, quoted, e, text)
}

func (s *scope) operation(x *syntax.Operation) *Expr {
	e := &Expr{Op: x.Op, Args: one(s.bind(x.Args[0]))}
	bind := s.bind
	if comparesWithText(x) {
		bind = s.bindText
	}
	for _, arg := range x.Args[1:] {
		e.Args = append(e.Args, bind(arg))
	}
	switch {
	case x.Op == syntax.Add && commonKind(e.Args) == value.String:
		e.Kind = value.String
	case x.Op == syntax.In:
		e.Lenient = mixesKinds(e.Args[1:])
	case x.Op == syntax.Like && len(e.Args) == 3:
		escape := e.Args[2]
		if escape.Op != Constant || utf8.RuneCountInString(escape.Value.Text()) != 1 {
			return s.fail(diag.Errorf(escape.Pos, "ESCAPE needs one character in single quotes"))
		}
	}
	return e
}

// mixesKinds reports whether a list has both text and another stated kind.
func mixesKinds(list []*Expr) bool {
	isText := func(e *Expr) bool { return e.Kind == value.String }
	isOther := func(e *Expr) bool { return e.Kind != value.String && e.Kind != value.Null }
	return slices.ContainsFunc(list, isText) && slices.ContainsFunc(list, isOther)
}

// comparesWithText reports whether text is usual on the right side of an operation.
func comparesWithText(x *syntax.Operation) bool {
	switch x.Op {
	case syntax.Equal, syntax.NotEqual, syntax.In, syntax.Like:
		_, leftIsLiteral := x.Args[0].(*syntax.Literal)
		return !leftIsLiteral
	}
	return false
}

func (s *scope) caseExpr(x *syntax.Case) *Expr {
	e := &Expr{Op: Case}
	var results []*Expr
	for i, when := range x.Whens {
		if x.Subject != nil {
			pos := x.Subject.Span().To(when.Span())
			when = &syntax.Operation{Pos: pos, Op: syntax.Equal, Args: []syntax.Expr{x.Subject, when}}
		}
		condition := s.bind(when)
		if x.Subject != nil {
			condition.Lenient = true // the values after WHEN need not have one type
		}
		result := s.bindText(x.Thens[i])
		e.Args = append(e.Args, condition, result)
		results = append(results, result)
	}
	otherwise := constant(x.Pos, value.Value{})
	if x.Else != nil {
		otherwise = s.bindText(x.Else)
		results = append(results, otherwise)
	}
	e.Args = append(e.Args, otherwise)
	widenConstants(results)
	e.Kind = commonKind(results)
	return e
}

// widenConstants makes floats of the whole constants among the results of a CASE if any
// result is stated to be a float. In T-SQL, a CASE has the highest type of its results.
func widenConstants(results []*Expr) {
	if !slices.ContainsFunc(results, func(r *Expr) bool { return r.Kind == value.Float }) {
		return
	}
	for _, result := range results {
		if result.Op == Constant && result.Kind == value.Bigint {
			result.Value = value.Double(result.Value.Float())
			result.Kind = value.Float
		}
	}
}
