package plan

import (
	"slices"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// name binds a bare name, which can be a column, an alias of the select list or a source.
func (s *scope) name(name syntax.Ident) *Expr {
	column, sure := s.column(name)
	if aliased := s.alias(name, column, sure); aliased != nil {
		return aliased
	}
	i := s.sourceNamed(name.Name)
	if i >= 0 && sure && s.sources[i].isApplied {
		s.warnings.Addf(name.Pos, "%s is both a column and an APPLY, and is read as the column", name.Name).
			Hint("give the APPLY another alias")
	}
	if i >= 0 && !sure {
		if column == nil {
			return s.event(i)
		}
		// An input is often named after a field, and then the field is meant. An APPLY
		// is often named after its array, and then the element is meant.
		either := firstOf(column, s.event(i))
		either.Backwards = s.sources[i].isApplied
		return either
	}
	if column != nil {
		return column
	}
	if id := s.unselectedPartition(0, name.Name); id != nil {
		return id
	}
	var known []string
	for _, src := range s.sources {
		known = append(known, src.row.Names...)
	}
	return s.unknownColumn(name, known)
}

// column returns what a bare name is among the sources' columns, or nil. sure
// says that it is a declared or selected column, and not a field that events may have.
func (s *scope) column(name syntax.Ident) (e *Expr, sure bool) {
	if named := s.namedColumn(name); named != nil {
		return named, true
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

// namedColumn returns the declared or selected column of that name, or nil. Only one source may have it.
func (s *scope) namedColumn(name syntax.Ident) *Expr {
	var found *Expr
	var owner int
	for i, src := range s.sources {
		named := s.named(src.row, name.Name)
		if named == nil {
			continue
		}
		if found != nil {
			first := s.sources[owner].alias
			err := diag.Errorf(name.Pos, "both %s and %s have a column %s", first, src.alias, name.Name)
			return s.fail(err.Hint("write %s.%s or %s.%[2]s", first, name.Name, src.alias))
		}
		found, owner = named, i
	}
	if found != nil {
		s.touch(owner, owner)
	}
	return found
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

// event returns a source's row as one value, which is NULL where an outer join found none.
func (s *scope) event(i int) *Expr {
	src := s.sources[i]
	s.touch(i, i)
	s.spend(len(src.row.Args))
	if src.present == nil {
		return whole(src.row)
	}
	return &Expr{Op: Case, Args: []*Expr{src.present, whole(src.row), null()}}
}

// alias returns the select item that a name stands for. It returns nil if there is
// none, if none is allowed here, or if the sources' own column is the better reading.
func (s *scope) alias(name syntax.Ident, column *Expr, sure bool) *Expr {
	if !s.allowsAliases {
		return nil
	}
	s.spend(len(s.items))
	i := slices.IndexFunc(s.items, func(item syntax.Item) bool { return item.Alias.Is(name.Name) })
	if i < 0 {
		return nil
	}
	grouped := s.seesGroup()
	columnWins := sure
	if grouped {
		columnWins = column != nil && s.asGroupKey(column) != nil
	}
	if columnWins {
		return nil
	}
	if s.clause == partitionClause && usesOver(s.items[i].Expr) {
		return nil // it could be the very call whose partition this is
	}
	withoutAliases := s.context
	withoutAliases.allowsAliases = false
	item := s.bindIn(withoutAliases, s.items[i].Expr)
	if grouped || column == nil || s.same(column, item) {
		return item
	}
	return firstOf(column, item)
}

func usesOver(x syntax.Expr) bool {
	call, ok := x.(*syntax.Call)
	return ok && call.Over != nil
}

// path binds x.name, where x can be a pattern variable, a source, System or any value.
func (s *scope) path(x *syntax.Field) *Expr {
	if tracked := s.tracked(Last, x); tracked != nil {
		return tracked
	}
	if i := s.asSource(x.X); i >= 0 {
		row := s.sources[i].row
		if !row.Open() && s.named(row, x.Name.Name) == nil {
			if id := s.unselectedPartition(i, x.Name.Name); id != nil {
				return id
			}
			return s.unknownColumn(x.Name, row.Names)
		}
		s.touch(i, i)
		return s.field(row, x.Name.Name)
	}
	prefix, isName := x.X.(*syntax.Name)
	isSystem := isName && prefix.Is("System") && prefix.Quote == 0
	if isSystem && x.Name.Is("Timestamp") {
		return s.timestamp()
	}
	return s.field(s.bind(x.X), x.Name.Name)
}

// candidates returns the fields that a bare name in a join can mean, one for each
// source. It returns nil if the name can also be something other than such a field.
func candidates(e *Expr) (fields []*Column) {
	if e.Op == Read && e.Column.Path != nil {
		return []*Column{e.Column}
	}
	if e.Op != Coalesce {
		return nil
	}
	for _, arg := range e.Args {
		more := candidates(arg)
		if more == nil {
			return nil
		}
		if len(fields) > 0 && !slices.EqualFunc(more[0].Path, fields[0].Path, value.SameName) {
			return nil
		}
		fields = append(fields, more...)
	}
	return fields
}

func isBareName(x syntax.Expr) bool {
	_, isName := x.(*syntax.Name)
	return isName
}
