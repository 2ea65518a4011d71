package locale

import (
	"slices"
	"strings"
	"time"
)

// A layout is the order and punctuation of a date or a time. The library keeps CLDR's
// patterns to itself, so a layout is read back from what it writes for a known instant.
type layout []part

type part struct {
	field field
	width string // as an option names it, such as 2-digit or long
	text  string // of a literal; for any other part, how the probe spells it
}

type field uint8

const (
	literal field = iota
	weekday
	year
	month
	day
	hour
	minute
	second
	dayPeriod
)

// The widths of a field.
const (
	numeric  = "numeric"
	twoDigit = "2-digit"
	short    = "short"
	long     = "long"
)

// probe has a different number in each field, and a month whose name few languages leave unshortened.
var probe = time.Date(2033, time.February, 4, 5, 8, 9, 0, time.UTC)

func (l *Locale) dateLayout(format func(time.Time) string) layout {
	return readLayout(format(probe), layout{
		{weekday, long, l.cldr.WeekdaysWide()[probe.Weekday()]},
		{weekday, long, "cccc"}, // the library leaves this form of the weekday as its pattern
		{year, numeric, "2033"},
		{month, long, l.cldr.MonthsWide()[probe.Month()-1]},
		{month, short, l.cldr.MonthsAbbreviated()[probe.Month()-1]},
		{year, twoDigit, "33"},
		{month, twoDigit, "02"}, {month, numeric, "2"},
		{day, twoDigit, "04"}, {day, numeric, "4"},
	})
}

func timeLayout(format func(time.Time) string) layout {
	return readLayout(format(probe), layout{
		{hour, twoDigit, "05"}, {hour, numeric, "5"}, {minute, twoDigit, "08"}, {second, twoDigit, "09"},
		{dayPeriod, "", "am"},
		{dayPeriod, "", "B"}, // the library leaves this form of the period as its pattern
	})
}

// readLayout splits text into the first of some parts that fits at each place, and literals.
func readLayout(text string, known layout) (parts layout) {
	for text != "" {
		i := slices.IndexFunc(known, func(p part) bool { return p.text != "" && strings.HasPrefix(text, p.text) })
		last := len(parts) - 1
		switch {
		case i >= 0:
			parts = append(parts, known[i])
			text = text[len(known[i].text):]
			continue
		case last >= 0 && parts[last].field == literal:
			parts[last].text += text[:1]
		default:
			parts = append(parts, part{text: text[:1]})
		}
		text = text[1:]
	}
	return parts
}

func (parts layout) index(f field) int {
	return slices.IndexFunc(parts, func(p part) bool { return p.field == f })
}

func (parts layout) has(f field) bool { return parts.index(f) >= 0 }

func (parts layout) setWidth(f field, width string) {
	if i := parts.index(f); i >= 0 {
		parts[i].width = width
	}
}

// without leaves out a field, with the literal before it. The first field takes the literal after it.
func (parts layout) without(f field) layout {
	i := parts.index(f)
	switch {
	case i < 0:
		return parts
	case i > 0 && parts[i-1].field == literal:
		return slices.Delete(parts, i-1, i+1)
	case i+1 < len(parts) && parts[i+1].field == literal:
		return slices.Delete(parts, i, i+2)
	}
	return slices.Delete(parts, i, i+1)
}
