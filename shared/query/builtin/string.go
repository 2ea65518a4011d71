package builtin

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sluice/shared/query/value"
)

// Positions start at 1, and count code points.
var stringFunctions = []*Function{
	{
		Name: "CHARINDEX", Group: Strings, Params: "find, text [, start]",
		Args: kinds{value.String, value.String, value.Bigint}, Optional: 1, Result: value.Bigint,
		Doc:  "Gives the position of find in text, or 0.",
		call: charIndex,
	},
	{
		Name: "CONCAT", Group: Strings, Params: "a, b, ...",
		Args: kinds{Any}, Variadic: true, TakesNull: true, Result: value.String,
		Doc:  "Joins values as text. NULL counts as empty.",
		call: func(a args) (value.Value, error) { return join("", a) },
	},
	{
		Name: "CONCAT_WS", Group: Strings, Params: "separator, a, b, ...",
		Args: kinds{value.String, Any}, Variadic: true, TakesNull: true, Result: value.String,
		Doc:  "Joins the values that are not NULL, with a separator.",
		call: func(a args) (value.Value, error) { return join(a[0].Text(), a[1:]) },
	},
	{
		Name: "LEFT", Group: Strings, Params: "text, count",
		Args: kinds{value.String, value.Bigint}, Result: value.String,
		Doc: "Gives the first characters.",
		call: func(a args) (value.Value, error) {
			s := a[0].Text()
			return value.Text(s[:offsetOf(s, a[1].Int())]), checkLength(a[1])
		},
	},
	{
		Name: "LEN", Group: Strings, Params: "text",
		Args: kinds{value.String}, Result: value.Bigint,
		Doc: "Counts characters, leaving out trailing blanks.",
		call: func(a args) (value.Value, error) {
			return value.Int(length(strings.TrimRight(a[0].Text(), " "))), nil
		},
	},
	textFunction("LOWER", "Gives the text in lower case.", strings.ToLower),
	textFunction("LTRIM", "Removes white space from the start.", func(s string) string {
		return strings.TrimLeftFunc(s, unicode.IsSpace)
	}),
	{
		Name: "NCHAR", Group: Strings, Params: "code",
		Args: kinds{value.Bigint}, Result: value.String,
		Doc: "Gives the character with a Unicode code, or NULL if there is none.",
		call: func(a args) (value.Value, error) {
			code := a[0].Int()
			if code >= 0 && code <= unicode.MaxRune && utf8.ValidRune(rune(code)) {
				return value.Text(string(rune(code))), nil
			}
			return value.Value{}, nil
		},
	},
	{
		Name: "REPLACE", Group: Strings, Params: "text, old, new",
		Args: kinds{value.String, value.String, value.String}, Result: value.String,
		Doc:  "Replaces every occurrence of old.",
		call: replace,
	},
	{
		Name: "REPLICATE", Group: Strings, Params: "text, count",
		Args: kinds{value.String, value.Bigint}, Result: value.String,
		Doc:  "Repeats the text. A negative count gives NULL.",
		call: func(a args) (value.Value, error) { return replicate(a[0].Text(), a[1].Int()) },
	},
	textFunction("REVERSE", "Reverses the characters.", func(s string) string {
		chars := []rune(s)
		slices.Reverse(chars)
		return string(chars)
	}),
	{
		Name: "RIGHT", Group: Strings, Params: "text, count",
		Args: kinds{value.String, value.Bigint}, Result: value.String,
		Doc: "Gives the last characters.",
		call: func(a args) (value.Value, error) {
			s := a[0].Text()
			dropped := length(s) - a[1].Int()
			return value.Text(s[offsetOf(s, dropped):]), checkLength(a[1])
		},
	},
	textFunction("RTRIM", "Removes white space from the end.", func(s string) string {
		return strings.TrimRightFunc(s, unicode.IsSpace)
	}),
	{
		Name: "SPACE", Group: Strings, Params: "count",
		Args: kinds{value.Bigint}, Result: value.String,
		Doc:  "Gives that many spaces. A negative count gives NULL.",
		call: func(a args) (value.Value, error) { return replicate(" ", a[0].Int()) },
	},
	{
		Name: "STUFF", Group: Strings, Params: "text, start, length, insert",
		Args: kinds{value.String, value.Bigint, value.Bigint, value.String}, Result: value.String,
		Doc:  "Replaces length characters at start. A start past the end gives an empty string.",
		call: stuff,
	},
	{
		Name: "SUBSTRING", Group: Strings, Params: "text, start, length",
		Args: kinds{value.String, value.Bigint, value.Bigint}, Result: value.String,
		Doc:  "Gives length characters from start.",
		call: substring,
	},
	{
		Name: "TRANSLATE", Group: Strings, Params: "text, from, to",
		Args: kinds{value.String, value.String, value.String}, Result: value.String,
		Doc:  "Replaces each character of from with the one at its place in to.",
		call: translate,
	},
	textFunction("TRIM", "Removes white space from both ends.", strings.TrimSpace),
	{
		Name: "UNICODE", Group: Strings, Params: "text",
		Args: kinds{value.String}, Result: value.Bigint,
		Doc: "Gives the code of the first character, or NULL if there is none.",
		call: func(a args) (value.Value, error) {
			if first, size := utf8.DecodeRuneInString(a[0].Text()); size > 0 {
				return value.Int(int64(first)), nil
			}
			return value.Value{}, nil
		},
	},
	textFunction("UPPER", "Gives the text in upper case.", strings.ToUpper),
}

