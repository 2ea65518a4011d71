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

// FirstTime and LastTime are the ends of datetime's range: the years 1 to 9999.
const (
	FirstTime Time = -62135596800 * TicksPerSecond
	LastTime  Time = 253402300800*TicksPerSecond - 1
)

// AppendISO appends t as ASA writes it: 2021-12-10T10:00:00.0000000Z.
func (t Time) AppendISO(dst []byte) []byte {
	std := t.Std()
	dst = std.AppendFormat(dst, time.RFC3339)
	// The leading 1 keeps the fraction's zeros, and gives way to the point.
	point := len(dst) - 1
	dst = strconv.AppendInt(dst[:point], TicksPerSecond+int64(std.Nanosecond())/int64(tick), 10)
	dst[point] = '.'
	return append(dst, 'Z')
}

// ParseTime reads a date as producers spell it; docs/inputs.md lists the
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

// A TimeParser is [ParseTime] for the times of a stream, which mostly lie in
// the same minute as the one before. The zero value is ready.
type TimeParser struct {
	text   [2]uint64
	minute Time
}

const minuteSize = len("2006-01-02T15:04")

// Parse is [ParseTime].
func (p *TimeParser) Parse(s string) (Time, error) {
	if len(s) <= minuteSize || word(s) != p.text[0] || word(s[8:]) != p.text[1] || p.minute == 0 {
		return p.parseAnew(s)
	}
	if len(s) == minuteSize+8 {
		// JavaScript's :05.000Z, at once. Slack takes a byte past 0x7f if it is above its limit.
		const zero, slack, highs = 0x5a3030302e30303a, 0x7f7676767f767a7f, 0x8080808080808080
		if d := word(s[minuteSize:]) ^ zero; (d+slack|d)&highs == 0 {
			pairs := d*10 + d>>8
			return p.minute + Time(pairs>>8&0xff*1000+pairs>>32&0xff*10+d>>48)*(TicksPerSecond/1000), nil
		}
	}
	if t, ok := parseSeconds(s[minuteSize:]); ok {
		return p.minute + t, nil
	}
	return p.parseAnew(s)
}

func (p *TimeParser) parseAnew(s string) (Time, error) {
	const margin = 48 * 3600 * TicksPerSecond // so that no zone can take a time out of range
	if minute, ok := parseMinute(s); ok && minute > FirstTime+margin && minute < LastTime-margin {
		p.text, p.minute = [2]uint64{word(s), word(s[8:])}, minute
	}
	return ParseTime(s)
}

// parseISO reads the usual form, 2006-01-02T15:04:05, with any fraction and
// with Z, ±07:00 or no zone.
func parseISO(s string) (Time, bool) {
	minute, ok := parseMinute(s)
	if !ok {
		return 0, false
	}
	t, ok := parseSeconds(s[minuteSize:])
	return minute + t, ok
}

func parseMinute(s string) (Time, bool) {
	if len(s) < minuteSize || s[4] != '-' || s[7] != '-' || s[10] != 'T' && s[10] != ' ' || s[13] != ':' {
		return 0, false
	}
	century, year, month, day := twoDigits(s[0], s[1]), twoDigits(s[2], s[3]), twoDigits(s[5], s[6]), twoDigits(s[8], s[9])
	hour, minute := twoDigits(s[11], s[12]), twoDigits(s[14], s[15])
	if century > 99 || year > 99 || month-1 > 11 || hour > 23 || minute > 59 {
		return 0, false
	}
	year += century * 100
	if day-1 > 27 && (day == 0 || int(day) > DaysIn(int(year), time.Month(month))) {
		return 0, false
	}
	return Time(unixDay(year, month, day)*86400+int64(hour*3600+minute*60)) * TicksPerSecond, true
}

