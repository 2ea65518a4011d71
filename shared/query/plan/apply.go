package plan

import (
	"slices"

	"sluice/shared/query/builtin"
	"sluice/shared/query/syntax"
)

// Position is the Metadata of the column of an Apply that holds the index or the name.
const Position = "position"

func (s *scope) apply(x *syntax.Join) {
	src := &source{alias: x.Alias.Name, isApplied: true}
	f := appliedFunction(x.Call)
	if f == nil {
		s.errors.Addf(x.Call.Pos, "APPLY needs GetArrayElements(array) or GetRecordProperties(record)")
		src.relation = s.unknownRelation()
		src.joined = s.top
		s.addSource(src, x.Pos)
		return
	}
	apply := &Apply{Pos: x.Call.Pos, Properties: f == builtin.GetRecordProperties, Outer: x.Outer}
	apply.Arg = s.bindIn(context{clause: "APPLY", allowsAnalytics: true}, x.Call.Args[0])

	positionName, valueName := "ArrayIndex", "ArrayValue"
	if apply.Properties {
		positionName, valueName = "PropertyName", "PropertyValue"
	}
	position := &Column{Name: positionName, Metadata: Position}
	apply.Columns = []*Column{position}
	var row fieldList
	row.add(positionName, read(position))
	row.add(valueName, read(s.elementColumn(apply, valueName, nil)))
	src.row = s.record(row)
	src.row.KeepsCase = true

	s.top = s.node(apply, s.top)
	src.node, src.joined = s.top, s.top
	s.addSource(src, x.Alias.Pos)
}

// appliedFunction returns the function of a call that APPLY can take, or nil.
func appliedFunction(x *syntax.Call) *builtin.Function {
	f := builtin.Lookup(x.Name.Name)
	if x.Name.Is("GetElements") { // an older name
		f = builtin.GetArrayElements
	}
	givesRows := f == builtin.GetArrayElements || f == builtin.GetRecordProperties
	plain := x.Prefix.Name == "" && x.Over == nil && !x.Distinct
	if !givesRows || !plain || len(x.Args) != 1 {
		return nil
	}
	return f
}

// elementColumn adds to an Apply the column for a path within each element.
func (p *planner) elementColumn(apply *Apply, name string, path []string) *Column {
	p.spend(len(path))
	c := &Column{Name: name, Path: path}
	apply.Columns = append(apply.Columns, c)
	return withFields(c, func(field string) *Column {
		return p.elementColumn(apply, name+"."+field, append(slices.Clip(path), field))
	})
}
