package table

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"

	"sluice/shared/query/value"
)

const (
	// MaxPrecision is the most digits that a Decimal has.
	MaxPrecision = 38
	// DecimalBytes is the size of a converted Decimal.
	DecimalBytes = 16

	ticksPerMicrosecond = value.TicksPerSecond / 1_000_000
	ticksPerDay         = value.TicksPerSecond * 24 * 60 * 60
)

var (
	errNotANumber = errors.New("it is not a number")
	errOutOfRange = errors.New("it is out of range")
)

// Convert returns a value, which is not NULL, as a scalar column stores it.
//
//   - A Boolean is a bit, and a Float or a Double is a float.
//   - An integer is a bigint. So are a Date, in days since 1970, and a timestamp, in microseconds.
//   - A String or a Binary is a string of its bytes.
//   - A Decimal is a string too: the unscaled number, in [DecimalBytes] of big-endian two's complement.
func (c *Column) Convert(v value.Value) (value.Value, error) {
	switch c.Kind {
	case String:
		return v.AsText(), nil
	case Double, Float:
		return c.toFloat(v)
	case Long:
		return toInteger(v, math.MaxInt64)
	case Integer:
		return toInteger(v, math.MaxInt32)
	case Short:
		return toInteger(v, math.MaxInt16)
	case Byte:
		return toInteger(v, math.MaxInt8)
	case Boolean:
		return toBoolean(v)
	case Decimal:
		return c.toDecimal(v)
	case Date, Timestamp, TimestampNTZ:
		return c.toTime(v)
	case Binary:
		return toBinary(v)
	}
	return v, fmt.Errorf("%q is not a scalar type", c.Kind)
}

func toBoolean(v value.Value) (value.Value, error) {
	if v.Kind() == value.Bit {
		return v, nil
	}
	switch strings.ToLower(v.AsText().Text()) {
	case "true", "1":
		return value.Bool(true), nil
	case "false", "0":
		return value.Bool(false), nil
	}
	return v, errors.New("it is not true, false, 1 or 0")
}

// maxNumberLength and the three digits of numberSyntax's exponent keep a value from asking for a huge power of ten.
const maxNumberLength = 1000

var numberSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// exact returns the value of a number, or of text that spells one, with all its digits.
func exact(v value.Value) (*big.Rat, error) {
	text := strings.TrimSpace(v.AsText().Text())
	if len(text) > maxNumberLength || !numberSyntax.MatchString(text) {
		return nil, errNotANumber
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, errNotANumber
	}
	return number, nil
}

func toInteger(v value.Value, largest int64) (value.Value, error) {
	var n int64
	fits := true
	if v.Kind() == value.Bigint {
		n = v.Int()
	} else {
		number, err := exact(v)
		if err != nil {
			return v, err
		}
		if !number.IsInt() {
			return v, errors.New("it has a fraction")
		}
		n = number.Num().Int64()
		fits = number.Num().IsInt64()
	}
	if !fits || n > largest || n < -largest-1 {
		return v, fmt.Errorf("the range is %d to %d", -largest-1, largest)
	}
	return value.Int(n), nil
}

func (c *Column) toFloat(v value.Value) (value.Value, error) {
	if !v.IsNumber() {
		number, err := exact(v)
		if err != nil {
			return v, err
		}
		digits, _ := number.FloatPrec()
		v = value.RawNumber([]byte(number.FloatString(digits)), !strings.ContainsAny(v.Text(), ".eE"))
	}
	f := v.Float()
	if c.Kind == Float {
		f = float64(float32(f))
	}
	if math.IsInf(f, 0) {
		return v, errOutOfRange
	}
	// Such an integer is mostly an id. Only the user's own choice of a type may round it.
	mustStayWhole := c.Kind == Double && !c.declared && v.IsInexactInteger()
	if mustStayWhole && new(big.Float).SetFloat64(f).Text('f', 0) != v.String() {
		return v, errors.New("it is an integer that would be rounded")
	}
	return value.Double(f), nil
}

var decimalModulus = new(big.Int).Lsh(big.NewInt(1), 8*DecimalBytes)

func (c *Column) toDecimal(v value.Value) (value.Value, error) {
	number, err := exact(v)
	if err != nil {
		return v, err
	}
	rounded := number.FloatString(c.Scale) // halves go away from zero, as in Spark and SQL Server
	digits := strings.Replace(rounded, ".", "", 1)
	if len(strings.TrimLeft(digits, "-0")) > c.Precision {
		return v, fmt.Errorf("the limit is %d digits before the point", c.Precision-c.Scale)
	}
	unscaled, _ := new(big.Int).SetString(digits, 10)
	unscaled.Mod(unscaled, decimalModulus)
	return value.TextBytes(unscaled.FillBytes(make([]byte, DecimalBytes))), nil
}

func (c *Column) toTime(v value.Value) (value.Value, error) {
	t := v.Time()
	if v.Kind() != value.Datetime {
		var err error
		t, err = value.ParseTime(v.Text())
		if err != nil {
			return v, errors.New("it is not a date")
		}
	}
	if c.Kind == Date {
		// As in a database, a date is the day that was written, whatever the offset after it.
		day, _, _ := strings.Cut(strings.Replace(strings.TrimSpace(v.Text()), " ", "T", 1), "T")
		if written, err := time.Parse(time.DateOnly, day); err == nil {
			t = value.TimeOf(written)
		}
	}
	// Counting from the first time of all makes division round down before 1970 too.
	ticks := t - value.FirstTime
	if c.Kind == Date {
		return value.Int(int64(ticks/ticksPerDay + value.FirstTime/ticksPerDay)), nil
	}
	nearest := (ticks+ticksPerMicrosecond/2)/ticksPerMicrosecond + value.FirstTime/ticksPerMicrosecond
	// The last tick of 9999 often stands for "never", and must not round into the year 10000.
	return value.Int(int64(min(nearest, value.LastTime/ticksPerMicrosecond))), nil
}

func toBinary(v value.Value) (value.Value, error) {
	data, err := base64.StdEncoding.DecodeString(v.Text())
	if err != nil || v.Kind() != value.String {
		return v, errors.New("it is not text in base64")
	}
	return value.TextBytes(data), nil
}
