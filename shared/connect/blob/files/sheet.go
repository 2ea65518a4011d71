package files

import (
	"fmt"
	"math"
	"strconv"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// maxColumns bounds the work of a file whose rows keep bringing new names.
const maxColumns = 1024

// A kind is a column's type in a file, by its name in Delta Lake.
type kind string

const (
	kindNone      kind = "" // only NULLs so far
	kindBoolean   kind = "boolean"
	kindLong      kind = "long"
	kindDouble    kind = "double"
	kindTimestamp kind = "timestamp"
	kindString    kind = "string"
)

const ticksPerMicrosecond = value.TicksPerSecond / 1_000_000

// kindOf returns the narrowest kind that holds v.
func kindOf(v value.Value) kind {
	for _, k := range [...]kind{kindBoolean, kindLong, kindDouble} {
		if k.holds(v) {
			return k
		}
	}
	return kindString
}

// holds reports whether a column of this kind gives v back unchanged.
func (k kind) holds(v value.Value) bool {
	switch k {
	case kindBoolean:
		return v.Kind() == value.Bit
	case kindLong:
		return v.Kind() == value.Bigint
	case kindDouble:
		return v.IsNumber() && !sink.IsInexactInteger(v) && !math.IsInf(v.Float(), 0)
	case kindTimestamp:
		text := v.Text()
		t, err := value.ParseTime(text)
		return err == nil && text[len(text)-1] == 'Z' && len(text) <= len("2006-01-02T15:04:05.0000000Z") && t%ticksPerMicrosecond == 0
	}
	return k == kindString
}

func declaredKind(t sink.Type) kind {
	if t.Class == sink.Datetime && (t.Offset || t.Name == "date") {
		return kindString
	}
	if k, ok := map[sink.Class]kind{sink.Bit: kindBoolean, sink.Integer: kindLong, sink.Float: kindDouble, sink.Datetime: kindTimestamp}[t.Class]; ok {
		return k
	}
	return kindString
}

type column struct {
	name   string
	kind   kind
	inLong bool // it has an integer that a double would round
}

// widen changes the column's kind until it holds v too. Text holds anything.
func (c *column) widen(v value.Value) {
	c.inLong = c.inLong || v.Kind() == value.Bigint && sink.IsInexactInteger(v)
	switch {
	case v.IsNull() || c.kind.holds(v):
	case c.kind == kindNone:
		c.kind = kindOf(v)
	case c.kind == kindLong && !c.inLong && kindDouble.holds(v):
		c.kind = kindDouble
	default:
		c.kind = kindString
	}
}

// A sheet is the rows of one file and, for a format with a schema, columns that hold them all.
type sheet struct {
	rows    [][]byte
	columns []column
	places  map[string]int // by each spelling seen, and by the folded name
}

func newSheet(c *Config) *sheet {
	s := &sheet{places: map[string]int{}}
	for _, declared := range c.Columns {
		place := s.addColumn(declared.Name)
		s.columns[place].kind = declaredKind(declared.Type)
	}
	return s
}

func (s *sheet) addColumn(name string) int {
	s.places[sink.FoldName(name)] = len(s.columns)
	s.columns = append(s.columns, column{name: name})
	return len(s.columns) - 1
}

// place returns the column of a name, whatever its case, or -1.
func (s *sheet) place(name string) int {
	place, known := s.places[name]
	if known {
		return place
	}
	place, known = s.places[sink.FoldName(name)]
	if !known {
		return -1
	}
	s.places[name] = place
	return place
}

// learn fits the columns to a row. The error rejects the row.
func (s *sheet) learn(row []byte) error {
	var given [maxColumns]bool
	record := value.RawComposite(value.Record, row, false)
	for key, v := range record.Fields() {
		place := s.place(key.Text())
		if place < 0 && len(s.columns) < maxColumns {
			place = s.addColumn(key.Text())
		}
		if place < 0 || place >= maxColumns {
			return fmt.Errorf("column %s is past the %d that a file has room for", key.Brief(), maxColumns)
		}
		if given[place] {
			if err := checkRepeats(record, key.Text(), v); err != nil {
				return err
			}
		}
		given[place] = true
		s.columns[place].widen(v)
	}
	return nil
}

func checkRepeats(record value.Value, name string, v value.Value) error {
	for key, other := range record.Fields() {
		if value.SameName(key.Text(), name) && other.String() != v.String() {
			return fmt.Errorf("column %s is given twice, as %s and %s", name, other.Brief(), v.Brief())
		}
	}
	return nil
}

// A grid is rows with one cell for each column. each lends the same cells to every call.
type grid struct {
	columns []column
	each    func(yield func(cells []value.Value) bool)
}

func (s *sheet) grid() grid {
	if len(s.columns) == 0 {
		s.addColumn("_") // no format takes a schema with no columns
	}
	return grid{s.columns, func(yield func([]value.Value) bool) {
		cells := make([]value.Value, len(s.columns))
		for _, row := range s.rows {
			clear(cells)
			for key, v := range value.RawComposite(value.Record, row, false).Fields() {
				cells[s.place(key.Text())] = v
			}
			if !yield(cells) {
				return
			}
		}
	}}
}

// legalNames returns the columns' names as a format allows them, all different.
// A name that is legal already is never the one to change.
func legalNames(columns []column, legal func(string) string) []string {
	names, taken := make([]string, len(columns)), map[string]bool{}
	for i, c := range columns {
		if legal(c.name) == c.name {
			names[i], taken[sink.FoldName(c.name)] = c.name, true
		}
	}
	for i, c := range columns {
		for n := 1; names[i] == ""; n++ {
			name := legal(c.name)
			if n > 1 {
				name += "_" + strconv.Itoa(n)
			}
			if !taken[sink.FoldName(name)] {
				names[i], taken[sink.FoldName(name)] = name, true
			}
		}
	}
	return names
}

func microseconds(v value.Value) int64 {
	t, _ := value.ParseTime(v.Text()) // the column holds it
	return int64(t / ticksPerMicrosecond)
}