// parseSeconds returns what the text after the minute adds to it.
func parseSeconds(s string) (Time, bool) {
	if len(s) < 3 || s[0] != ':' || s[1]-'0' > 5 || s[2]-'0' > 9 {
		return 0, false
	}
	t, i := Time(s[1]-'0')*10+Time(s[2]-'0'), 3
	digits := 0
	if len(s) > 4 && s[3] == '.' && s[4]-'0' < 10 {
		for i = 4; i < len(s) && s[i]-'0' < 10; i++ {
			if digits < 7 {
				t, digits = t*10+Time(s[i]-'0'), digits+1
			}
		}
	}
	t *= ticksPerUnit[digits&7]
	switch zone := s[i:]; {
	case zone == "Z" || zone == "":
		return t, true
	case len(zone) == 6 && (zone[0] == '+' || zone[0] == '-') && zone[3] == ':':
		hours, minutes := twoDigits(zone[1], zone[2]), twoDigits(zone[4], zone[5])
		offset := Time(hours*60+minutes) * 60 * TicksPerSecond
		if zone[0] == '-' {
			offset = -offset
		}
		return t - offset, hours < 24 && minutes < 60
	}
	return 0, false
}

// ticksPerUnit is by the number of digits after the point.
var ticksPerUnit = [8]Time{1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// twoDigits returns more than 99 unless both are digits.
func twoDigits(a, b byte) uint32 {
	if a-'0' > 9 || b-'0' > 9 {
		return 100
	}
	return uint32(a-'0')*10 + uint32(b-'0')
}

// DaysIn returns the length of a month.
func DaysIn(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// unixDay counts days from 1970-01-01. Years start in March here, which puts
// the leap day last, and 400 years on, which keeps them positive.
func unixDay(year, month, day uint32) int64 {
	const daysIn400Years, marchOfYear0 = 146097, 719468
	year += 400
	if month < 3 {
		year, month = year-1, month+12
	}
	days := year*365 + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + day - 1
	return int64(days) - daysIn400Years - marchOfYear0
}

// CaptureLayout is how Event Hubs Capture writes enqueued times.
const CaptureLayout = "1/2/2006 3:04:05 PM"

// layouts holds the other spellings, those of busy streams first. Go takes a
// fraction after any layout's seconds.
var layouts = sync.OnceValue(func() []string {
	all := []string{time.RubyDate, time.DateOnly, "20060102", "Mon Jan _2 15:04:05 UTC 2006", time.ANSIC}
	for _, date := range []string{
		"2006-1-2T", "2006-1-2 ", "2006/1/2 ", "2006/1/2T", "2006.1.2 ", "Mon, 2 Jan 2006 ", "2 Jan 2006 ", "2-Jan-2006 ", "2 January 2006 ",
		"Jan 2 2006 ", "Jan 2, 2006 ", "January 2, 2006 ", "Monday, January 2, 2006 ", "Mon Jan 2 2006 ",
	} {
		all = append(all, date[:len(date)-1])
		for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 UTC"} {
				all = append(all, date+clock+zone)
			}
		}
	}
	return append(all, "20060102T150405", "20060102T150405Z0700", "20060102T150405Z07:00", "20060102T150405Z07")
})

var numericDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4}),?( .*|T.*)?$`)
})

func parseOther(original string) (Time, error) {
	const hint = "write it as 2026-01-31T23:59:59Z"
	const longest = 64
	s := strings.ToUpper(strings.TrimSpace(original))
	if t, err := time.Parse(CaptureLayout, s); err == nil && t.Format(CaptureLayout) == s {
		return TimeOf(t), nil
	}
	if len(s) > longest || len(s) < len("2006-1-2") {
		return 0, timeError(original, hint)
	}
	if ms, ok := dotNetMilliseconds(s); ok {
		return Time(ms) * (TicksPerSecond / 1000), nil
	}
	if parts := numericDate().FindStringSubmatch(s); parts != nil {
		month, _ := strconv.Atoi(parts[1])
		day, _ := strconv.Atoi(parts[2])
		// Day first with AM or PM would pass for Capture's spelling on the first 12 days of a month.
		if month > 12 && !strings.HasSuffix(s, "M") {
			month, day = day, month
		} else if day <= 12 && day != month {
			return 0, timeError(original, "the day and the month could be either way round; "+hint)
		}
		s = fmt.Sprintf("%s-%02d-%02d%s", parts[3], month, day, parts[4])
	}
	if t, ok := parseLayouts(s); ok {
		return t, nil
	}
	return 0, timeError(original, hint)
}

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
