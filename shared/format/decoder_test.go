package format_test

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sluice/shared/format"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
	"sluice/shared/testkit/formattest"
)

var (
	events = []string{`{"a":"é"}`, `{"a":2}`}
	lines  = strings.Join(events, "\n")
)

func TestCompressionAndEncodingAreRecognized(t *testing.T) {
	for name, text := range map[string]string{
		"byte order mark":  formattest.ByteOrderMark + lines,
		"UTF-16":           formattest.UTF16(unicode.LittleEndian, lines),
		"UTF-16BE":         formattest.UTF16(unicode.BigEndian, lines),
		"gzip":             formattest.Gzip(lines),
		"two gzip members": formattest.Gzip(events[0]) + formattest.Gzip(events[1]),
		"gzip of UTF-16":   formattest.Gzip(formattest.UTF16(unicode.LittleEndian, lines)),
		"zlib":             formattest.Zlib(lines),
	} {
		t.Run(name, func(t *testing.T) { formattest.ExpectEvents(t, text, "", events...) })
	}
}

func TestABodyMayBeDeflatedOrNotWhateverWasDeclared(t *testing.T) {
	for _, declared := range []format.Compression{"", format.Deflate, format.Gzip} {
		for _, body := range []string{formattest.Deflate(lines), lines} {
			got, err := formattest.DecodeBody(body, format.Options{Compression: declared})
			if !slices.Equal(got, events) {
				t.Errorf("%q declared as %q: got %q, %v", body, declared, got, err)
			}
		}
	}
}

func TestBadCompression(t *testing.T) {
	cutShort := formattest.Gzip(`{"a":1}`)[:15]
	formattest.ExpectBadBody(t, cutShort, "", "the gzip data is damaged")
	bomb := formattest.Gzip(strings.Repeat(" ", value.MaxBytes+1))
	formattest.ExpectBadBody(t, bomb, "", "over 32 MB after decompression")
}

func TestDecodeDoesNotAllocate(t *testing.T) {
	wanted := new(shape.Shape)
	wanted.Slot("user", "name")
	_, order := wanted.Elements("orders")
	order.Slot("sku")
	decoder := format.NewDecoder(wanted, format.Options{})
	const text = `[{"user": {"name":"é\n"},"orders":[{"sku":1.5},{"sku":null}]},{"orders":[],"z":true}]`
	for _, body := range [][]byte{[]byte(text), []byte(formattest.Gzip(text))} {
		var decoded [][]value.Value
		allocations := testing.AllocsPerRun(20, func() { decoded, _ = decoder.Decode(body) })
		if allocations > 0 || len(decoded) != 2 {
			t.Errorf("%v allocations for %d events", allocations, len(decoded))
		}
	}
}
