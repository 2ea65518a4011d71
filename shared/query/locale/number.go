package locale

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// NumberOptions are those options of JavaScript's Intl.NumberFormat that are supported.
type NumberOptions struct {
	Style, Currency                              string
	MinimumFractionDigits, MaximumFractionDigits *int
	MinimumIntegerDigits                         *int
	UseGrouping                                  *bool
}

const mostDigits = 20

// The styles of a number.
const (
	decimal  = "decimal"
	percent  = "percent"
	currency = "currency"
)

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

func (o NumberOptions) check() error {
	isCurrency := currencyCode.MatchString(o.Currency) && !strings.EqualFold(o.Currency, "XXX") // the code for none
	if (o.Style == currency || o.Currency != "") && !isCurrency {
		return fmt.Errorf("unknown currency %q: use a code such as EUR", o.Currency)
	}
	if width := o.MinimumIntegerDigits; width != nil && (*width < 1 || *width > mostDigits+1) {
		return errors.New("minimumIntegerDigits must be from 1 to 21")
	}
	return checkChoice("style", o.Style, decimal, percent, currency)
}

// FormatNumber writes a number, a percentage or an amount of money. It rounds halves away from zero.
// The number is text, as strconv writes a float, so that one of any length keeps its digits.
func (l *Locale) FormatNumber(number string, o NumberOptions) (string, error) {
	if err := o.check(); err != nil {
		return "", err
	}
	layout, symbol := l.numberLayout(o)
	least, most, err := o.fractionDigits(layout.Places)
	if err != nil {
		return "", err
	}
	fill := func(pattern, digits string) string {
		return strings.Replace(strings.Replace(pattern, "#", digits, 1), "¤", symbol, 1)
	}
	switch number {
	case "NaN":
		return fill(layout.NaN, ""), nil
	case "+Inf":
		return fill(layout.Infinity, ""), nil
	case "-Inf":
		return fill(layout.NegativeInfinity, ""), nil
	}

	magnitude, isNegative := strings.CutPrefix(number, "-")
	exact, isNumber := new(big.Rat).SetString(magnitude)
	if !isNumber {
		return "", fmt.Errorf("%q is not a number", number)
	}
	if o.Style == percent {
		exact.Mul(exact, big.NewRat(100, 1))
	}
	whole, fraction, _ := strings.Cut(exact.FloatString(most), ".")
	fraction = fraction[:max(least, len(strings.TrimRight(fraction, "0")))]
	digits := l.wholePart(whole, layout, o)
	if fraction != "" {
		digits += layout.Decimal + l.cldr.inOwnDigits(fraction)
	}
	if isNegative {
		return fill(layout.Negative, digits), nil
	}
	return fill(layout.Positive, digits), nil
}

func (l *Locale) numberLayout(o NumberOptions) (layout numberLayout, symbol string) {
	style := l.cldr.Styles[cmp.Or(o.Style, decimal)]
	code := strings.ToUpper(o.Currency)
	if own, known := l.cldr.Styles[code]; known && o.Style == currency {
		style = own
	}
	return l.cldr.Layouts[style.Layout], cmp.Or(style.Symbol, code)
}

func (o NumberOptions) fractionDigits(places int) (least, most int, err error) {
	most = places
	if o.Style == currency {
		least = places
	}
	if o.MinimumFractionDigits != nil {
		least = *o.MinimumFractionDigits
		most = max(most, least)
	}
	if o.MaximumFractionDigits != nil {
		most = *o.MaximumFractionDigits
		least = *cmp.Or(o.MinimumFractionDigits, new(min(least, most)))
	}
	if least < 0 || least > most || most > mostDigits {
		return 0, 0, fmt.Errorf(
			"minimumFractionDigits and maximumFractionDigits must be from 0 to %d, in that order", mostDigits)
	}
	return least, most, nil
}

// wholePart pads and groups the digits before the decimal mark.
func (l *Locale) wholePart(digits string, layout numberLayout, o NumberOptions) string {
	if width := o.MinimumIntegerDigits; width != nil {
		digits = strings.Repeat("0", max(*width-len(digits), 0)) + digits
	}
	grouped := len(digits) >= layout.GroupsFrom
	if o.UseGrouping != nil {
		grouped = *o.UseGrouping
	}

	var groups []string
	for size := layout.LastGroup; grouped && len(digits) > size; size = layout.OtherGroups {
		groups = append(groups, l.cldr.inOwnDigits(digits[len(digits)-size:]))
		digits = digits[:len(digits)-size]
	}
	groups = append(groups, l.cldr.inOwnDigits(digits))
	slices.Reverse(groups)
	return strings.Join(groups, layout.Group)
}
