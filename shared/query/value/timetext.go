package value

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ParseTime reads a date as producers spell it; docs/reference/inputs.md lists the
// spellings. With no zone it is UTC. Day and month are never guessed.
func ParseTime(s string) (Time, error) { return Notation(0).ParseTime(s) }

// ParseTime is [ParseTime] with the order of day and month that n gives, if any.
func (n Notation) ParseTime(s string) (Time, error) {
	t, ok := parseISO(s)
	if !ok {
		var err error
		t, err = n.parseOther(s)
		if err != nil {
			return 0, err
		}
	}
	if t < FirstTime || t > LastTime {
		return 0, timeError(s, "it is outside the years 1 to 9999")
	}
	return t, nil
}

const isoHint = "write it as 2026-01-31T23:59:59Z"

func timeError(s, why string) error {
	return fmt.Errorf("cannot convert %s to datetime: %s", Text(s).Brief(), why)
}

// CaptureLayout is how Event Hubs Capture writes enqueued times.
const CaptureLayout = "1/2/2006 3:04:05 PM"

// parseOther reads every spelling but the usual one of ISO 8601.
func (n Notation) parseOther(original string) (Time, error) {
	const shortest, longest = len("2006-1-2"), 64
	s := strings.ToUpper(strings.TrimSpace(original))
	// Capture puts the month first. That is trusted only in Capture's exact spelling.
	if t, err := time.Parse(CaptureLayout, s); err == nil && t.Format(CaptureLayout) == s && n&DayFirst == 0 {
		return TimeOf(t), nil
	}
	if len(s) < shortest || len(s) > longest {
		return 0, timeError(original, isoHint)
	}
	if ms, ok := dotNetMilliseconds(s); ok {
		return Time(ms) * ticksPerMillisecond, nil
	}
	if date, ok := splitYearLast(s); ok && date.isValid() {
		return n.parseYearLast(date, original)
	}
	if t, ok := parseLayouts(s); ok {
		return t, nil
	}
	return 0, timeError(original, isoHint)
}

// layouts holds the other spellings, those of busy streams first. Go takes a
// fraction after any layout's seconds.
var layouts = sync.OnceValue(func() []string {
	// Each date ends in the character that parts it from a clock.
	dates := []string{
		"2006-1-2T", "2006-1-2 ", "2006/1/2 ", "2006/1/2T", "2006.1.2 ",
		"Mon, 2 Jan 2006 ", "2 Jan 2006 ", "2-Jan-2006 ", "2 January 2006 ",
		"Jan 2 2006 ", "Jan 2, 2006 ", "January 2, 2006 ", "Monday, January 2, 2006 ", "Mon Jan 2 2006 ",
	}
	clocks := []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"}
	zones := []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 UTC"}

	all := []string{time.RubyDate, time.DateOnly, "20060102", "Mon Jan _2 15:04:05 UTC 2006", time.ANSIC}
	for _, date := range dates {
		all = append(all, date[:len(date)-1])
		for _, clock := range clocks {
			for _, zone := range zones {
				all = append(all, date+clock+zone)
			}
		}
	}
	return append(all, "20060102T150405", "20060102T150405Z0700", "20060102T150405Z07:00", "20060102T150405Z07")
})

// lastLayout is tried first, because a stream keeps to one spelling. No two
// layouts read one text differently, so it changes only the speed.
var lastLayout atomic.Int32

func parseLayouts(s string) (Time, bool) {
	all := layouts()
	if t, err := time.Parse(all[lastLayout.Load()], s); err == nil {
		return TimeOf(t), true
	}
	for i, layout := range all {
		if t, err := time.Parse(layout, s); err == nil {
			lastLayout.Store(int32(i))
			return TimeOf(t), true
		}
	}
	return 0, false
}

// dotNetMilliseconds reads /Date(1700000000000)/, which Windows PowerShell
// writes. An offset after the number does not move the instant.
func dotNetMilliseconds(s string) (int64, bool) {
	s, opens := strings.CutPrefix(s, "/DATE(")
	s, closes := strings.CutSuffix(s, ")/")
	if offset := strings.LastIndexAny(s, "+-"); offset > 0 {
		s = s[:offset]
	}
	if !opens || !closes {
		return 0, false
	}
	ms, err := strconv.ParseInt(s, 10, 50) // more bits would overflow as ticks
	return ms, err == nil
}
