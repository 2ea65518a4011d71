package plan

import (
	"slices"
	"strconv"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// at returns e as it is written at pos.
func at(pos diag.Pos, e *Expr) *Expr {
	placed := *e
	placed.Pos = pos
	return &placed
}

func (s *scope) bindAll(list []syntax.Expr) (bound []*Expr) {
	for _, x := range list {
		bound = append(bound, s.bind(x))
	}
	return bound
}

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
		s.mention(e.Column, x.Span())
	} else if _, bare := x.(*syntax.Name); bare && e.Op == Coalesce {
		for _, c := range candidates(e) {
			c.Guesses = append(c.Guesses, x.Span())
		}
	}
	return at(x.Span(), e)
}

func (p *planner) fail(err *diag.Error) *Expr {
	p.errors.Add(err)
	return &Expr{Op: invalid}
}

// mention notes where the query asks for a field, in case no event has it.
func (p *planner) mention(c *Column, pos diag.Pos) {
	if c.Mention.Source == nil {
		c.Mention = pos
	}
}

// candidates returns the fields of which a bare name in a join is the first that
// an event has, or nil if the name can also be something else.
func candidates(e *Expr) (fields []*Column) {
	if e.Op == Read && e.Column.Path != nil {
		return []*Column{e.Column}
	}
	if e.Op != Coalesce {
		return nil
	}
	for _, arg := range e.Args {
		more := candidates(arg)
		if more == nil || len(fields) > 0 && !slices.EqualFunc(more[0].Path, fields[0].Path, value.SameName) {
			return nil
		}
		fields = append(fields, more...)
	}
	return fields
}

func (s *scope) literal(x *syntax.Literal) *Expr {
	var v value.Value
	switch x.Kind {
	case syntax.Null:
	case syntax.True, syntax.False:
		v = value.Bool(x.Kind == syntax.True)
	case syntax.String:
		v = value.Text(x.Text)
	case syntax.Number:
		n, err := strconv.ParseInt(x.Text, 10, 64)
		v = value.Int(n)
		if err != nil {
			f, err := strconv.ParseFloat(x.Text, 64)
			if err != nil {
				return s.fail(diag.Errorf(x.Pos, "this number is too large for a float"))
			}
			v = value.Double(f)
		}
	}
	return constant(x.Pos, v)
}

var (
	kinds = map[string]value.Kind{
		"bigint": value.Bigint, "float": value.Float, "nvarchar(max)": value.String, "datetime": value.Datetime,
		"bit": value.Bit, "record": value.Record, "array": value.Array,
	}
	// nearestKinds gives the type to use for one of T-SQL's.
	nearestKinds = map[string]string{
		"int": "bigint", "integer": "bigint", "smallint": "bigint", "tinyint": "bigint", "long": "bigint",
		"real": "float", "double": "float", "decimal": "float", "numeric": "float", "money": "float", "float": "float",
		"nvarchar": "nvarchar(max)", "varchar": "nvarchar(max)", "char": "nvarchar(max)", "string": "nvarchar(max)", "text": "nvarchar(max)",
		"date": "datetime", "datetime2": "datetime", "datetimeoffset": "datetime", "bool": "bit", "boolean": "bit",
	}
)

func (p *planner) kind(t syntax.Type) value.Kind {
	name := t.Name
	if t.Size != "" {
		name += "(" + t.Size + ")"
	}
	kind, known := kinds[name]
	if !known {
		err := p.errors.Addf(t.Pos, "unknown type %s", name).
			Hint("the types are bigint, float, nvarchar(max), datetime, bit, record and array")
		if nearest := nearestKinds[t.Name]; nearest != "" {
			err.Hint("use %s", nearest)
		}
	}
	return kind
}

// asSource returns the index of the source that x names, or -1.
func (s *scope) asSource(x syntax.Expr) int {
	if name, ok := x.(*syntax.Name); ok {
		return s.sourceNamed(name.Name)
	}
	return -1
}

// column returns what a bare name is among the sources' columns, or nil. sure
// says that it is a declared or selected column, and not a field that events may have.
func (s *scope) column(name syntax.Ident) (e *Expr, sure bool) {
	owner := -1
	for i, src := range s.sources {
		switch named := s.named(src.row, name.Name); {
		case named != nil && e != nil:
			return s.fail(diag.Errorf(name.Pos, "both %s and %s have a column %s", s.sources[owner].alias, src.alias, name.Name).
				Hint("write %s.%s or %s.%[2]s", s.sources[owner].alias, name.Name, src.alias)), true
		case named != nil:
			e, owner = named, i
		}
	}
	if e != nil {
		s.touch(owner, owner)
		return e, true
	}
	var fields []*Expr
	for i, src := range s.sources {
		if src.row.Open() {
			s.touch(i, i)
			fields = append(fields, s.spreadFields(src.row, name.Name)...)
		}
	}
	if fields == nil {
		return nil, false
	}
	return firstOf(fields...), false
}

