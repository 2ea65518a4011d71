package value

import (
	"errors"
	"fmt"
)

// A Notation says how text writes its numbers and dates. A string carries its own, so that
// every conversion reads it alike, whichever input it came from. With the zero Notation, text
// is read only where it is certain by itself, but for a lone point, which marks decimals.
type Notation uint8

// The parts of a notation: one decimal mark at most, and one order of day and month.
const (
	DecimalPoint Notation = 1 << iota // 1,234.5
	DecimalComma                      // 1.234,5
	DayFirst                          // 31/01/2026
	MonthFirst                        // 01/31/2026
	// Stated says that the user named a locale. Otherwise the notation comes from the input's own values.
	Stated

	// EitherMark is for an input in which even 40.000 could be read both ways.
	EitherMark = DecimalPoint | DecimalComma
	bothOrders = DayFirst | MonthFirst
)

// Mark returns the part of n that is about numbers.
func (n Notation) Mark() Notation { return n & EitherMark }

// Order returns the part of n that is about dates.
func (n Notation) Order() Notation { return n & bothOrders }

// Notation returns the notation of a string, or that of the strings in a record or an array from JSON.
func (v Value) Notation() Notation { return Notation(v.tag >> notationShift) }

// In returns v with a notation. It changes only text that could be a number or a date,
// and a record or an array from JSON, whose strings inherit it.
func (v Value) In(n Notation) Value {
	isJSON := v.Kind() >= Record && v.isRaw()
	if isJSON || v.Kind() == String && v.n > 0 && !isLetter(v.bytes()[0]) {
		v.tag = v.tag&^notationMask | tag(n)<<notationShift
	}
	return v
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// ErrLocale is in the error for text whose meaning only a locale can settle.
// Such text is not a bad value, so nothing may turn it into NULL.
var ErrLocale = errors.New("set locale in job.yaml, or pass --locale")

// RestsOnNotation reports whether a string would convert otherwise if it lost its notation.
func (v Value) RestsOnNotation() bool {
	if v.Notation() == 0 || Readings(v.Text()) == 0 {
		return false
	}
	for _, kind := range []Kind{Float, Datetime} {
		with, errWith := v.To(kind)
		without, errWithout := v.In(0).To(kind)
		if (errWith == nil) != (errWithout == nil) || errWith == nil && with.Brief() != without.Brief() {
			return true
		}
	}
	return false
}

// misread is the error for text that n cannot read, or can read in two ways.
func (n Notation) misread(text, as, why, examples string) error {
	if n&Stated != 0 {
		return fmt.Errorf("cannot convert %s to %s: the job's locale does not write one so", Text(text).Brief(), as)
	}
	return fmt.Errorf("cannot convert %s to %s: %s; %w, such as %s", Text(text).Brief(), as, why, ErrLocale, examples)
}

// Readings returns each decimal mark, or each order of day and month, under which text is a
// number or a date. It is 0 for other text, and for text that they all read alike.
func Readings(text string) Notation {
	if date, ok := splitYearLast(text); ok {
		return date.orders()
	}
	withPoint, withComma := numberReadings(text)
	if withPoint == withComma {
		return 0
	}
	var marks Notation
	if withPoint != "" {
		marks |= DecimalPoint
	}
	if withComma != "" {
		marks |= DecimalComma
	}
	return marks
}
