package fake

import (
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// This file converts text to SQL Server's types by the rules in Microsoft's reference.
// It shares no code with the sinks, whose rounding it is there to check.

var (
	errNotADate   = &sqlError{241, "Conversion failed when converting date and/or time from character string.", true}
	errDateRange  = &sqlError{242, "The conversion resulted in an out-of-range value.", false}
	errNotANumber = &sqlError{8114, "Error converting data type nvarchar to a number.", true}
	errOverflow   = &sqlError{8115, "Arithmetic overflow error.", false}
)

// SQLCast returns what SQL Server makes of text in a column of some type, or else the number of its error.
func SQLCast(text, declaration string) (stored string, errorNumber int) {
	cell, failed := parseColumn("c " + declaration).convert(json.RawMessage(strconv.Quote(text)))
	if failed != nil {
		return "", int(failed.number)
	}
	return strings.Trim(string(cell), `"`), 0
}

// convert returns a cell as the column stores it.
func (c sqlColumn) convert(cell json.RawMessage) (json.RawMessage, *sqlError) {
	text := strings.Trim(string(cell), `"`)
	switch {
	case string(cell) == "null":
		return cell, nil
	case c.kind == "float" || c.kind == "real":
		return c.toFloat(text)
	case c.kind == "decimal" || c.kind == "numeric" || exactRanges[c.kind] != [2]string{}:
		return c.toExact(text)
	case strings.Contains(c.kind, "date") || c.kind == "time":
		stored, failed := c.toTime(text)
		return json.RawMessage(strconv.Quote(stored)), failed
	}
	return cell, nil
}

func (c sqlColumn) toFloat(text string) (json.RawMessage, *sqlError) {
	bits := 64
	if c.kind == "real" {
		bits = 32
	}
	f, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return nil, errOverflow
	}
	return json.RawMessage(strconv.FormatFloat(f, 'f', -1, bits)), nil
}

var exactRanges = map[string][2]string{
	"tinyint":    {"0", "255"},
	"smallint":   {"-32768", "32767"},
	"int":        {"-2147483648", "2147483647"},
	"bigint":     {"-9223372036854775808", "9223372036854775807"},
	"smallmoney": {"-214748.3648", "214748.3647"},
	"money":      {"-922337203685477.5808", "922337203685477.5807"},
}

func ratOf(text string) *big.Rat {
	exact, _ := new(big.Rat).SetString(text)
	return exact
}

// toExact rounds halves away from zero. Text for an integer can have no point, and only a float can have an exponent.
func (c sqlColumn) toExact(text string) (json.RawMessage, *sqlError) {
	exact := ratOf(text)
	isInteger := strings.HasSuffix(c.kind, "int")
	if exact == nil || strings.ContainsAny(text, "eE") || isInteger && strings.Contains(text, ".") {
		return nil, errNotANumber
	}
	scale := c.scale
	if strings.HasSuffix(c.kind, "money") {
		scale = 4
	}
	limits, isFixed := exactRanges[c.kind]
	if !isFixed {
		most := strings.Repeat("9", c.size) + "e-" + strconv.Itoa(scale)
		limits = [2]string{"-" + most, most}
	}
	rounded := ratOf(exact.FloatString(scale))
	if rounded.Cmp(ratOf(limits[0])) < 0 || rounded.Cmp(ratOf(limits[1])) > 0 {
		return nil, errOverflow
	}
	digits, _ := rounded.FloatPrec()
	return json.RawMessage(rounded.FloatString(digits)), nil
}

// tooFineForDatetime finds what the two older types refuse: an offset, or more than three digits of a fraction.
var tooFineForDatetime = regexp.MustCompile(`\.\d{4}|[+-]\d\d:\d\d$`)

// datetimeSteps gives what datetime makes of the last digit of the milliseconds.
var datetimeSteps = [10]int{0, 0, 3, 3, 3, 7, 7, 7, 7, 10}

func parseSQLTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.TimeOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

func (c sqlColumn) toTime(text string) (string, *sqlError) {
	moment, ok := parseSQLTime(text)
	isOlderType := c.kind == "datetime" || c.kind == "smalldatetime"
	switch {
	case !ok, isOlderType && tooFineForDatetime.MatchString(text):
		return "", errNotADate
	case isOlderType:
		return c.toDatetime(moment)
	case c.kind == "date":
		return moment.Format(time.DateOnly), nil
	}
	moment = moment.Round(time.Duration(math.Pow10(9 - c.scale)))
	clock := strings.TrimSuffix(time.TimeOnly+"."+strings.Repeat("0", c.scale), ".")
	switch {
	case c.kind == "time":
		return moment.Format(clock), nil
	case moment.Year() > 9999:
		return "", errDateRange
	case c.kind == "datetimeoffset":
		return moment.Format("2006-01-02T" + clock + "Z07:00"), nil
	}
	return moment.Format("2006-01-02T"+clock) + "Z", nil // datetime2 drops an offset
}

func (c sqlColumn) toDatetime(moment time.Time) (string, *sqlError) {
	lastDigit := moment.Nanosecond() / 1e6 % 10
	moment = moment.Add(time.Duration(datetimeSteps[lastDigit]-lastDigit) * time.Millisecond)
	first, last, layout := "1753-01-01", "9999-12-31", "2006-01-02T15:04:05.000Z"
	if c.kind == "smalldatetime" {
		moment = moment.Round(time.Minute)
		first, last, layout = "1900-01-01", "2079-06-06", time.RFC3339
	}
	if date := moment.Format(time.DateOnly); moment.Year() > 9999 || date < first || date > last {
		return "", errDateRange
	}
	return moment.Format(layout), nil
}
