package sink

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/charmap"

	"sluice/shared/query/value"
)

// MaxExactInteger is where a 64-bit float stops holding every integer.
const MaxExactInteger = 1 << 53

var errRounded = errors.New("it would be rounded")

// Convert returns v as the column stores it. It never rounds or cuts: the
// error names the column and the limit.
func (c *Column) Convert(v value.Value) (value.Value, error) {
	if v.IsNull() {
		if c.NotNull {
			return v, fmt.Errorf("column %s cannot be NULL", c.Name)
		}
		return v, nil
	}
	stored, err := v, error(nil)
	switch c.Class {
	case Bit:
		stored, err = toBit(v)
	case Integer:
		stored, err = c.toInteger(v)
	case Float:
		stored, err = c.toFloat(v)
	case Decimal:
		stored, err = c.toDecimal(v)
	case Text:
		stored, err = c.toText(v)
	case Datetime:
		stored, err = c.toDatetime(v)
	case GUID:
		stored, err = toGUID(v)
	}
	if err != nil {
		return v, fmt.Errorf("column %s (%s) cannot hold %s: %w", c.Name, c.Type.Name, v.Brief(), err)
	}
	return stored, nil
}

// AsText returns a string as it is, and any other value as its JSON.
func AsText(v value.Value) value.Value {
	if v.Kind() == value.String || v.IsNull() {
		return v
	}
	return value.TextBytes(v.AppendJSON(nil))
}

func toBit(v value.Value) (value.Value, error) {
	if v.Kind() == value.Bit {
		return v, nil
	}
	switch strings.ToLower(AsText(v).Text()) {
	case "1", "1.0", "true":
		return value.Bool(true), nil
	case "0", "0.0", "false":
		return value.Bool(false), nil
	}
	return v, errors.New("it is not true, false, 1 or 0")
}

// A number and its exponent are short, so that no value can ask for a huge power of ten.
const maxNumberLength = 1000

var numberSyntax = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

// Exact returns the exact value of a number, a bit, or text that spells a number.
func Exact(v value.Value) (*big.Rat, error) {
	if v.Kind() == value.Bit || v.Kind() == value.Bigint {
		return big.NewRat(v.Int(), 1), nil
	}
	if text := strings.TrimSpace(AsText(v).Text()); len(text) <= maxNumberLength && numberSyntax.MatchString(text) {
		if exact, ok := new(big.Rat).SetString(text); ok {
			return exact, nil
		}
	}
	return nil, errors.New("it is not a number")
}

// ExactValue returns a number that came from decimal text, with all its digits.
func ExactValue(exact *big.Rat) value.Value {
	digits, _ := exact.FloatPrec()
	return value.RawNumber([]byte(exact.FloatString(digits)), digits == 0)
}

func (t *Type) toInteger(v value.Value) (value.Value, error) {
	if v.Kind() != value.Bigint {
		exact, err := Exact(v)
		if err != nil {
			return v, err
		}
		if !exact.IsInt() {
			return v, errRounded
		}
		v = ExactValue(exact)
	}
	if v.Kind() != value.Bigint || v.Int() < t.Min || v.Int() > t.Max {
		return v, fmt.Errorf("the range is %d to %d", t.Min, t.Max)
	}
	return v, nil
}

// IsInexactInteger reports whether v is an integer that a reader of 64-bit
// floats could round.
func IsInexactInteger(v value.Value) bool {
	if v.Kind() == value.Bigint {
		return v.Int() > MaxExactInteger || v.Int() < -MaxExactInteger
	}
	return v.Kind() == value.Float && math.Abs(v.Float()) > MaxExactInteger && !strings.ContainsAny(v.String(), ".eE")
}

func (t *Type) toFloat(v value.Value) (value.Value, error) {
	if !v.IsNumber() {
		exact, err := Exact(v)
		if err != nil {
			return v, err
		}
		v = ExactValue(exact)
	}
	f := v.Float()
	if math.IsInf(f, 0) {
		return v, errors.New("it is out of range")
	}
	if t.Precision == 64 && !IsInexactInteger(v) {
		return v, nil
	}
	// The column holds a value if it gives the same digits back.
	sent, err := Exact(v)
	kept, ok := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, t.Precision))
	if err != nil || !ok || sent.Cmp(kept) != 0 {
		return v, errRounded
	}
	return v, nil
}

