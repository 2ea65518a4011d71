package locale

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a static binary may find no zone files

	"golang.org/x/text/language"
)

// DateOptions are those options of JavaScript's Intl.DateTimeFormat that are supported.
type DateOptions struct {
	DateStyle, TimeStyle      string
	Weekday, Year, Month, Day string
	Hour, Minute, Second      string
	Hour12                    *bool
	HourCycle                 string
	TimeZone                  string
}

// HasDate reports whether the options ask for any part of the date.
func (o DateOptions) HasDate() bool { return o.DateStyle+o.Weekday+o.Year+o.Month+o.Day != "" }

// HasTime reports whether the options ask for any part of the time.
func (o DateOptions) HasTime() bool { return o.TimeStyle+o.Hour+o.Minute+o.Second != "" }

func (o DateOptions) check() error {
	hasFields := o.Weekday+o.Year+o.Month+o.Day+o.Hour+o.Minute+o.Second != ""
	if hasFields && o.DateStyle+o.TimeStyle != "" {
		return errors.New("dateStyle and timeStyle cannot be used with single fields, such as year or hour")
	}
	return cmp.Or(
		checkChoice("dateStyle", o.DateStyle, "full", long, "medium", short),
		checkChoice("timeStyle", o.TimeStyle, "medium", short),
		checkChoice("weekday", o.Weekday, long, short),
		checkChoice("year", o.Year, numeric, twoDigit),
		checkChoice("month", o.Month, numeric, twoDigit, long, short),
		checkChoice("day", o.Day, numeric, twoDigit),
		checkChoice("hour", o.Hour, numeric, twoDigit),
		checkChoice("minute", o.Minute, numeric, twoDigit),
		checkChoice("second", o.Second, numeric, twoDigit),
		checkChoice("hourCycle", o.HourCycle, "h12", "h23"),
	)
}

// FormatDate writes the parts of t that the options ask for.
func (l *Locale) FormatDate(t time.Time, o DateOptions) (string, error) {
	if l.speaks("ar", "bn", "fa", "mr", "my", "ne", "ps", "th") { // these have digits or calendars of their own
		return "", l.cannot("writing a date")
	}
	if err := o.check(); err != nil {
		return "", err
	}
	zone, err := findZone(o.TimeZone)
	if err != nil {
		return "", err
	}
	date, err := l.chooseDate(o)
	if err != nil {
		return "", err
	}
	clock, err := l.chooseTime(o)
	if err != nil {
		return "", err
	}
	if date.has(weekday) && l.speaks("fi") { // the library has only its inflected name
		return "", l.cannot("a weekday")
	}
	t = t.In(zone)
	if date == nil || clock == nil {
		return l.write(t, append(date, clock...)), nil
	}
	return l.write(t, date) + l.beforeTime(date) + l.write(t, clock), nil
}

var zones sync.Map // by name; the zone database bounds its size

func findZone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	isPath := strings.Contains(name, ".") || strings.Contains(name, "//")
	if err != nil || isPath || strings.HasPrefix(strings.ToLower(name), "local") { // the last is the host's own zone
		return nil, fmt.Errorf("unknown timeZone %q: use an IANA name, such as Europe/Berlin", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// wordsBeforeTime holds what the commonest languages write between a date in words and its time.
var wordsBeforeTime = map[string]string{
	"de": " um ", "en": " at ", "es": " a las ", "fr": " à ", "it": " alle ore ", "nl": " om ", "pt": " às ",
}

// beforeTime returns what stands between a date and its time. The library lacks this part of CLDR.
func (l *Locale) beforeTime(date layout) string {
	i := date.index(month)
	if word, known := wordsBeforeTime[l.language]; known && i >= 0 && date[i].width == long {
		return word
	}
	if l.speaks("cs", "et", "fi", "fr", "hr", "hu", "ja", "ko", "lt", "lv", "sk", "sv", "tr", "zh") {
		return " "
	}
	return ", "
}

func (l *Locale) write(t time.Time, parts layout) string {
	numbers := [...]int{year: t.Year(), month: int(t.Month()), day: t.Day(), hour: t.Hour()}
	if parts.has(dayPeriod) {
		numbers[hour] = (t.Hour()+11)%12 + 1
	}
	weekdayName := l.cldr.WeekdaysWide()[t.Weekday()]
	monthName := l.cldr.MonthsWide()[t.Month()-1]
	var text strings.Builder
	for _, p := range parts {
		switch {
		case p.field == literal:
			// Browsers write a plain space where CLDR has a narrow one, since scripts look for it.
			text.WriteString(strings.ReplaceAll(p.text, "\u202f", " "))
		case p.field == dayPeriod:
			text.WriteString(l.dayPeriod(t))
		case p.field == weekday && p.width == long:
			text.WriteString(weekdayName)
		case p.field == weekday:
			text.WriteString(cmp.Or(l.cldr.WeekdaysAbbreviated()[t.Weekday()], weekdayName))
		case p.width == long:
			text.WriteString(monthName)
		case p.width == short:
			text.WriteString(cmp.Or(l.cldr.MonthsAbbreviated()[t.Month()-1], monthName))
		case p.field == minute:
			text.WriteString(t.Format("04"))
		case p.field == second:
			text.WriteString(t.Format("05"))
		case p.width == twoDigit:
			fmt.Fprintf(&text, "%02d", numbers[p.field]%100)
		default:
			text.WriteString(strconv.Itoa(numbers[p.field]))
		}
	}
	return text.String()
}

// dayPeriod is AM or PM, as a kind of English spells it.
func (l *Locale) dayPeriod(t time.Time) string {
	switch region, _ := l.Tag.Region(); region {
	case language.MustParseRegion("US"), language.MustParseRegion("PH"):
		return t.Format("PM")
	case language.MustParseRegion("CA"), language.MustParseRegion("IE"):
		return t.Format("pm")[:1] + ".m."
	}
	return t.Format("pm")
}
