package files

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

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

var notInDeltaName = regexp.MustCompile(`[ ,;{}()\n\t=]`)

func deltaName(name string) string {
	return cmp.Or(notInDeltaName.ReplaceAllString(strings.TrimSpace(name), "_"), "_")
}

// column returns the table's column of a name. It adds one of kind k if there is none.
func (s *deltaSchema) column(name string, k kind) column {
	i := slices.IndexFunc(s.Fields, func(f deltaField) bool { return value.SameName(f.Name, name) })
	if i < 0 {
		i, s.Fields = len(s.Fields), append(s.Fields, deltaField{name, string(k), true, json.RawMessage("{}")})
	}
	named, _ := s.Fields[i].Type.(string)
	return column{name: s.Fields[i].Name, kind: kind(named)}
}

// A router puts the values of a sheet in a table's columns. A column's type
// cannot change, so a value that it cannot hold goes to a neighbour named for
// the value's type, such as price__string.
type router struct {
	schema *deltaSchema
	names  []string // of the sheet's columns, in the table
	own    []column // the table's column for each of them
	used   []column // those that the file has
	places map[slot]int
}

// A slot is a column of the sheet, and the kind of its neighbour or kindNone.
type slot struct {
	source    int
	neighbour kind
}

// route returns the rows in the table's columns, and adds those that it lacks.
func (s *deltaSchema) route(rows *sheet) grid {
	source := rows.grid()
	r := router{schema: s, names: legalNames(source.columns, deltaName), places: map[slot]int{}}
	r.own = make([]column, len(r.names))
	for i, c := range source.columns {
		if c.kind != kindNone { // NULLs say nothing of its type yet
			r.own[i] = s.column(r.names[i], c.kind)
		}
	}
	for cells := range source.each {
		for i, v := range cells {
			if !v.IsNull() {
				r.place(i, v)
			}
		}
	}
	if len(r.used) == 0 { // Parquet needs a column
		r.place(0, value.Text(""))
	}
	return grid{r.used, func(yield func([]value.Value) bool) {
		routed := make([]value.Value, len(r.used))
		for cells := range source.each {
			clear(routed)
			for i, v := range cells {
				if !v.IsNull() {
					routed[r.place(i, v)] = v
				}
			}
			if !yield(routed) {
				return
			}
		}
	}}
}

func (r *router) place(source int, v value.Value) int {
	key, target := slot{source: source}, r.own[source]
	if !target.kind.holds(v) {
		key.neighbour = kindOf(v)
	}
	place, known := r.places[key]
	if known {
		return place
	}
	for name := r.names[source]; key.neighbour != kindNone; {
		name += "__" + string(key.neighbour)
		if sink.IndexOf(r.names, name) >= 0 || slices.ContainsFunc(r.used, func(c column) bool { return value.SameName(c.name, name) }) {
			continue
		}
		target = r.schema.column(name, key.neighbour)
		if target.kind == key.neighbour {
			break
		}
	}
	r.places[key], r.used = len(r.used), append(r.used, target)
	return len(r.used) - 1
}
