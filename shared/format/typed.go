package format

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

// Avro and Parquet have more types than a query. These write them as JSON,
// with nothing rounded.

func appendBase64(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}

// appendReal writes as text what JSON has no number for.
func appendReal(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return value.AppendQuoted(dst, fmt.Sprint(f))
	}
	if bits == 32 { // 0.1, and not 0.10000000149011612
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64)
	}
	return value.Double(f).AppendJSON(dst)
}

func appendDate(dst []byte, unixDay int64) []byte {
	return append(time.Unix(unixDay*86400, 0).UTC().AppendFormat(append(dst, '"'), time.DateOnly), '"')
}

// appendTimestamp writes n units since 1970, of which a second has perSecond.
func appendTimestamp(dst []byte, n, perSecond int64) []byte {
	return appendInstant(dst, time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)))
}

func appendInstant(dst []byte, t time.Time) []byte {
	t = t.UTC()
	if t.Nanosecond()%100 != 0 || t.Year() < 1 || t.Year() > 9999 {
		return value.AppendQuoted(dst, t.Format(time.RFC3339Nano))
	}
	return value.Instant(value.TimeOf(t)).AppendJSON(dst)
}

// signed reads a big-endian integer in two's complement.
func signed(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

func appendDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	const longestPlain = 100
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		dst = append(dst, '-')
	}
	switch {
	case scale == 0:
		return append(dst, digits...)
	case scale < 0 || scale > longestPlain:
		return fmt.Appendf(dst, "%se%d", digits, -scale)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return fmt.Appendf(dst, "%s.%s", digits[:len(digits)-scale], digits[len(digits)-scale:])
}
