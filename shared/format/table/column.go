package table

import (
	"math"
	"strconv"
	"strings"

	"sluice/shared/query/value"
)

// A Kind is a column's type in a file, by its name in Delta Lake.
type Kind string

// The kinds.
const (
	Unknown   Kind = "" // the column has had only NULLs
	Boolean   Kind = "boolean"
	Long      Kind = "long"
	Double    Kind = "double"
	Timestamp Kind = "timestamp"
	String    Kind = "string"
)

// KindOf returns the narrowest kind that holds v. Only a declared column is a Timestamp.
func KindOf(v value.Value) Kind {
	for _, kind := range [...]Kind{Boolean, Long, Double} {
		if kind.Holds(v) {
			return kind
		}
	}
	return String
}

// Holds reports whether a column of this kind gives v back unchanged.
func (k Kind) Holds(v value.Value) bool {
	switch k {
	case Boolean:
		return v.Kind() == value.Bit
	case Long:
		return v.Kind() == value.Bigint
	case Double:
		return v.IsNumber() && !v.IsInexactInteger() && !math.IsInf(v.Float(), 0)
	case Timestamp:
		return isWholeMicrosecondUTC(v.Text())
	}
	return k == String
}

const ticksPerMicrosecond = value.TicksPerSecond / 1_000_000

func isWholeMicrosecondUTC(text string) bool {
	t, err := value.ParseTime(text)
	if err != nil || !strings.HasSuffix(text, "Z") {
		return false
	}
	finerThanTicks := len(text) > len("2006-01-02T15:04:05.0000000Z")
	return !finerThanTicks && t%ticksPerMicrosecond == 0
}

// Microseconds returns the time since 1970 of a value that a Timestamp column holds.
func Microseconds(v value.Value) int64 {
	t, _ := value.ParseTime(v.Text()) // Holds has checked it
	return int64(t / ticksPerMicrosecond)
}

// A Column is one column of a file.
type Column struct {
	Name string
	Kind Kind

	hasInexactLong bool // it has an integer that a double would round
}

// widen changes the column's kind until it holds v too. A String holds anything.
func (c *Column) widen(v value.Value) {
	if v.Kind() == value.Bigint && v.IsInexactInteger() {
		c.hasInexactLong = true
	}
	if v.IsNull() || c.Kind.Holds(v) {
		return
	}
	switch {
	case c.Kind == Unknown:
		c.Kind = KindOf(v)
	case c.Kind == Long && !c.hasInexactLong && Double.Holds(v):
		c.Kind = Double
	default:
		c.Kind = String
	}
}

// LegalNames returns the columns' names as a format allows them, all different.
// legalize mends one name. A name that is legal already is never the one to change.
func LegalNames(columns []Column, legalize func(string) string) []string {
	names := make([]string, len(columns))
	taken := map[string]bool{}
	for i, c := range columns {
		if legalize(c.Name) == c.Name {
			names[i] = c.Name
			taken[value.FoldName(c.Name)] = true
		}
	}
	for i, c := range columns {
		if names[i] != "" {
			continue
		}
		legal := legalize(c.Name)
		name := legal
		for n := 2; taken[value.FoldName(name)]; n++ {
			name = legal + "_" + strconv.Itoa(n)
		}
		names[i] = name
		taken[value.FoldName(name)] = true
	}
	return names
}
