package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/shared/query/value"
)

var dateFunctions = []*Function{
	{
		Name: "DATEADD", Group: DateTime, Params: "part, number, date",
		Args: kinds{value.String, Number, value.Datetime}, DatePart: true, Result: value.Datetime,
		Doc: "Moves a date by a whole number of parts. A day past the month's end becomes its last.",
		prepare: withPart(func(p *datePart, a args) (value.Value, error) {
			n, err := a[1].To(value.Bigint)
			if err != nil {
				return n, err
			}
			return p.add(a[2].Time(), n.Int())
		}),
	},
	{
		Name: "DATEDIFF", Group: DateTime, Params: "part, start, end",
		Args: kinds{value.String, value.Datetime, value.Datetime}, DatePart: true, Result: value.Bigint,
		Doc: "Counts the boundaries of a part crossed from start to end. Weeks start on Sunday.",
		prepare: withPart(func(p *datePart, a args) (value.Value, error) {
			return value.Int(p.ordinal(a[2].Time()) - p.ordinal(a[1].Time())), nil
		}),
	},
	{
		Name: "DATENAME", Group: DateTime, Params: "part, date",
		Args: kinds{value.String, value.Datetime}, DatePart: true, Result: value.String,
		Doc: "Gives a part as text: in English for the month and the weekday.",
		prepare: withPart(func(p *datePart, a args) (value.Value, error) {
			t := a[1].Time().Std()
			if p.layout != "" {
				return value.Text(t.Format(p.layout)), nil
			}
			return value.Text(strconv.Itoa(p.of(t))), nil
		}),
	},
	{
		Name: "DATEPART", Group: DateTime, Params: "part, date",
		Args: kinds{value.String, value.Datetime}, DatePart: true, Result: value.Bigint,
		Doc: "Gives a part as a number. Sunday is weekday 1, and week 1 holds 1 January.",
		prepare: withPart(func(p *datePart, a args) (value.Value, error) {
			return value.Int(int64(p.of(a[1].Time().Std()))), nil
		}),
	},
	{
		Name: "DATETIMEFROMPARTS", Group: DateTime, Params: "year, month, day, hour, minute, second, millisecond",
		Args: slices.Repeat(kinds{value.Bigint}, 7), Result: value.Datetime,
		Doc:  "Builds a datetime. A part out of range is an error.",
		call: dateFromParts,
	},
	partFunction("DAY", "Gives the day of the month.", time.Time.Day),
	partFunction("MONTH", "Gives the month, from 1 to 12.", monthOf),
	partFunction("YEAR", "Gives the year.", time.Time.Year),
}

// A datePart is a unit such as hour. Its length is a number of months or a number of ticks.
type datePart struct {
	names  []string // the full name, and then its abbreviations
	months int64
	ticks  value.Time
	of     func(time.Time) int
	layout string // how DATENAME writes it, if not as a number
}

const (
	second value.Time = value.TicksPerSecond
	day               = 24 * 60 * 60 * second
)

var dateParts = []*datePart{
	{names: []string{"year", "yy", "yyyy"}, months: 12, of: time.Time.Year},
	{names: []string{"quarter", "qq", "q"}, months: 3, of: quarterOf},
	{names: []string{"month", "mm", "m"}, months: 1, of: monthOf, layout: "January"},
	{names: []string{"dayofyear", "dy", "y"}, ticks: day, of: time.Time.YearDay},
	{names: []string{"day", "dd", "d"}, ticks: day, of: time.Time.Day},
	{names: []string{"week", "wk", "ww"}, ticks: 7 * day, of: weekOf},
	{names: []string{"weekday", "dw", "w"}, ticks: day, of: weekdayOf, layout: "Monday"},
	{names: []string{"hour", "hh"}, ticks: 3600 * second, of: time.Time.Hour},
	{names: []string{"minute", "mi", "n"}, ticks: 60 * second, of: time.Time.Minute},
	{names: []string{"second", "ss", "s"}, ticks: second, of: time.Time.Second},
	{names: []string{"millisecond", "ms"}, ticks: second / 1e3, of: millisecondOf},
	{names: []string{"microsecond", "mcs"}, ticks: second / 1e6, of: microsecondOf},
}

