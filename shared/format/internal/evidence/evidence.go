// Package evidence finds how a file writes numbers and dates in its strings, from those
// that can be read in only one way: 25/07/2024 puts the day first, and 1234,5 has a decimal comma.
//
// It looks at events as JSON, so it serves every format. It never guesses: where the
// values disagree or show nothing, so does the notation. Start at [Tally.Add].
package evidence

import (
	"bytes"

	"sluice/shared/query/value"
)

// A Tally sums up the strings of one file or body. Its zero has seen none.
type Tally struct {
	// Semicolons says that they part the values of a row, which is usual where a comma marks decimals.
	Semicolons bool

	certain     value.Notation // each mark and order that some value proves
	doubtsOrder bool           // there is a date such as 06/07/2024
	doubtsComma bool           // there is a number such as 1,500
	dottedDates bool           // there is a date such as 14.03.2026
	// A list such as 1,2 looks like a decimal comma, so that counts fully only in its own column.
	columns map[string]*column
}

type column struct {
	hasDecimalComma bool
	hasDoubt        bool // it has a number such as 40.000 or 1,500
}

// Add looks at the strings in some events. It passes over what is not valid JSON.
func (t *Tally) Add(events []byte) {
	var key []byte
	for {
		_, rest, opens := bytes.Cut(events, []byte{'"'})
		if !opens {
			return
		}
		end := stringEnd(rest)
		if end == len(rest) {
			return
		}
		text := rest[:end]
		events = rest[end+1:]
		switch {
		case rest[end] == '\n': // the line is cut off
		case len(events) > 0 && events[0] == ':':
			key = text
		case mayShowNotation(text):
			t.addString(key, string(bytes.ReplaceAll(text, []byte(`\/`), []byte("/"))))
		}
	}
}

// stringEnd returns the index of the quote or the line break that ends a string, or else the length of text.
func stringEnd(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"', '\n':
			return i
		case '\\':
			i++
		}
	}
	return len(text)
}

// mayShowNotation quickly rules out words, whole numbers and ISO 8601 dates.
func mayShowNotation(text []byte) bool {
	const longest = 64
	if len(text) < len("1,5") || len(text) > longest {
		return false
	}
	startsAsNumber := text[0]-'0' < 10 || text[0] == '-' || text[0] == '+'
	isISO := len(text) >= len("2006-01-02") && text[4] == '-' && text[7] == '-'
	return startsAsNumber && !isISO && bytes.ContainsAny(text[1:], ".,/-")
}

func (t *Tally) addString(key []byte, text string) {
	readings := value.Readings(text)
	if readings.Order() != 0 {
		t.dottedDates = t.dottedDates || text[1] == '.' || text[2] == '.'
	}
	switch readings {
	case value.DayFirst | value.MonthFirst:
		t.doubtsOrder = true
	case value.EitherMark:
		t.column(key).hasDoubt = true
		t.doubtsComma = t.doubtsComma || bytes.ContainsRune([]byte(text), ',')
	case value.DecimalComma:
		t.column(key).hasDecimalComma = true
		t.certain |= readings
	default:
		t.certain |= readings
	}
}

func (t *Tally) column(key []byte) *column {
	c := t.columns[string(key)]
	if c == nil {
		if t.columns == nil {
			t.columns = map[string]*column{}
		}
		c = new(column)
		t.columns[string(key)] = c
	}
	return c
}

// Notation returns what the values so far make certain.
func (t *Tally) Notation() value.Notation {
	order := t.certain.Order()
	if order == value.DayFirst|value.MonthFirst {
		order = 0
	}
	return order | t.mark()
}

func (t *Tally) mark() value.Notation {
	switch t.certain.Mark() {
	case value.DecimalPoint:
		if t.doubtsComma {
			return value.DecimalPoint
		}
		return 0 // a point is read so anyway, and the events then need no marking
	case value.DecimalComma:
		if t.Semicolons || t.eachDoubtHasItsProof() {
			return value.DecimalComma
		}
		return value.EitherMark
	case value.EitherMark:
		return value.EitherMark
	}
	if t.Semicolons || t.dottedDates {
		return value.EitherMark
	}
	return 0
}

// eachDoubtHasItsProof reports whether some columns have doubtful numbers, and each of them a decimal comma too.
func (t *Tally) eachDoubtHasItsProof() bool {
	for _, c := range t.columns {
		if c.hasDoubt && !c.hasDecimalComma {
			return false
		}
	}
	return t.hasDoubtfulNumber()
}

func (t *Tally) hasDoubtfulNumber() bool {
	for _, c := range t.columns {
		if c.hasDoubt {
			return true
		}
	}
	return false
}

// WantsMore reports whether a value so far is in doubt that later ones could settle.
func (t *Tally) WantsMore() bool {
	wantsOrder := t.doubtsOrder && t.certain.Order() == 0
	inDoubt := t.doubtsComma || t.mark() == value.EitherMark && t.hasDoubtfulNumber()
	wantsMark := inDoubt && t.certain&value.DecimalPoint == 0 && t.mark() != value.DecimalComma
	return wantsOrder || wantsMark
}
