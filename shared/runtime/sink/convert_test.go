package sink

import (
	"encoding/json"
	"strings"
	"testing"

	"sluice/shared/query/value"
)

func parse(text string) value.Value {
	return value.RawComposite(value.Array, []byte("["+text+"]"), true).Index(0)
}

// A conversion is a value that is sent, as JSON, to a column of some type.
type conversion struct{ declaration, sent, want string }

func (c conversion) run(t *testing.T) (value.Value, error) {
	column, err := ParseColumn("c", c.declaration)
	if err != nil {
		t.Fatal(err)
	}
	return column.Convert(parse(c.sent))
}

func TestWhatAColumnStores(t *testing.T) {
	for _, c := range []conversion{
		{"bit", `"TRUE"`, `true`},
		{"bit", `0`, `false`},
		{"tinyint", `255`, `255`},
		{"int", `true`, `1`},
		{"int", `" 1e3"`, `1000`},
		{"bigint", `9223372036854775807.0`, `9223372036854775807`},
		{"float", `"0.5"`, `0.5`},
		{"float", `100000000000000000000`, `100000000000000000000.0`},
		{"real", `0.1`, `0.1`},
		{"decimal(4,2)", `-99.990`, `-99.99`},
		{"decimal(2,2)", `0.05`, `0.05`},
		{"nvarchar(2)", `"😀"`, `"😀"`},
		{"text", `{"a":1.0}`, `"{\"a\":1.0}"`},
		{"varchar(1)", `"€"`, `"€"`},
		{"date", `"2026-01-02"`, `"2026-01-02"`},
		{"datetime", `"2026-01-02T03:04:05.1270000Z"`, `"2026-01-02T03:04:05.127Z"`},
		{"smalldatetime", `"2079-06-06T23:59:00Z"`, `"2079-06-06T23:59:00Z"`},
		{"datetimeoffset(0)", `"2026-01-02T03:04:05-00:30"`, `"2026-01-02T03:04:05-00:30"`},
		{"datetimeoffset(0)", `"Wed Oct 10 20:19:24 +0900 2018"`, `"2018-10-10T20:19:24+09:00"`},
		{"datetimeoffset(0)", `"2026-01-02"`, `"2026-01-02T00:00:00Z"`},
		{"int", `12.0`, `12`},
		{"float", `9007199254740993`, `9007199254740992.0`},
		{"float", `0.12345678901234567890`, `0.12345678901234568`},
		{"real", `16777217`, `16777216.0`},
		{"real", `61.333333333333336`, `61.333332`},
		{"real", `1e-60`, `0.0`},
		{"decimal(9,2)", `61.333333333333336`, `61.33`},
		{"decimal(9,2)", `-2.675`, `-2.68`},
		{"decimal(9,2)", `-0.004`, `0`},
		{"numeric", `0.5`, `1`},
		{"smallmoney", `214748.36474`, `214748.3647`},
		{"date", `"2026-01-02T23:59:59.9999999Z"`, `"2026-01-02"`},
		{"date", `"1990-05-01T00:00:00+02:00"`, `"1990-05-01"`},
		{"datetime", `"2026-01-02T03:04:05.125Z"`, `"2026-01-02T03:04:05.127Z"`},
		{"datetime", `"2026-01-02T03:04:05.1234567Z"`, `"2026-01-02T03:04:05.123Z"`},
		{"datetime", `"1899-12-31T23:59:59.999Z"`, `"1900-01-01T00:00:00.000Z"`},
		{"smalldatetime", `"2003-05-08T12:35:29.998Z"`, `"2003-05-08T12:35:00Z"`},
		{"smalldatetime", `"2003-05-08T12:35:29.999Z"`, `"2003-05-08T12:36:00Z"`},
		{"datetime2", `"2026-01-02T03:04:05.123456789Z"`, `"2026-01-02T03:04:05.1234568Z"`},
		{"datetimeoffset(0)", `"2026-01-02T23:59:59.5+05:30"`, `"2026-01-03T00:00:00+05:30"`},
		{"time(3)", `"12:34:54.1237"`, `"12:34:54.124"`},
		{"time(0)", `"1:02 PM"`, `"13:02:00"`},
		{"time(0)", `"2026-01-02T03:04:05.6+02:00"`, `"03:04:06"`},
		{"json", `[1]`, `[1]`},
	} {
		if got, err := c.run(t); err != nil || got.String() != c.want {
			t.Errorf("%s into %s: got %s and %v, want %s", c.sent, c.declaration, got, err, c.want)
		}
	}
}

func TestWhatAColumnRefuses(t *testing.T) {
	for _, c := range []conversion{
		{"bit", `2`, "not true"},
		{"tinyint", `-1`, "0 to 255"},
		{"int", `"0x10"`, "not a number"},
		{"bigint", `9223372036854775808`, "the range"},
		{"bigint", `1e999999999`, "not a number"},
		{"float", `1e999`, "out of range"},
		{"decimal(4,2)", `100`, "2 digits before"},
		{"nvarchar(2)", `"😀!"`, "3 characters"},
		{"varchar(9)", `"日"`, "use nvarchar"},
		{"datetime", `"1752-12-31"`, "1753-01-01 to 9999"},
		{"smalldatetime", `"2079-06-07"`, "1900-01-01 to 2079-06-06"},
		{"datetime2", `5`, "not a date"},
		{"int", `1.5`, "it has a fraction"},
		{"real", `3.5e38`, "out of range"},
		{"decimal(4,2)", `99.995`, "2 digits before"},
		{"smallmoney", `214748.36475`, "to 214748.3647"},
		{"money", `-922337203685477.5809`, "the range"},
		{"datetime", `"9999-12-31T23:59:59.999Z"`, "the range"},
		{"smalldatetime", `"2079-06-06T23:59:30Z"`, "the range"},
		{"time", `"25:00"`, "not a time"},
		{"time", `12`, "not a time"},
		{"uuid", `"nope"`, "not a GUID"},
		{"INT  Not Null", `null`, "cannot be NULL"},
	} {
		if got, err := c.run(t); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s into %s: got %s and %v, want an error with %q", c.sent, c.declaration, got, err, c.want)
		}
	}
}

// What a column stores, it stores again unchanged.
func FuzzConvert(f *testing.F) {
	f.Add("decimal(9,2)", `"1.50"`)
	f.Add("datetimeoffset(3) not null", `"2026-01-02 03:04:05.5 +0530"`)
	f.Add("time(2)", `"23:59:59.995"`)
	f.Add("real", `[12345678901234567890,"\"",{"a":-1e5}]`)
	f.Fuzz(func(t *testing.T, declaration, sent string) {
		column, err := ParseColumn("c", declaration)
		if err != nil || !json.Valid([]byte(sent)) {
			return
		}
		quoted, _ := QuoteIntegers(parse(sent).AppendJSON(nil), 0, value.Value.IsInexactInteger)
		if !json.Valid(quoted) {
			t.Errorf("quoting the integers gave %s", quoted)
		}
		if stored, err := column.Convert(parse(sent)); err == nil {
			if again, err := column.Convert(parse(stored.String())); err != nil || again.String() != stored.String() {
				t.Errorf("stored %s, and then %s, %v", stored, again, err)
			}
		}
	})
}
