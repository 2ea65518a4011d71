package value

import (
	"fmt"
	"strconv"
	"strings"
)

// A yearLastDate is a date such as 14.03.2026 or 3/14/2026 15:09.
type yearLastDate struct {
	first, second, year int
	clock               string // with the space or the T before it
}

func splitYearLast(s string) (date yearLastDate, ok bool) {
	for _, part := range []*int{&date.first, &date.second} {
		end := strings.IndexAny(s[:min(len(s), len("31/"))], "-/.")
		if end < 0 || !isDigits(s[:end]) {
			return date, false
		}
		*part, _ = strconv.Atoi(s[:end])
		s = s[end+1:]
	}
	const yearDigits = 4
	if len(s) < yearDigits || !isDigits(s[:yearDigits]) {
		return date, false
	}
	date.year, _ = strconv.Atoi(s[:yearDigits])
	date.clock = strings.TrimPrefix(s[yearDigits:], ",")
	return date, date.clock == "" || date.clock[0] == ' ' || date.clock[0] == 'T'
}

func (d yearLastDate) isValid() bool {
	low, high := min(d.first, d.second), max(d.first, d.second)
	return low >= 1 && low <= 12 && high <= 31
}

// orders returns each order under which d is a date, or 0 if the order makes no difference.
func (d yearLastDate) orders() Notation {
	switch {
	case !d.isValid() || d.first == d.second:
		return 0
	case d.first > 12:
		return DayFirst
	case d.second > 12:
		return MonthFirst
	}
	return bothOrders
}

func (n Notation) parseYearLast(d yearLastDate, original string) (Time, error) {
	possible := d.orders()
	order := possible
	if n.Order() != 0 {
		order &= n.Order()
	}
	month, day := d.first, d.second
	if order == DayFirst || possible == DayFirst {
		month, day = day, month
	}
	t, ok := parseLayouts(fmt.Sprintf("%04d-%02d-%02d%s", d.year, month, day, d.clock))

	// A time with AM or PM is not read day first by itself. On the first 12 days of each
	// month, such a stream would be misread as Capture's spelling.
	looksLikeCapture := n.Order() == 0 && order == DayFirst && strings.HasSuffix(d.clock, "M")
	const examples = "en-GB for the day first or en-US for the month first"
	switch {
	case !ok:
		return 0, timeError(original, isoHint)
	case order == bothOrders || looksLikeCapture:
		return 0, n.misread(original, "datetime", "the day and the month could be either way round", examples)
	case order == 0 && possible != 0:
		return 0, n.misread(original, "datetime", "the input's other dates have day and month the other way", examples)
	}
	return t, nil
}
