package sink

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"sluice/shared/query/value"
)

// A Class is a family of column types with the same checks.
type Class uint8

// The classes. A column of class Any takes each value as it is.
const (
	Any Class = iota
	Bit
	Integer
	Float
	Decimal
	Text
	Datetime
	GUID
	JSON
)

// A Charset is what a text column can hold, and how its length is counted.
type Charset uint8

// The charsets.
const (
	UTF16    Charset = iota // nvarchar
	UTF8                    // counted in bytes
	Western                 // varchar under the default collation: Windows-1252
	ASCII                   // varchar under a collation of another code page
	Postgres                // counted in characters, and without NUL
)

// A Type says which values a column can hold without changing them.
type Type struct {
	Name  string // in SQL Server's spelling, such as nvarchar(50)
	Class Class

	Min, Max  int64 // of an Integer, or of a Datetime in ticks
	Length    int   // of Text; zero is no limit
	Charset   Charset
	Precision int        // of a Decimal, in digits, zero being no limit; of a Float, in bits
	Scale     int        // digits after the point of a Decimal, or of a Datetime's seconds
	Step      value.Time // a Datetime is a multiple of it, if it is not zero
	Offset    bool       // a Datetime keeps its offset from UTC
}

// A Column is one column of a table.
type Column struct {
	Name string
	Type
	NotNull    bool
	HasDefault bool // a row may leave it out even if it is NotNull
}

const (
	minute = 60 * value.TicksPerSecond
	day    = 24 * 60 * minute
)

// aliases are the names of PostgreSQL, Kusto, Power BI and ASA.
var aliases = map[string]string{
	"bool": "bit", "boolean": "bit", "integer": "int", "long": "bigint", "int64": "bigint",
	"double": "float", "double precision": "float", "numeric": "decimal",
	"string": "nvarchar", "text": "nvarchar", "ntext": "nvarchar", "character varying": "nvarchar", "character": "nchar",
	"timestamp": "datetime2", "timestamptz": "datetimeoffset", "uuid": "uniqueidentifier", "guid": "uniqueidentifier",
	"jsonb": "json", "dynamic": "json", "record": "json", "array": "json",
}

var types = map[string]Type{
	"bit":              {Class: Bit},
	"tinyint":          {Class: Integer, Max: math.MaxUint8},
	"smallint":         {Class: Integer, Min: math.MinInt16, Max: math.MaxInt16},
	"int":              {Class: Integer, Min: math.MinInt32, Max: math.MaxInt32},
	"bigint":           {Class: Integer, Min: math.MinInt64, Max: math.MaxInt64},
	"real":             {Class: Float, Precision: 32},
	"float":            {Class: Float, Precision: 64},
	"decimal":          {Class: Decimal, Precision: 18},
	"money":            {Class: Decimal, Precision: 19, Scale: 4},
	"smallmoney":       {Class: Decimal, Precision: 10, Scale: 4},
	"nvarchar":         {Class: Text},
	"nchar":            {Class: Text},
	"varchar":          {Class: Text, Charset: Western},
	"char":             {Class: Text, Charset: Western},
	"date":             {Class: Datetime, Step: day},
	"smalldatetime":    {Class: Datetime, Step: minute, Min: -25567 * day, Max: 39969*day - 1}, // 1900 to 6 June 2079
	"datetime":         {Class: Datetime, Scale: 3, Min: -79257 * day},                         // from 1753
	"datetime2":        {Class: Datetime, Scale: 7},
	"datetimeoffset":   {Class: Datetime, Scale: 7, Offset: true},
	"uniqueidentifier": {Class: GUID},
	"json":             {Class: JSON},
}

var typeSyntax = regexp.MustCompile(`^([a-z][a-z0-9 ]*?) ?(?:\( ?(max|\d{1,9}) ?(?:, ?(\d{1,4}) ?)?\))?( not null| null)?$`)

// ParseColumn reads a declaration such as "nvarchar(50) not null".
func ParseColumn(name, declaration string) (Column, error) {
	parts := typeSyntax.FindStringSubmatch(strings.ToLower(strings.Join(strings.Fields(declaration), " ")))
	if parts == nil {
		parts = make([]string, 5)
	}
	base := parts[1]
	if alias, ok := aliases[base]; ok {
		base = alias
	}
	t, known := types[base]
	if !known {
		return Column{}, fmt.Errorf("unknown type %q; the usual ones are bit, int, bigint, float, decimal(18,2), "+
			"nvarchar(100), nvarchar(max), datetime2, datetimeoffset, uniqueidentifier and json", declaration)
	}
	t.Name = base
	if t.Class == Datetime && t.Min == 0 {
		t.Min = int64(value.FirstTime)
	}
	if t.Class == Datetime && t.Max == 0 {
		t.Max = int64(value.LastTime)
	}
	if !t.size(parts[2], parts[3]) {
		return Column{}, fmt.Errorf("the size in %q does not suit %s", declaration, base)
	}
	return Column{Name: name, Type: t, NotNull: parts[4] == " not null"}, nil
}

// size applies the numbers in a declaration's brackets, which may be empty.
func (t *Type) size(firstText, secondText string) (ok bool) {
	first, _ := strconv.Atoi(firstText)
	second, _ := strconv.Atoi(secondText)
	switch {
	case t.Class == Text && (firstText == "" || firstText == "max"):
		t.Name = strings.TrimSuffix(strings.TrimSuffix(t.Name, "char"), "var") + "varchar(max)"
		return secondText == ""
	case firstText == "":
		return true
	case t.Name == "decimal":
		t.Name, t.Precision, t.Scale = fmt.Sprintf("decimal(%d,%d)", first, second), first, second
		return first > 0 && second <= first
	case t.Class == Text:
		t.Length, ok = first, first > 0
	case t.Class == Datetime && t.Scale == 7:
		t.Scale, ok = first, first <= 7
	}
	t.Name += "(" + firstText + ")"
	return ok && firstText != "max" && secondText == ""
}

// MustType returns a type that the program itself names.
func MustType(declaration string) Type {
	column, err := ParseColumn("", declaration)
	if err != nil {
		panic(err)
	}
	return column.Type
}
