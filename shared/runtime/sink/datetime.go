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
	if t.Rounding == ToDate {
		return value.Text(instant.Std().In(zoneOf(v.Text())).Format(time.DateOnly)), nil
	}
	instant = t.round(instant, v.Text())
	if int64(instant) < t.Min || int64(instant) > t.Max {
		first, last := value.Time(t.Min).Std(), value.Time(t.Max).Std()
		return v, fmt.Errorf("the range is %s to %s", first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	moment := instant.Std()
	if t.Offset && v.Kind() == value.String {
		moment = moment.In(zoneOf(v.Text()))
	}
	return value.Text(moment.Format(timeLayouts[t.Scale])), nil
}

// endOfDay is a time that PostgreSQL has, and SQL Server does not.
const endOfDay = "24:00:00"

// toTimeOfDay takes a time of day or a whole datetime. Like both databases, it keeps the clock as it is written.
func (t *Type) toTimeOfDay(v value.Value) (value.Value, error) {
	text := strings.TrimSpace(v.AsText().Text())
	if t.Rounding == AsPostgres && strings.HasPrefix(endOfDay, text) && len(text) >= len("24:00") {
		return value.Text(endOfDay), nil
	}
	instant, err := value.ParseTime("2000-01-01 " + text)
	if err != nil {
		instant, err = value.ParseTime(text)
	}
	if err != nil || text == "" {
		return v, errors.New("it is not a time of day")
	}
	_, offset := instant.Std().In(zoneOf(text)).Zone()
	written := instant + value.Time(offset)*value.TicksPerSecond
	clock := t.round(postgresEpoch+written-floorTo(written, day), text)
	if clock == postgresEpoch+day && t.Rounding == AsPostgres {
		return value.Text(endOfDay), nil
	}
	_, layout, _ := strings.Cut(strings.TrimSuffix(timeLayouts[t.Scale], "Z07:00"), "T")
	return value.Text(clock.Std().Format(layout)), nil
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
