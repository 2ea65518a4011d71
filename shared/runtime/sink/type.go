package sink

import (
	"cmp"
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
	TimeOfDay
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

// A Rounding is how a column of times rounds.
type Rounding uint8

// The roundings.
const (
	HalfUp     Rounding = iota // to the column's scale
	To300ths                   // SQL Server's datetime
	ToMinute                   // SQL Server's smalldatetime
	ToDate                     // the time of day is dropped
	AsPostgres                 // to a microsecond, and then to the column's scale
)

// A Type says which values a column can hold, and how it rounds them.
type Type struct {
	Name  string // in SQL Server's spelling, such as nvarchar(50)
	Class Class

	Min, Max  int64 // of an Integer, of a Datetime in ticks, or of money in its smallest unit
	Length    int   // of Text; zero is no limit
	Charset   Charset
	Precision int      // of a Decimal, in digits, zero being no limit; of a Float, in bits
	Scale     int      // digits after the point of a Decimal, or of a time's seconds
	Rounding  Rounding // of a Datetime or a TimeOfDay
	Offset    bool     // a Datetime keeps its offset from UTC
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

	// These are the limits of SQL Server's older datetime types.
	startOf1753    = -79257 * day
	startOf1900    = -25567 * day
	endOf6June2079 = 39969*day - 1
)

// aliases are the names of PostgreSQL, Kusto, Power BI and ASA.
var aliases = map[string]string{
	"bool": "bit", "boolean": "bit", "integer": "int", "long": "bigint", "int64": "bigint",
	"double": "float", "double precision": "float", "numeric": "decimal",
	"string": "nvarchar", "text": "nvarchar", "ntext": "nvarchar",
	"character varying": "nvarchar", "character": "nchar",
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
	"money":            {Class: Decimal, Precision: 19, Scale: 4, Min: math.MinInt64, Max: math.MaxInt64},
	"smallmoney":       {Class: Decimal, Precision: 10, Scale: 4, Min: math.MinInt32, Max: math.MaxInt32},
	"nvarchar":         {Class: Text},
	"nchar":            {Class: Text},
	"varchar":          {Class: Text, Charset: Western},
	"char":             {Class: Text, Charset: Western},
	"date":             {Class: Datetime, Rounding: ToDate},
	"time":             {Class: TimeOfDay, Scale: 7},
	"smalldatetime":    {Class: Datetime, Rounding: ToMinute, Min: startOf1900, Max: endOf6June2079},
	"datetime":         {Class: Datetime, Scale: 3, Rounding: To300ths, Min: startOf1753},
	"datetime2":        {Class: Datetime, Scale: 7},
	"datetimeoffset":   {Class: Datetime, Scale: 7, Offset: true},
	"uniqueidentifier": {Class: GUID},
	"json":             {Class: JSON},
}

var typeSyntax = regexp.MustCompile(`^([a-z][a-z0-9 ]*?) ?` + // the type's name
	`(?:\( ?(max|\d{1,9}) ?(?:, ?(\d{1,4}) ?)?\))?` + // a size and a scale, in brackets
	`( not null| null)?$`)

// ParseColumn reads a declaration such as "nvarchar(50) not null".
func ParseColumn(name, declaration string) (Column, error) {
	normal := strings.ToLower(strings.Join(strings.Fields(declaration), " "))
	var base, size, scale, nullability string
	if parts := typeSyntax.FindStringSubmatch(normal); parts != nil {
		base, size, scale, nullability = parts[1], parts[2], parts[3], parts[4]
	}
	if alias, ok := aliases[base]; ok {
		base = alias
	}
	t, known := types[base]
	if !known {
		return Column{}, fmt.Errorf("unknown type %q; the usual ones are bit, int, bigint, float, decimal(18,2), "+
			"nvarchar(100), nvarchar(max), datetime2, datetimeoffset, uniqueidentifier and json", declaration)
	}
	t.Name = base
	if t.Class == Datetime {
		t.Min = cmp.Or(t.Min, int64(value.FirstTime))
		t.Max = cmp.Or(t.Max, int64(value.LastTime))
	}
	if !t.resize(size, scale) {
		return Column{}, fmt.Errorf("the size in %q does not suit %s", declaration, base)
	}
	return Column{Name: name, Type: t, NotNull: nullability == " not null"}, nil
}

// resize applies the numbers in a declaration's brackets, which may be empty.
// It reports whether they suit the type.
func (t *Type) resize(sizeText, scaleText string) bool {
	size, _ := strconv.Atoi(sizeText)
	scale, _ := strconv.Atoi(scaleText)
	oneNumber := sizeText != "max" && scaleText == ""
	switch {
	case t.Class == Text && (sizeText == "" || sizeText == "max"):
		// Text with no limit cannot have a fixed width, so char becomes varchar.
		prefix := strings.TrimSuffix(strings.TrimSuffix(t.Name, "char"), "var")
		t.Name = prefix + "varchar(max)"
		return scaleText == ""
	case sizeText == "":
		return true
	case t.Name == "decimal":
		t.Name = fmt.Sprintf("decimal(%d,%d)", size, scale)
		t.Precision = size
		t.Scale = scale
		return size > 0 && scale <= size
	case t.Class == Text:
		t.Name += "(" + sizeText + ")"
		t.Length = size
		return oneNumber && size > 0
	case t.Scale == maxScale:
		t.Name += "(" + sizeText + ")"
		t.Scale = size
		return oneNumber && size <= maxScale
	}
	return false
}

// MustType returns a type that the program itself names.
func MustType(declaration string) Type {
	column, err := ParseColumn("", declaration)
	if err != nil {
		panic(err)
	}
	return column.Type
}

var typeOfKind = map[value.Kind]string{
	value.Bit: "bit", value.Bigint: "bigint", value.Float: "float", value.String: "nvarchar(max)",
	value.Datetime: "datetime2", value.Record: "json", value.Array: "json",
}

// TypeOf returns the type that holds every value of a kind. It reports false for value.Null,
// which is the kind of a column whose values the query cannot tell.
func TypeOf(kind value.Kind) (t Type, known bool) {
	declaration, known := typeOfKind[kind]
	if !known {
		return Type{}, false
	}
	return MustType(declaration), true
}

// WithFullDatetime returns the type as it is meant anywhere but in SQL Server, whose datetime alone
// counts in 300ths of a second.
func (t Type) WithFullDatetime() Type {
	if t.Rounding == To300ths {
		return MustType("datetime2")
	}
	return t
}

// Widest returns the type as it is meant in a service that has only one size of each. There a real has 64 bits,
// a datetime keeps every tick, and a decimal with no size keeps its fraction.
func (t Type) Widest() Type {
	switch t.Name {
	case "real":
		t.Precision = 64
	case "decimal":
		t.Precision = 0
	}
	return t.WithFullDatetime()
}
