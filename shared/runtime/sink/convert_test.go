package sink

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

func parse(text string) value.Value {
	return value.RawComposite(value.Array, []byte("["+text+"]"), true).Index(0)
}

func TestConvert(t *testing.T) {
	// A want that starts with ! is part of an error.
	for _, c := range []struct{ declaration, sent, want string }{
		{"bit", `"TRUE"`, `true`}, {"bit", `0`, `false`}, {"bit", `2`, "!not true"},
		{"tinyint", `255`, `255`}, {"tinyint", `-1`, "!0 to 255"}, {"int", `true`, `1`}, {"int", `" 1e3"`, `1000`}, {"int", `"0x10"`, "!not a number"},
		{"bigint", `9223372036854775807.0`, `9223372036854775807`}, {"bigint", `9223372036854775808`, "!the range"}, {"bigint", `1e999999999`, "!not a number"},
		{"float", `"0.5"`, `0.5`}, {"float", `1e999`, "!out of range"}, {"float", `100000000000000000000`, `100000000000000000000`},
		{"real", `0.1`, `0.1`}, {"real", `16777217`, "!rounded"},
		{"decimal(4,2)", `-99.990`, `-99.99`}, {"decimal(4,2)", `100`, "!2 digits before"}, {"decimal(2,2)", `0.05`, `0.05`}, {"numeric", `0.5`, "!0 places"},
		{"nvarchar(2)", `"😀"`, `"😀"`}, {"nvarchar(2)", `"😀!"`, "!3 characters"}, {"text", `{"a":1.0}`, `"{\"a\":1.0}"`},
		{"varchar(1)", `"€"`, `"€"`}, {"varchar(9)", `"日"`, "!use nvarchar"},
		{"date", `"2026-01-02"`, `"2026-01-02"`}, {"date", `"2026-01-02T00:00:01Z"`, "!rounded"}, {"datetime2", `5`, "!not a date"},
		{"datetime", `"2026-01-02T03:04:05.1270000Z"`, `"2026-01-02T03:04:05.127Z"`}, {"datetime", `"2026-01-02T03:04:05.125Z"`, "!rounded"},
		{"datetime", `"1752-12-31"`, "!1753 to 9999"}, {"smalldatetime", `"2079-06-06T23:59:00Z"`, `"2079-06-06T23:59:00Z"`}, {"smalldatetime", `"2079-06-07"`, "!1900 to 2079"},
		{"datetime2", `"2026-01-02T03:04:05.123456789Z"`, "!rounded"},
		{"datetimeoffset(0)", `"2026-01-02T03:04:05-00:30"`, `"2026-01-02T03:04:05-00:30"`},
		{"datetimeoffset(0)", `"Wed Oct 10 20:19:24 +0900 2018"`, `"2018-10-10T20:19:24+09:00"`},
		{"datetimeoffset(0)", `"2026-01-02"`, `"2026-01-02T00:00:00Z"`},
		{"uuid", `"nope"`, "!not a GUID"}, {"json", `[1]`, `[1]`}, {"INT  Not Null", `null`, "!cannot be NULL"},
	} {
		column, err := ParseColumn("c", c.declaration)
		if err != nil {
			t.Fatal(err)
		}
		got, err := column.Convert(parse(c.sent))
		if text, fails := strings.CutPrefix(c.want, "!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), text) || !fails && got.String() != c.want {
			t.Errorf("%s into %s: got %s and %v, want %s", c.sent, c.declaration, got, err, c.want)
		}
	}
}

func TestOnlyAnOlderRowOfTheSameSourceIsKeptOut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	origin := func() Origin {
		n := func() int { return random.IntN(3) * 255 }
		return Origin{[]string{"a", "b"}[random.IntN(2)], stream.Position{Sequence: int64(n() - 1), Enqueued: value.Time(n() - 1)}, n(), n()}
	}
	for range 2000 {
		a, b := origin(), origin()
		older := a.Source == b.Source && cmp.Or(cmp.Compare(a.Enqueued, b.Enqueued), cmp.Compare(a.Sequence, b.Sequence), a.Part-b.Part, a.Index-b.Index) < 0
		if Replaces(a.Stamp(), b.Stamp()) == older {
			t.Fatalf("%+v and %+v", a, b)
		}
	}
}

// Ids are stored in users' data, so a release must never change them.
func TestIDsAreStable(t *testing.T) {
	if got := StableID("job/out", Origin{Source: "hub/0", Position: stream.Position{Sequence: 1, Enqueued: 2}, Part: 3, Index: 4}.Stamp()); got != "04ffd2d79b09bc7643d00ffcce8d14a7" {
		t.Errorf("got %s", got)
	}
}

// What a column stores, it stores again unchanged.
func FuzzConvert(f *testing.F) {
	f.Add("decimal(9,2)", `"1.50"`)
	f.Add("datetimeoffset(3) not null", `"2026-01-02 03:04:05.5 +0530"`)
	f.Add("real", `[12345678901234567890,"\"",{"a":-1e5}]`)
	f.Fuzz(func(t *testing.T, declaration, sent string) {
		column, err := ParseColumn("c", declaration)
		if err != nil || !json.Valid([]byte(sent)) {
			return
		}
		if quoted, _ := QuoteIntegers(parse(sent).AppendJSON(nil), 0, IsInexactInteger); !json.Valid(quoted) {
			t.Errorf("quoting the integers gave %s", quoted)
		}
		if stored, err := column.Convert(parse(sent)); err == nil {
			if again, err := column.Convert(parse(stored.String())); err != nil || again.String() != stored.String() {
				t.Errorf("stored %s, and then %s, %v", stored, again, err)
			}
		}
	})
}
