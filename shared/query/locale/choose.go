package locale

import (
	"cmp"
	"errors"
	"fmt"
)

// This file finds the layout that some options ask for, by adapting the nearest of a locale's styles.

func (l *Locale) chooseDate(o DateOptions) (layout, error) {
	switch o.DateStyle {
	case "full":
		return l.dateLayout(l.cldr.FormatDateFull), nil
	case long:
		return l.dateLayout(l.cldr.FormatDateLong), nil
	case "medium":
		return l.dateLayout(l.cldr.FormatDateMedium), nil
	case short:
		return l.dateLayout(l.cldr.FormatDateShort), nil
	}
	fields := o.Year + o.Month + o.Day
	switch {
	case !o.HasDate():
		return nil, nil
	case fields == "":
		return layout{{field: weekday, width: o.Weekday}}, nil
	case o.Year != "" && o.Month != "" && o.Day != "":
		return l.wholeDate(o)
	case !l.speaks("de", "en", "fr", "it", "nl"): // in others, a month or its punctuation depends on its neighbours
		return nil, l.cannot("a date without its year, month or day")
	case o.Weekday != "" && o.Day == "", o.Month == "" && (o.Weekday != "" || fields != o.Year && fields != o.Day):
		return nil, l.cannot("this choice of weekday, year, month and day")
	}
	return l.partOfDate(o)
}

func (l *Locale) partOfDate(o DateOptions) (layout, error) {
	switch o.Year + o.Month + o.Day {
	case o.Year:
		return layout{{field: year, width: o.Year}}, nil
	case o.Month:
		return layout{{field: month, width: o.Month}}, nil
	case o.Day:
		return layout{{field: day, width: o.Day}}, nil
	}
	parts, err := l.wholeDate(o)
	if err != nil {
		return nil, err
	}
	if o.Day == "" {
		return monthAndYear(parts, o), nil
	}
	parts = parts.without(year)
	if l.speaks("de") && o.Month != long && o.Month != short {
		parts = append(parts, part{text: "."}) // the month is an ordinal
	}
	return parts, nil
}

// monthAndYear puts a month before its year, with the widths that they have in a whole date.
func monthAndYear(whole layout, o DateOptions) layout {
	between := "/"
	if o.Month == long || o.Month == short {
		between = " "
	}
	return layout{whole[whole.index(month)], {text: between}, {field: year, width: o.Year}}
}

func (l *Locale) wholeDate(o DateOptions) (layout, error) {
	var parts layout
	if o.Month == long || o.Month == short {
		parts = l.dateInWords(o)
	} else {
		parts = l.dateLayout(l.cldr.FormatDateShort)
		// Most locales pad a numeric date as they do their short style.
		if o.Month == twoDigit || l.speaks("cs", "da", "de", "ja", "nb", "nl", "no") {
			parts.setWidth(month, o.Month)
			parts.setWidth(day, o.Day)
		}
	}
	if o.Weekday != "" && !parts.has(weekday) {
		if !l.speaks("de", "en") {
			return nil, l.cannot("a weekday with a numeric month")
		}
		parts = append(layout{{field: weekday}, {text: ", "}}, parts...)
	}
	parts.setWidth(weekday, o.Weekday)
	parts.setWidth(year, o.Year)
	if o.Day == twoDigit {
		parts.setWidth(day, twoDigit)
	}
	return parts, nil
}

func (l *Locale) dateInWords(o DateOptions) layout {
	parts := l.dateLayout(l.cldr.FormatDateLong)
	medium := l.dateLayout(l.cldr.FormatDateMedium)
	switch i := medium.index(month); {
	case o.Weekday != "":
		parts = l.dateLayout(l.cldr.FormatDateFull)
	case o.Month == short && i >= 0 && medium[i].width == short:
		parts = medium
	}
	if !l.speaks("ja", "ko", "zh") { // these number their months in any date
		parts.setWidth(month, o.Month)
	}
	parts.setWidth(day, o.Day)
	return parts
}

func (l *Locale) chooseTime(o DateOptions) (layout, error) {
	if !o.HasTime() {
		return nil, nil
	}
	if o.TimeStyle == "" && (o.Hour == "" || o.Minute == "" && o.Second != "") {
		return nil, errors.New("minute needs hour, and second needs both")
	}
	parts := timeLayout(l.cldr.FormatTimeShort)
	if o.TimeStyle == "medium" || o.Second != "" {
		parts = timeLayout(l.cldr.FormatTimeMedium)
	}
	if o.Hour == twoDigit {
		parts.setWidth(hour, twoDigit)
	}

	usually12 := parts.has(dayPeriod)
	wants12 := o.HourCycle == "h12" || o.HourCycle == "" && usually12
	if o.Hour12 != nil {
		wants12 = *o.Hour12
	}
	switch {
	case wants12 && !l.speaks("en"):
		return nil, fmt.Errorf("%w; pass hour12: false", l.cannot("a 12-hour clock"))
	case wants12 && !usually12:
		parts.setWidth(hour, cmp.Or(o.Hour, numeric))
		parts = append(parts, part{text: " "}, part{field: dayPeriod})
	case usually12 && !wants12:
		parts = parts.without(dayPeriod)
		parts.setWidth(hour, twoDigit)
	}
	if o.TimeStyle == "" && o.Minute == "" {
		if !l.speaks("en") {
			return nil, l.cannot("an hour without its minute")
		}
		return parts.without(minute), nil
	}
	return parts, nil
}
