package locale

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"golang.org/x/text/currency"
	"golang.org/x/text/message"
	"golang.org/x/text/number"
)

// NumberOptions are those options of JavaScript's Intl.NumberFormat that are supported.
type NumberOptions struct {
	Style, Currency                              string
	MinimumFractionDigits, MaximumFractionDigits *int
	MinimumIntegerDigits                         *int
	UseGrouping                                  *bool
}

const mostDigits = 20

// FormatNumber writes a number, a percentage or an amount of money. It rounds halves away from zero.
func (l *Locale) FormatNumber(n float64, o NumberOptions) (string, error) {
	if err := checkChoice("style", o.Style, "decimal", "percent", "currency"); err != nil {
		return "", err
	}
	least, most, err := o.fractionDigits()
	if err != nil {
		return "", err
	}
	digits, err := l.digits(math.Abs(n), least, most, o)
	if err != nil {
		return "", err
	}
	// One library groups digits as every locale does, and the other knows where signs and symbols go.
	const placeholder = 7
	standIn := math.Copysign(placeholder, n)
	text := l.cldr.FormatNumber(standIn, 0)
	switch o.Style {
	case "percent":
		text = l.cldr.FormatPercent(standIn, 0)
	case "currency":
		text = l.cldr.FormatCurrency(standIn, 0, o.Currency)
	}
	return strings.Replace(text, strconv.Itoa(placeholder), digits, 1), nil
}

func (o NumberOptions) fractionDigits() (least, most int, err error) {
	most = 3
	switch o.Style {
	case "percent":
		most = 0
	case "currency":
		unit, err := currency.ParseISO(o.Currency)
		if err != nil {
			return 0, 0, fmt.Errorf("unknown currency %q: use a code such as EUR", o.Currency)
		}
		least, _ = currency.Standard.Rounding(unit)
		most = least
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
		return 0, 0, fmt.Errorf("the fraction digits must be from 0 to %d, and the minimum the lower", mostDigits)
	}
	return least, most, nil
}

// digits writes a number that is not negative.
func (l *Locale) digits(n float64, least, most int, o NumberOptions) (string, error) {
	exact, isFinite := new(big.Rat).SetString(strconv.FormatFloat(n, 'g', -1, 64))
	if !isFinite {
		return message.NewPrinter(l.Tag).Sprint(number.Decimal(n)), nil
	}
	if o.Style == "percent" {
		exact.Mul(exact, big.NewRat(100, 1))
	}
	rounded := exact.FloatString(most)
	_, fraction, _ := strings.Cut(rounded, ".")
	places := max(least, len(strings.TrimRight(fraction, "0")))
	n, _ = strconv.ParseFloat(rounded, 64)

	options := []number.Option{number.Scale(places)}
	grouped := n >= 10_000 || l.cldr.FormatNumber(1000, 0) != "1000" // some locales leave four digits together
	if o.UseGrouping != nil {
		grouped = *o.UseGrouping
	}
	if !grouped {
		options = append(options, number.NoSeparator())
	}
	if width := o.MinimumIntegerDigits; width != nil {
		if *width < 1 || *width > mostDigits+1 {
			return "", errors.New("minimumIntegerDigits must be from 1 to 21")
		}
		options = append(options, number.MinIntegerDigits(*width))
	}
	return message.NewPrinter(l.Tag).Sprint(number.Decimal(n, options...)), nil
}