func (s *scope) name(name syntax.Ident) *Expr {
	e, sure := s.column(name)
	if aliased := s.alias(name, e, sure); aliased != nil {
		return aliased
	}
	if i := s.sourceNamed(name.Name); i >= 0 && !sure {
		// An input is often named after a field, and then the field is meant.
		return firstOf(gather(one(e), one(s.event(i)))...)
	}
	if e != nil {
		return e
	}
	var known []string
	for _, src := range s.sources {
		known = append(known, src.row.Names...)
	}
	return s.unknownColumn(name, known)
}

func (s *scope) unknownColumn(name syntax.Ident, known []string) *Expr {
	err := diag.Errorf(name.Pos, "unknown column %s", name.Name)
	if len(s.errors) < diag.MaxErrors {
		s.spend(len(known))
		err.Hint("the columns here are %s", strings.Join(known, ", "))
		if name.Quote == '"' {
			err.Hint("double quotes name a column; write text in single quotes")
		}
		err.Suggest(name.Name, known)
	}
	return s.fail(err)
}

// event returns a source's row as one value.
func (s *scope) event(i int) *Expr {
	src := s.sources[i]
	s.touch(i, i)
	s.spend(len(src.row.Args))
	if src.present == nil {
		return whole(src.row)
	}
	return &Expr{Op: Case, Args: []*Expr{src.present, whole(src.row), constant(diag.Pos{}, value.Value{})}}
}

// alias returns the select item that a name stands for, where that is allowed
// and the sources' own column e is not the better reading. Otherwise it returns nil.
func (s *scope) alias(name syntax.Ident, e *Expr, sure bool) *Expr {
	if !s.aliases {
		return nil
	}
	s.spend(len(s.items))
	i := slices.IndexFunc(s.items, func(item syntax.Item) bool { return item.Alias.Is(name.Name) })
	grouped := s.group != nil && s.aggregates
	if i < 0 || grouped && e != nil && s.grouped(e) != nil || !grouped && sure {
		return nil
	}
	c := s.context
	c.aliases = false
	if c.clause == partitionClause && usesOver(s.items[i].Expr) {
		return nil
	}
	item := s.bindIn(c, s.items[i].Expr)
	if grouped || e == nil || s.same(e, item) {
		return item
	}
	return firstOf(e, item)
}

func usesOver(x syntax.Expr) bool {
	call, ok := x.(*syntax.Call)
	return ok && call.Over != nil
}

func (s *scope) path(x *syntax.Field) *Expr {
	if tracked := s.tracked("LAST", x); tracked != nil {
		return tracked
	}
	if i := s.asSource(x.X); i >= 0 {
		row := s.sources[i].row
		if !row.Open() && s.named(row, x.Name.Name) == nil {
			return s.unknownColumn(x.Name, row.Names)
		}
		s.touch(i, i)
		return s.field(row, x.Name.Name)
	}
	if prefix, ok := x.X.(*syntax.Name); ok && prefix.Is("System") && prefix.Quote == 0 && x.Name.Is("Timestamp") {
		return s.timestamp()
	}
	return s.field(s.bind(x.X), x.Name.Name)
}

func (s *scope) timestamp() *Expr {
	s.touch(0, len(s.sources)-1)
	return &Expr{Op: Timestamp, Kind: value.Datetime}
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
	textual := x.Op == syntax.Equal || x.Op == syntax.NotEqual || x.Op == syntax.In || x.Op == syntax.Like
	if _, isLiteral := x.Args[0].(*syntax.Literal); isLiteral {
		textual = false
	}
	for _, arg := range x.Args[1:] {
		if textual {
			e.Args = append(e.Args, s.bindText(arg))
		} else {
			e.Args = append(e.Args, s.bind(arg))
		}
	}
	switch {
	case x.Op == syntax.Add && e.Args[0].Kind == value.String && e.Args[1].Kind == value.String:
		e.Kind = value.String
	case x.Op == syntax.Like && len(e.Args) == 3:
		if escape := e.Args[2]; escape.Op != Constant || len([]rune(escape.Value.Text())) != 1 {
			return s.fail(diag.Errorf(escape.Pos, "ESCAPE needs one character in single quotes"))
		}
	}
	return e
}

func (s *scope) caseExpr(x *syntax.Case) *Expr {
	e := &Expr{Op: Case}
	var results []*Expr
	for i, when := range x.Whens {
		if x.Subject != nil {
			when = &syntax.Operation{Pos: x.Subject.Span().To(when.Span()), Op: syntax.Equal, Args: []syntax.Expr{x.Subject, when}}
		}
		condition := s.bind(when)
		results = append(results, s.bindText(x.Thens[i]))
		e.Args = append(e.Args, condition, results[i])
	}
	otherwise := constant(x.Pos, value.Value{})
	if x.Else != nil {
		otherwise = s.bindText(x.Else)
		results = append(results, otherwise)
	}
	e.Args = append(e.Args, otherwise)
	// The result has the highest type of its branches, as far as they show it.
	anyFloat := slices.ContainsFunc(results, func(r *Expr) bool { return r.Kind == value.Float })
	for i, result := range results {
		if anyFloat && result.Op == Constant && result.Kind == value.Bigint {
			result.Value, result.Kind = value.Double(result.Value.Float()), value.Float
		}
		if i == 0 {
			e.Kind = result.Kind
		} else if e.Kind != result.Kind {
			e.Kind = value.Null
		}
	}
	return e
}
