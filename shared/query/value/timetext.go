package value

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ParseTime reads a date as producers spell it; docs/reference/inputs.md lists the
// spellings. With no zone it is UTC. Day and month are never guessed.
func ParseTime(s string) (Time, error) {
	t, ok := parseISO(s)
	if !ok {
		var err error
		t, err = parseOther(s)
		if err != nil {
			return 0, err
		}
	}
	if t < FirstTime || t > LastTime {
		return 0, timeError(s, "it is outside the years 1 to 9999")
	}
	return t, nil
}

func timeError(s, why string) error {
	return fmt.Errorf("cannot convert %s to datetime: %s", Text(s).Brief(), why)
}

// CaptureLayout is how Event Hubs Capture writes enqueued times.
const CaptureLayout = "1/2/2006 3:04:05 PM"

// parseOther reads every spelling but the usual one of ISO 8601.
func parseOther(original string) (Time, error) {
	const hint = "write it as 2026-01-31T23:59:59Z"
	const shortest, longest = len("2006-1-2"), 64
	s := strings.ToUpper(strings.TrimSpace(original))
	// Capture puts the month first. That is trusted only in Capture's exact spelling.
	if t, err := time.Parse(CaptureLayout, s); err == nil && t.Format(CaptureLayout) == s {
		return TimeOf(t), nil
	}
	if len(s) < shortest || len(s) > longest {
		return 0, timeError(original, hint)
	}
	if ms, ok := dotNetMilliseconds(s); ok {
		return Time(ms) * ticksPerMillisecond, nil
	}
	s, ambiguous := putYearFirst(s)
	if ambiguous {
		return 0, timeError(original, "the day and the month could be either way round; "+hint)
	}
	if t, ok := parseLayouts(s); ok {
		return t, nil
	}
	return 0, timeError(original, hint)
}

var yearLastDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4}),?( .*|T.*)?$`)
})

// putYearFirst rewrites a date such as 14.03.2026 as 2026-03-14, and leaves any other text as it is.
func putYearFirst(s string) (_ string, ambiguous bool) {
	parts := yearLastDate().FindStringSubmatch(s)
	if parts == nil {
		return s, false
	}
	month, _ := strconv.Atoi(parts[1])
	day, _ := strconv.Atoi(parts[2])
	year, clock := parts[3], parts[4]

	// A time with AM or PM is never read day first. On the first 12 days of each
	// month, such a stream would be misread as Capture's spelling.
	twelveHourClock := strings.HasSuffix(s, "M")
	if month > 12 && !twelveHourClock {
		month, day = day, month
	} else if day <= 12 && day != month {
		return s, true
	}
	return fmt.Sprintf("%s-%02d-%02d%s", year, month, day, clock), false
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
