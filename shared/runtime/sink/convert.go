package sink

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/charmap"

	"sluice/shared/query/value"
)

// Convert returns v as the column stores it. It rounds a number or a time as the column's database would.
// It refuses overflow, cut text and a fraction in an integer column, and the error names the column and the limit.
func (c *Column) Convert(v value.Value) (value.Value, error) {
	if v.IsNull() {
		if c.NotNull {
			return v, fmt.Errorf("column %s cannot be NULL", c.Name)
		}
		return v, nil
	}
	stored := v
	var err error
	switch c.Class {
	case Bit:
		stored, err = toBit(v)
	case Integer:
		stored, err = c.toInteger(v)
	case Float:
		stored, err = c.toFloat(v)
	case Decimal:
		stored, err = c.toDecimal(v)
	case Text:
		stored, err = c.toText(v)
	case Datetime:
		stored, err = c.toDatetime(v)
	case TimeOfDay:
		stored, err = c.toTimeOfDay(v)
	case GUID:
		stored, err = toGUID(v)
	default:
		// Such a column keeps JSON, and a key must equal the one that is read back.
		if v.Kind() == value.Datetime {
			stored = v.AsText()
		}
	}
	if err != nil {
		return v, fmt.Errorf("column %s (%s) cannot hold %s: %w", c.Name, c.Type.Name, v.Brief(), err)
	}
	return stored, nil
}

// IsNested reports whether v is a record or an array.
func IsNested(v value.Value) bool { return v.Kind() == value.Record || v.Kind() == value.Array }

// UTF16Length counts text as SQL Server and .NET do.
func UTF16Length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

func toBit(v value.Value) (value.Value, error) {
	if v.Kind() == value.Bit {
		return v, nil
	}
	switch strings.ToLower(v.AsText().Text()) {
	case "1", "1.0", "true":
		return value.Bool(true), nil
	case "0", "0.0", "false":
		return value.Bool(false), nil
	}
	return v, errors.New("it is not true, false, 1 or 0")
}

func (t *Type) toText(v value.Value) (value.Value, error) {
	v = v.AsText()
	holdsAnyText := t.Charset == UTF16 && t.Length == 0
	if holdsAnyText {
		return v, nil
	}
	text := v.Text()
	if err := t.Charset.check(text); err != nil {
		return v, err
	}
	// No charset counts more units than the text has bytes.
	if t.Length == 0 || len(text) <= t.Length {
		return v, nil
	}
	if length, unit := t.Charset.measure(text); length > t.Length {
		return v, fmt.Errorf("it has %d %s, and the limit is %d", length, unit, t.Length)
	}
	return v, nil
}

// check fails if text has a character that the charset may not hold.
func (c Charset) check(text string) error {
	switch c {
	case Postgres:
		if strings.IndexByte(text, 0) >= 0 {
			return errors.New("PostgreSQL cannot store the character U+0000")
		}
	case Western, ASCII:
		for _, r := range text {
			if r < utf8.RuneSelf {
				continue
			}
			if _, western := charmap.Windows1252.EncodeRune(r); !western || c == ASCII {
				return fmt.Errorf("its code page may lack %q; use nvarchar", r)
			}
		}
	}
	return nil
}

// measure returns the length of text as a column of this charset counts it.
func (c Charset) measure(text string) (length int, unit string) {
	switch c {
	case UTF16:
		return UTF16Length(text), "characters"
	case UTF8:
		return len(text), "bytes"
	}
	return utf8.RuneCountInString(text), "characters"
}

func toGUID(v value.Value) (value.Value, error) {
	const plainLength = len("00000000-0000-0000-0000-000000000000")
	id, err := uuid.Parse(v.Text())
	if err != nil {
		return v, errors.New("it is not a GUID")
	}
	if len(v.Text()) == plainLength {
		return v, nil
	}
	return value.Text(id.String()), nil
}
