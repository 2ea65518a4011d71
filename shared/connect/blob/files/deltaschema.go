package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"sluice/shared/format/table"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

type deltaSchema struct {
	Type   string       `json:"type"`
	Fields []deltaField `json:"fields"`
}

type deltaField struct {
	Name     string          `json:"name"`
	Type     any             `json:"type"` // a name, or an object for a nested type
	Nullable bool            `json:"nullable"`
	Metadata json.RawMessage `json:"metadata"`
}

// hasConstraint reports whether the table has a rule for the field's values.
func (f deltaField) hasConstraint() bool {
	return !f.Nullable || bytes.Contains(f.Metadata, []byte("delta.invariants"))
}

var illegalInDeltaName = regexp.MustCompile(`[ ,;{}()\n\t=]`)

func legalDeltaName(name string) string {
	name = illegalInDeltaName.ReplaceAllString(strings.TrimSpace(name), "_")
	return cmp.Or(name, "_")
}

// ensureColumn returns the table's column of a name. If there is none, it adds one of the given kind.
func (s *deltaSchema) ensureColumn(name string, kind table.Kind) table.Column {
	for _, field := range s.Fields {
		if value.SameName(field.Name, name) {
			typeName, _ := field.Type.(string) // a nested type has no name, and holds none of our values
			return table.Column{Name: field.Name, Kind: table.Kind(typeName)}
		}
	}
	added := deltaField{Name: name, Type: string(kind), Nullable: true, Metadata: json.RawMessage("{}")}
	s.Fields = append(s.Fields, added)
	return table.Column{Name: name, Kind: kind}
}

// A router puts the values of a sheet in a table's columns. A column's type
// cannot change, so a value that it cannot hold goes to an overflow column
// named for the value's type, such as price__string.
type router struct {
	schema *deltaSchema
	source table.Grid
	names  []string       // for each column of the source, its legal name
	own    []table.Column // for each column of the source, the table's column of that name

	used    []table.Column // the columns of the file
	indexes map[route]int  // into used
}

// A route leads from a column of the source to a column of the table.
type route struct {
	source   int
	overflow table.Kind // Unknown for the source's own column
}

// fit returns the rows in the table's columns, and adds to the schema those that it lacks.
func (s *deltaSchema) fit(sheet *table.Sheet) table.Grid {
	source := sheet.Grid()
	r := router{
		schema:  s,
		source:  source,
		names:   table.LegalNames(source.Columns, legalDeltaName),
		own:     make([]table.Column, len(source.Columns)),
		indexes: map[route]int{},
	}
	for i, column := range source.Columns {
		if column.Kind != table.Unknown { // a column of NULLs waits until a value shows its type
			r.own[i] = s.ensureColumn(r.names[i], column.Kind)
		}
	}

	// A first pass over the rows finds all the columns that the file needs.
	for cells := range source.Rows {
		for i, v := range cells {
			if !v.IsNull() {
				r.indexFor(i, v)
			}
		}
	}
	if len(r.used) == 0 { // Parquet needs a column
		r.indexFor(0, value.Text(""))
	}
	return table.Grid{Columns: r.used, Rows: r.yieldRouted}
}

func (r *router) yieldRouted(yield func([]value.Value) bool) {
	routed := make([]value.Value, len(r.used))
	for cells := range r.source.Rows {
		clear(routed)
		for i, v := range cells {
			if !v.IsNull() {
				routed[r.indexFor(i, v)] = v
			}
		}
		if !yield(routed) {
			return
		}
	}
}

// indexFor returns the file's column for a value from a column of the source, and adds it if it is new.
func (r *router) indexFor(source int, v value.Value) int {
	key := route{source: source}
	if !r.own[source].Kind.Holds(v) {
		key.overflow = table.KindOf(v)
	}
	if index, known := r.indexes[key]; known {
		return index
	}
	target := r.own[source]
	if key.overflow != table.Unknown {
		target = r.overflowColumn(r.names[source], key.overflow)
	}
	index := len(r.used)
	r.indexes[key] = index
	r.used = append(r.used, target)
	return index
}

// overflowColumn adds the kind to the name until the name is free, or is that of a column of this kind.
func (r *router) overflowColumn(name string, kind table.Kind) table.Column {
	for {
		name += "__" + string(kind)
		inSource := sink.IndexOf(r.names, name) >= 0
		inFile := slices.ContainsFunc(r.used, func(c table.Column) bool { return value.SameName(c.Name, name) })
		if inSource || inFile {
			continue
		}
		column := r.schema.ensureColumn(name, kind)
		if column.Kind == kind {
			return column
		}
	}
}
