// Package typed writes as JSON the types that Avro and Parquet have and a query
// lacks, such as dates, decimals and bytes. Nothing is rounded.
package typed

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"sluice/shared/query/value"
)

// SecondsPerDay turns days since 1970 into Unix time.
const SecondsPerDay = 24 * 60 * 60

// AppendBytes appends b as a string in base64.
func AppendBytes(dst, b []byte) []byte {
	dst = append(dst, '"')
	dst = base64.StdEncoding.AppendEncode(dst, b)
	return append(dst, '"')
}

// AppendFloat appends a float of 32 or 64 bits. NaN and the infinities become
// strings, since JSON has no number for them.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return value.AppendQuoted(dst, fmt.Sprint(f))
	}
	if bits == 32 { // so that 0.1 does not become 0.10000000149011612
		shortest := strconv.FormatFloat(f, 'g', -1, 32)
		f, _ = strconv.ParseFloat(shortest, 64)
	}
	return value.Double(f).AppendJSON(dst)
}

// AppendDate appends a date that is counted in days since 1970.
func AppendDate(dst []byte, unixDay int64) []byte {
	date := time.Unix(unixDay*SecondsPerDay, 0).UTC()
	dst = append(dst, '"')
	dst = date.AppendFormat(dst, time.DateOnly)
	return append(dst, '"')
}

// AppendTimestamp appends a time that is counted in units since 1970.
func AppendTimestamp(dst []byte, count int64, unit time.Duration) []byte {
	perSecond := int64(time.Second / unit)
	seconds := count / perSecond
	nanoseconds := count % perSecond * int64(unit)
	return AppendTime(dst, time.Unix(seconds, nanoseconds))
}

// AppendTime appends t as a query writes a datetime, or in RFC 3339 if a datetime cannot hold it.
func AppendTime(dst []byte, t time.Time) []byte {
	t = t.UTC()
	tooFine := t.Nanosecond()%100 != 0
	outOfRange := t.Year() < 1 || t.Year() > 9999
	if tooFine || outOfRange {
		return value.AppendQuoted(dst, t.Format(time.RFC3339Nano))
	}
	return value.Instant(value.TimeOf(t)).AppendJSON(dst)
}

// SignedInteger reads a big-endian integer in two's complement.
func SignedInteger(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if negative := len(b) > 0 && b[0] >= 0x80; negative {
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*len(b)))
		n.Sub(n, modulus)
	}
	return n
}

// AppendDecimal appends the number that is unscaled divided by ten to the power of scale.
func AppendDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	const maxPlainScale = 100 // past this, an exponent takes the place of the zeros
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		dst = append(dst, '-')
	}
	switch {
	case scale == 0:
		return append(dst, digits...)
	case scale < 0 || scale > maxPlainScale:
		return fmt.Appendf(dst, "%se%d", digits, -scale)
	}
	leadingZeros := max(0, scale+1-len(digits))
	digits = strings.Repeat("0", leadingZeros) + digits
	point := len(digits) - scale
	return fmt.Appendf(dst, "%s.%s", digits[:point], digits[point:])
}

// AppendKey appends the name of an object's field, and its colon.
func AppendKey(dst []byte, name string) []byte {
	return append(value.AppendQuoted(dst, name), ':')
}

// Close ends an object or an array whose items were each followed by a comma.
func Close(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}
