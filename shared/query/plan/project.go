package plan

import (
	"strconv"
	"strings"

	"sluice/shared/query/syntax"
)

// project binds the select list, and returns the row.
func (s *scope) project(items []syntax.Item) *Expr {
	names := s.columnNames(items)
	taken := map[string]bool{}
	for _, name := range names {
		taken[fold(name)] = true
	}
	s.context = context{clause: "SELECT", allowsAggregates: true, allowsAnalytics: true}
	var row fieldList
	for i, item := range items {
		star, isStar := item.Expr.(*syntax.Star)
		if !isStar {
			row.add(names[i], s.afterGroup(s.bind(item.Expr)))
			continue
		}
		if item.Alias.Name != "" {
			s.errors.Addf(item.Alias.Pos, "* cannot have an alias").
				Hint("for the whole event as one column, select the name of its source")
		}
		s.expandStar(star, &row, taken)
	}

	compute := &Compute{}
	for i, e := range row.values {
		if e.Op != Read && e.Op != invalid {
			row.values[i] = compute.add(row.names[i], e)
		}
	}
	s.top = s.node(compute, s.top)
	return s.record(row)
}

// expandStar adds to a row the fields of a star whose names are not yet taken.
func (s *scope) expandStar(star *syntax.Star, row *fieldList, taken map[string]bool) {
	for _, record := range s.starRecords(star) {
		s.spend(len(record.Args))
		for i, name := range record.Names {
			if name != spreadName && taken[fold(name)] {
				continue
			}
			taken[fold(name)] = true
			row.add(name, s.afterGroup(at(star.Pos, fieldValue(record, i))))
		}
	}
}

// starRecords returns the Records whose fields a star stands for.
func (s *scope) starRecords(star *syntax.Star) (records []*Expr) {
	if star.X == nil {
		s.touchAll()
		for _, src := range s.sources {
			records = append(records, src.row)
		}
		return records
	}
	if i := s.asSource(star.X); i >= 0 {
		s.touch(i, i)
		return one(s.sources[i].row)
	}
	return one(s.spreadOf(s.bind(star.X)))
}

// columnNames names each item that is not a star.
func (s *scope) columnNames(items []syntax.Item) []string {
	names := make([]string, len(items))
	taken := map[string]bool{}
	var unnamed []int
	for i, item := range items {
		if _, isStar := item.Expr.(*syntax.Star); isStar {
			continue
		}
		name := writtenName(item)
		if name.Name == "" {
			unnamed = append(unnamed, i)
		} else if taken[fold(name.Name)] {
			s.errors.Addf(name.Pos, "two columns are named %s", name.Name).Hint("give one of them another name with AS")
		}
		names[i] = name.Name
		taken[fold(name.Name)] = true
	}
	// Default names come last, so that none takes a name that the query writes.
	for _, i := range unnamed {
		names[i] = s.defaultName(items[i].Expr, taken)
		taken[names[i]] = true
	}
	return names
}

// writtenName returns an item's alias, or else the name of the column or field that it is, if any.
func writtenName(item syntax.Item) syntax.Ident {
	if item.Alias.Name != "" {
		return item.Alias
	}
	switch x := item.Expr.(type) {
	case *syntax.Name:
		return x.Ident
	case *syntax.Field:
		return x.Name
	}
	return syntax.Ident{}
}

// defaultName names a call after its function and anything else "expr", with a number if that is taken.
func (s *scope) defaultName(x syntax.Expr, taken map[string]bool) string {
	stem := "expr"
	if call, ok := x.(*syntax.Call); ok {
		stem = strings.ToLower(call.Name.Name)
	}
	name := stem
	for n := 1; taken[name]; n++ {
		s.spend(1)
		name = stem + strconv.Itoa(n)
	}
	return name
}
