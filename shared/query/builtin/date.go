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
		Name: "DATEADD", Group: DateTime, Params: "part, number, date", Args: kinds{value.String, Number, value.Datetime}, DatePart: true, Result: value.Datetime,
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
		Name: "DATEDIFF", Group: DateTime, Params: "part, start, end", Args: kinds{value.String, value.Datetime, value.Datetime}, DatePart: true, Result: value.Bigint,
		Doc: "Counts the boundaries of a part crossed from start to end. Weeks start on Sunday.",
		prepare: withPart(func(p *datePart, a args) (value.Value, error) {
			return value.Int(p.ordinal(a[2].Time()) - p.ordinal(a[1].Time())), nil
		}),
	},
	{
		Name: "DATENAME", Group: DateTime, Params: "part, date", Args: kinds{value.String, value.Datetime}, DatePart: true, Result: value.String,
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
		Name: "DATEPART", Group: DateTime, Params: "part, date", Args: kinds{value.String, value.Datetime}, DatePart: true, Result: value.Bigint,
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

// A datePart is a number of months or a number of ticks.
type datePart struct {
	names  []string
	months int64
	ticks  value.Time
	of     func(time.Time) int
	layout string // of its name, if that is not a number
}

const (
	second value.Time = value.TicksPerSecond
	day               = 24 * 60 * 60 * second
)

var dateParts = []*datePart{
	{names: []string{"year", "yy", "yyyy"}, months: 12, of: time.Time.Year},
	{names: []string{"quarter", "qq", "q"}, months: 3, of: func(t time.Time) int { return (monthOf(t) + 2) / 3 }},
	{names: []string{"month", "mm", "m"}, months: 1, of: monthOf, layout: "January"},
	{names: []string{"dayofyear", "dy", "y"}, ticks: day, of: time.Time.YearDay},
	{names: []string{"day", "dd", "d"}, ticks: day, of: time.Time.Day},
	{names: []string{"week", "wk", "ww"}, ticks: 7 * day, of: func(t time.Time) int { return (t.YearDay()+5-int(t.Weekday()))/7 + 1 }},
	{names: []string{"weekday", "dw", "w"}, ticks: day, of: func(t time.Time) int { return int(t.Weekday()) + 1 }, layout: "Monday"},
	{names: []string{"hour", "hh"}, ticks: 3600 * second, of: time.Time.Hour},
	{names: []string{"minute", "mi", "n"}, ticks: 60 * second, of: time.Time.Minute},
	{names: []string{"second", "ss", "s"}, ticks: second, of: time.Time.Second},
	{names: []string{"millisecond", "ms"}, ticks: second / 1e3, of: func(t time.Time) int { return t.Nanosecond() / 1e6 }},
	{names: []string{"microsecond", "mcs"}, ticks: second / 1e6, of: func(t time.Time) int { return t.Nanosecond() / 1e3 }},
}

func monthOf(t time.Time) int { return int(t.Month()) }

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

func partFunction(name, doc string, of func(time.Time) int) *Function {
	return &Function{
		Name: name, Group: DateTime, Params: "date", Args: kinds{value.Datetime}, Result: value.Bigint, Doc: doc,
		call: func(a args) (value.Value, error) { return value.Int(int64(of(a[0].Time().Std()))), nil },
	}
}

// ordinal counts the part's boundaries up to t.
func (p *datePart) ordinal(t value.Time) int64 {
	if p.months != 0 {
		year, month, _ := t.Std().Date()
		return (int64(year)*12 + int64(month) - 1) / p.months
	}
	const sunday = value.FirstTime - day
	return int64((t - sunday) / p.ticks)
}

var errDateRange = errors.New("the result is outside the years 1 to 9999")

func (p *datePart) add(t value.Time, n int64) (value.Value, error) {
	if most := p.ordinal(value.LastTime); n > most || n < -most {
		return value.Value{}, errDateRange
	}
	if p.months == 0 {
		t += value.Time(n) * p.ticks
	} else {
		year, month, dayOfMonth := t.Std().Date()
		month += time.Month(n * p.months)
		midnight := time.Date(year, month, min(dayOfMonth, value.DaysIn(year, month)), 0, 0, 0, 0, time.UTC)
		t = value.TimeOf(midnight) + (t-value.FirstTime)%day
	}
	if t < value.FirstTime || t > value.LastTime {
		return value.Value{}, errDateRange
	}
	return value.Instant(t), nil
}

func dateFromParts(a args) (value.Value, error) {
	var n [7]int
	for i := range n {
		n[i] = int(a[i].Int())
	}
	t := time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], n[6]*1e6, time.UTC)
	// time.Date carries what is out of range into the next part.
	if n != [7]int{t.Year(), monthOf(t), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond() / 1e6} || n[0] < 1 || n[0] > 9999 {
		return value.Value{}, fmt.Errorf("the parts %v make no date", n)
	}
	return value.Instant(value.TimeOf(t)), nil
}
