package sink

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sluice/shared/query/value"
)

// maxScale is the number of digits in the fraction of a second, at one digit for a tick.
const maxScale = 7

// ticksPerDigit gives the step of a column by its scale.
var ticksPerDigit = [maxScale + 1]value.Time{1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// timeLayouts gives the layout of a column's values by its scale.
var timeLayouts = func() (layouts [maxScale + 1]string) {
	for scale := range layouts {
		fraction := strings.TrimSuffix("."+strings.Repeat("0", scale), ".")
		layouts[scale] = "2006-01-02T15:04:05" + fraction + "Z07:00"
	}
	return layouts
}()

// toDatetime takes a datetime, or text that spells one. It returns the text that a service is sent,
// which has the column's scale and can have an offset.
func (t *Type) toDatetime(v value.Value) (value.Value, error) {
	instant, err := instantOf(v)
	if err != nil {
		return v, err
	}
	if int64(instant) < t.Min || int64(instant) > t.Max {
		first, last := value.Time(t.Min).Std(), value.Time(t.Max).Std()
		return v, fmt.Errorf("the range is the years %d to %d", first.Year(), last.Year())
	}
	if !t.hasDigitsFor(v) || !t.hasStepFor(instant) {
		return v, fmt.Errorf("%w; use a finer type, such as datetime2, or text", errRounded)
	}
	moment := instant.Std()
	if t.Step == day {
		return value.Text(moment.Format(time.DateOnly)), nil
	}
	if t.Offset && v.Kind() == value.String {
		moment = moment.In(zoneOf(v.Text()))
	}
	return value.Text(moment.Format(timeLayouts[t.Scale])), nil
}

func instantOf(v value.Value) (value.Time, error) {
	switch v.Kind() {
	case value.Datetime:
		return v.Time(), nil
	case value.String:
		return value.ParseTime(v.Text())
	}
	return 0, errors.New("it is not a date")
}

// hasDigitsFor reports whether the column's scale holds the fraction of a second in v.
func (t *Type) hasDigitsFor(v value.Value) bool {
	if v.Kind() == value.Datetime {
		return v.Time()%ticksPerDigit[t.Scale] == 0
	}
	// Text can have digits that are finer than a tick, which parsing drops.
	return fractionDigits(v.Text()) <= t.Scale
}

// hasStepFor reports whether an instant is one of the steps that the column counts in.
func (t *Type) hasStepFor(instant value.Time) bool {
	if t.Step != 0 && instant%t.Step != 0 {
		return false
	}
	if t.Name != "datetime" {
		return true
	}
	// SQL Server's datetime counts in 300ths of a second, so its milliseconds end in 0, 3 or 7.
	lastDigit := instant.Std().Nanosecond() / 1e6 % 10
	return lastDigit == 0 || lastDigit == 3 || lastDigit == 7
}

var zoneSyntax = regexp.MustCompile(`:\d\d[.\d]* ?([+-]\d\d):?(\d\d)?( \d{4})?$`)

// zoneOf returns the offset that a time's text ends in, or UTC.
func zoneOf(text string) *time.Location {
	zone := zoneSyntax.FindStringSubmatch(text)
	if zone == nil {
		return time.UTC
	}
	sign := zone[1][:1]
	hours, _ := strconv.Atoi(zone[1])
	minutes, _ := strconv.Atoi(sign + zone[2])
	return time.FixedZone("", hours*3600+minutes*60)
}

// fractionDigits counts the digits of a time's seconds that are after the
// point, without trailing zeros.
func fractionDigits(text string) int {
	_, clock, _ := strings.Cut(text, ":")
	_, fraction, _ := strings.Cut(clock, ".")
	afterDigits := strings.TrimLeft(fraction, "0123456789")
	digits := fraction[:len(fraction)-len(afterDigits)]
	return len(strings.TrimRight(digits, "0"))
}