func (t *Type) toDecimal(v value.Value) (value.Value, error) {
	exact, err := Exact(v)
	if err != nil {
		return v, err
	}
	v = ExactValue(exact)
	whole, fraction, _ := strings.Cut(strings.TrimLeft(v.String(), "-0"), ".")
	switch {
	case t.Precision == 0:
	case len(fraction) > t.Scale:
		return v, fmt.Errorf("%w to %d places; use ROUND in the query", errRounded, t.Scale)
	case len(whole) > t.Precision-t.Scale:
		return v, fmt.Errorf("the limit is %d digits before the point", t.Precision-t.Scale)
	}
	return v, nil
}

// UTF16Length counts text as SQL Server and .NET do.
func UTF16Length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

func (t *Type) toText(v value.Value) (value.Value, error) {
	v = AsText(v)
	if t.Charset == UTF16 && t.Length == 0 {
		return v, nil
	}
	text := v.Text()
	switch t.Charset {
	case Postgres:
		if strings.IndexByte(text, 0) >= 0 {
			return v, errors.New("PostgreSQL cannot store the character U+0000")
		}
	case Western, ASCII:
		for _, r := range text {
			if r < utf8.RuneSelf {
				continue
			}
			if _, ok := charmap.Windows1252.EncodeRune(r); !ok || t.Charset == ASCII {
				return v, fmt.Errorf("its code page may lack %q; use nvarchar", r)
			}
		}
	}
	length, unit := len(text), "characters"
	switch {
	case t.Length == 0 || length <= t.Length:
		return v, nil
	case t.Charset == UTF16:
		length = UTF16Length(text)
	case t.Charset == UTF8:
		unit = "bytes"
	default:
		length = utf8.RuneCountInString(text)
	}
	if length > t.Length {
		return v, fmt.Errorf("it has %d %s, and the limit is %d", length, unit, t.Length)
	}
	return v, nil
}

var zoneSyntax = regexp.MustCompile(`:\d\d[.\d]* ?([+-]\d\d):?(\d\d)?( \d{4})?$`)

func (t *Type) toDatetime(v value.Value) (value.Value, error) {
	if v.Kind() != value.String {
		return v, errors.New("it is not a date")
	}
	text := v.Text()
	instant, err := value.ParseTime(text)
	if err != nil {
		return v, err
	}
	if int64(instant) < t.Min || int64(instant) > t.Max {
		return v, fmt.Errorf("the range is the years %d to %d", value.Time(t.Min).Std().Year(), value.Time(t.Max).Std().Year())
	}
	moment := instant.Std()
	// SQL Server's datetime counts in 300ths of a second.
	lastDigit := moment.Nanosecond() / 1e6 % 10
	if fractionDigits(text) > t.Scale || t.Step != 0 && instant%t.Step != 0 ||
		t.Name == "datetime" && lastDigit != 0 && lastDigit != 3 && lastDigit != 7 {
		return v, fmt.Errorf("%w; use a finer type, such as datetime2, or text", errRounded)
	}
	if t.Step == day {
		return value.Text(moment.Format(time.DateOnly)), nil
	}
	if t.Offset {
		if zone := zoneSyntax.FindStringSubmatch(text); zone != nil {
			hours, _ := strconv.Atoi(zone[1])
			minutes, _ := strconv.Atoi(zone[1][:1] + zone[2])
			moment = moment.In(time.FixedZone("", hours*3600+minutes*60))
		}
	}
	return value.Text(moment.Format(timeLayouts[t.Scale])), nil
}

var timeLayouts = func() (layouts [8]string) {
	for scale := range layouts {
		layouts[scale] = strings.TrimSuffix("2006-01-02T15:04:05."+strings.Repeat("0", scale), ".") + "Z07:00"
	}
	return layouts
}()

// fractionDigits counts the digits of a time's seconds that are after the
// point, without trailing zeros.
func fractionDigits(text string) int {
	_, clock, _ := strings.Cut(text, ":")
	_, fraction, _ := strings.Cut(clock, ".")
	digits := fraction[:len(fraction)-len(strings.TrimLeft(fraction, "0123456789"))]
	return len(strings.TrimRight(digits, "0"))
}

func toGUID(v value.Value) (value.Value, error) {
	id, err := uuid.Parse(v.Text())
	if err != nil {
		return v, errors.New("it is not a GUID")
	}
	if len(v.Text()) == 36 {
		return v, nil
	}
	return value.Text(id.String()), nil
}
