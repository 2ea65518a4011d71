package value

import (
	"strings"
	"unicode/utf8"
)

// plainNumber respells text that is a number in this notation as Go reads one: with a decimal
// point, and no marks between thousands. It leaves text that is no number as it is.
func (n Notation) plainNumber(text string) (string, error) {
	if n&DecimalComma == 0 && isPlain(text) {
		return text, nil
	}
	withPoint, withComma := numberReadings(text)
	mark := n.Mark()
	isSure := mark == DecimalPoint || mark == DecimalComma
	switch {
	case withPoint == "" && withComma == "":
		return text, nil
	case withPoint == withComma, withPoint != "" && mark == DecimalPoint:
		return withPoint, nil
	case withComma != "" && mark == DecimalComma:
		return withComma, nil
	case isSure:
		return "", n.misread(text, "a number", "the input's other numbers have another decimal mark", markExamples)
	case withComma == "":
		return withPoint, nil
	case withPoint == "":
		return withComma, nil
	}
	return "", n.misread(text, "a number", "its mark could stand before decimals or thousands", markExamples)
}

const markExamples = "de-DE for 1.234,5 or en-US for 1,234.5"

// isPlain reports whether text has at most one point, and nothing else that could group digits.
func isPlain(text string) bool {
	points := 0
	for _, c := range []byte(text) {
		if c == '.' {
			points++
		} else if c == ',' || c == ' ' || c == '\'' || c >= utf8.RuneSelf {
			return false
		}
	}
	return points <= 1
}

// numberReadings returns text as a plain number under each decimal mark, or "" where it is none.
func numberReadings(text string) (withPoint, withComma string) {
	const longest = 400 // more than the digits of the largest float
	if len(text) > longest {
		return "", ""
	}
	text = withASCIIMinus(text)
	digits := strings.TrimLeft(text, "+-")
	sign := text[:len(text)-len(digits)]
	exponent := ""
	if i := strings.IndexAny(digits, "eE"); i >= 0 {
		digits, exponent = digits[:i], digits[i:]
	}
	validExponent := exponent == "" || isDigits(strings.TrimLeft(exponent[1:], "+-"))
	if len(sign) > 1 || !validExponent {
		return "", ""
	}
	if plain, ok := readMarked(digits, ".", ","); ok {
		withPoint = sign + plain + exponent
	}
	if plain, ok := readMarked(digits, ",", "."); ok {
		withComma = sign + plain + exponent
	}
	return withPoint, withComma
}

// withASCIIMinus replaces the minus sign of typeset text.
func withASCIIMinus(text string) string {
	if digits, ok := strings.CutPrefix(text, "\u2212"); ok {
		return "-" + digits
	}
	return text
}

// readMarked reads digits with a decimal mark. The other mark, a space or an apostrophe can part their thousands.
func readMarked(text, mark, otherMark string) (plain string, ok bool) {
	whole, fraction, hasMark := strings.Cut(text, mark)
	if whole == "" && fraction == "" || fraction != "" && !isDigits(fraction) {
		return "", false
	}
	if rest := strings.TrimLeft(whole, "0123456789"); rest != "" {
		separator, _ := utf8.DecodeRuneInString(rest)
		groups := strings.Split(whole, string(separator))
		isSeparator := strings.ContainsRune(otherMark+" '\u2019\u00a0\u202f", separator)
		isAddress := separator == '.' && len(groups) == 4 && !hasMark // as in 192.168.100.200
		if !isSeparator || isAddress || !areThousands(groups, separator) {
			return "", false
		}
		whole = strings.Join(groups, "")
	}
	if !hasMark {
		return whole, true
	}
	return whole + "." + fraction, true
}

// areThousands reports whether digits are grouped as in 1,234,567, or as in India's 12,34,567.
func areThousands(groups []string, separator rune) bool {
	first, last := groups[0], groups[len(groups)-1]
	middle := groups[1 : len(groups)-1]
	size := 3
	if separator == ',' && len(middle) > 0 && len(middle[0]) == 2 {
		size = 2
	}
	for _, group := range middle {
		if len(group) != size || !isDigits(group) {
			return false
		}
	}
	return isDigits(first) && first[0] != '0' && len(first) <= size && isDigits(last) && len(last) == 3
}

func isDigits(text string) bool {
	for _, c := range []byte(text) {
		if !isDigit(c) {
			return false
		}
	}
	return text != ""
}