func quarterOf(t time.Time) int     { return (monthOf(t) + 2) / 3 }
func monthOf(t time.Time) int       { return int(t.Month()) }
func weekdayOf(t time.Time) int     { return int(t.Weekday()) + 1 }
func millisecondOf(t time.Time) int { return t.Nanosecond() / 1e6 }
func microsecondOf(t time.Time) int { return t.Nanosecond() / 1e3 }

// weekOf counts weeks that start on Sunday. Week 1 holds 1 January.
func weekOf(t time.Time) int {
	saturday := t.YearDay() + int(time.Saturday-t.Weekday()) // the day of the year on which the week ends
	return (saturday-1)/7 + 1
}

// withPart looks up a function's first argument, which is constant, when the query is compiled.
//
//go:noinline
func withPart(f func(*datePart, args) (value.Value, error)) func(args) (Call, error) {
	return func(constants args) (Call, error) {
		name := strings.ToLower(constants[0].Text())
		var known []string
		for _, p := range dateParts {
			if slices.Contains(p.names, name) || name == p.names[0]+"s" {
				return func(a args) (value.Value, error) { return f(p, a) }, nil
			}
			known = append(known, p.names[0])
		}
		return nil, fmt.Errorf("unknown date part %q: use one of %s", name, strings.Join(known, ", "))
	}
}

//go:noinline
func partFunction(name, doc string, of func(time.Time) int) *Function {
	return &Function{
		Name: name, Group: DateTime, Params: "date",
		Args: kinds{value.Datetime}, Result: value.Bigint,
		Doc:  doc,
		call: func(a args) (value.Value, error) { return value.Int(int64(of(a[0].Time().Std()))), nil },
	}
}

// ordinal counts the part's boundaries up to t.
func (p *datePart) ordinal(t value.Time) int64 {
	if p.months != 0 {
		year, month, _ := t.Std().Date()
		return (int64(year)*12 + int64(month) - 1) / p.months
	}
	const sunday = value.FirstTime - day // weeks are counted from it, and no time is earlier
	return int64((t - sunday) / p.ticks)
}

var errDateRange = errors.New("the result is outside the years 1 to 9999")

func (p *datePart) add(t value.Time, n int64) (value.Value, error) {
	most := p.ordinal(value.LastTime) // a larger number could overflow
	if n > most || n < -most {
		return value.Value{}, errDateRange
	}
	if p.months == 0 {
		t += value.Time(n) * p.ticks
	} else {
		year, month, dayOfMonth := t.Std().Date()
		month += time.Month(n * p.months)
		dayOfMonth = min(dayOfMonth, value.DaysIn(year, month))
		midnight := time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
		timeOfDay := (t - value.FirstTime) % day
		t = value.TimeOf(midnight) + timeOfDay
	}
	if t < value.FirstTime || t > value.LastTime {
		return value.Value{}, errDateRange
	}
	return value.Instant(t), nil
}

func dateFromParts(a args) (value.Value, error) {
	var parts [7]int
	for i := range parts {
		parts[i] = int(a[i].Int())
	}
	t := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], parts[6]*1e6, time.UTC)
	// time.Date carries what is out of range into the next part, so such parts come back changed.
	readBack := [7]int{t.Year(), monthOf(t), t.Day(), t.Hour(), t.Minute(), t.Second(), millisecondOf(t)}
	if readBack != parts || t.Year() < 1 || t.Year() > 9999 {
		return value.Value{}, fmt.Errorf("the parts %v make no date", parts)
	}
	return value.Instant(value.TimeOf(t)), nil
}