//go:noinline
func textFunction(name, doc string, f func(string) string) *Function {
	return &Function{
		Name: name, Group: Strings, Params: "text",
		Args: kinds{value.String}, Result: value.String,
		Doc:  doc,
		call: func(a args) (value.Value, error) { return value.Text(f(a[0].Text())), nil },
	}
}

func charIndex(a args) (value.Value, error) {
	find, text := a[0].Text(), a[1].Text()
	from := 0
	if len(a) > 2 {
		from = offsetOfPosition(text, a[2].Int())
	}
	found := strings.Index(text[from:], find)
	if found < 0 || find == "" {
		return value.Int(0), nil
	}
	return positionOf(text, from+found), nil
}

func replace(a args) (value.Value, error) {
	text, old, replacement := a[0].Text(), a[1].Text(), a[2].Text()
	if old == "" {
		return a[0], nil
	}
	growth := len(replacement) - len(old)
	if growth > 0 && len(text)+growth*strings.Count(text, old) > value.MaxBytes {
		return value.Value{}, errTooLong
	}
	return value.Text(strings.ReplaceAll(text, old, replacement)), nil
}

func stuff(a args) (value.Value, error) {
	if err := checkLength(a[2]); err != nil {
		return value.Value{}, err
	}
	text, insert := a[0].Text(), a[3].Text()
	from := offsetOfPosition(text, a[1].Int())
	if from == len(text) {
		return value.Text(""), nil
	}
	to := from + offsetOf(text[from:], a[2].Int())
	return value.Text(text[:from] + insert + text[to:]), nil
}

func substring(a args) (value.Value, error) {
	text, start, count := a[0].Text(), a[1].Int(), a[2].Int()
	if start < 1 { // the positions before the text use up some of the count
		count = max(start+count, 1) - 1
	}
	text = text[offsetOfPosition(text, start):]
	return value.Text(text[:offsetOf(text, count)]), checkLength(a[2])
}

func translate(a args) (value.Value, error) {
	from, to := []rune(a[1].Text()), []rune(a[2].Text())
	if len(from) != len(to) {
		return value.Value{}, fmt.Errorf("from has %d characters, but to has %d", len(from), len(to))
	}
	translated := func(r rune) rune {
		if i := slices.Index(from, r); i >= 0 {
			return to[i]
		}
		return r
	}
	return value.Text(strings.Map(translated, a[0].Text())), nil
}

func length(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// offsetOf returns the byte offset after n characters, kept inside s.
func offsetOf(s string, n int64) int {
	for i := range s {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(s)
}

// offsetOfPosition returns the byte offset of a position, kept inside s.
func offsetOfPosition(s string, position int64) int { return offsetOf(s, max(position, 1)-1) }

func positionOf(s string, offset int) value.Value { return value.Int(length(s[:offset]) + 1) }

func checkLength(n value.Value) error {
	if n.Int() < 0 {
		return fmt.Errorf("the length %d is negative", n.Int())
	}
	return nil
}

var errTooLong = fmt.Errorf("the result would be over %d MB", value.MaxBytes>>20)

func join(separator string, parts args) (value.Value, error) {
	text := make([]byte, 0, 64)
	first := true
	for _, part := range parts {
		if part.IsNull() {
			continue
		}
		if !first {
			text = append(text, separator...)
		}
		first = false
		text = part.AppendText(text)
		if len(text) > value.MaxBytes {
			return value.Value{}, errTooLong
		}
	}
	return value.TextBytes(text), nil
}

func replicate(s string, n int64) (value.Value, error) {
	switch {
	case n < 0:
		return value.Value{}, nil
	case s != "" && n > int64(value.MaxBytes/len(s)):
		return value.Value{}, errTooLong
	}
	return value.Text(strings.Repeat(s, int(n))), nil
}
