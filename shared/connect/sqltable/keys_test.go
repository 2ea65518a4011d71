package sqltable_test

import (
	"fmt"
	"strings"
	"testing"

	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
)

// counting returns the keys of an output that adds up n for each k.
func counting(keyType string) string {
	return upsert + fmt.Sprintf(", accumulate: n, columns: {k: %q, n: int, note: nvarchar(9)}", keyType)
}

// countKeys writes a row for each key, which is JSON, and then does so again in a second batch.
func countKeys(t *testing.T, o *outputtest.Output, keys ...string) {
	t.Helper()
	var rows []string
	for i, key := range keys {
		rows = append(rows, fmt.Sprintf(`{"k":%s,"n":1,"note":"row %d"}`, key, i))
	}
	out := o.Open()
	for _, first := range []int{0, 100} {
		sinktest.ExpectRejected(t, sinktest.NewBatch(first, rows...).WriteTo(t, out), nil)
	}
}

func TestGeneratedKeysKeepTheirCase(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db database) {
		for _, keyType := range []string{"nvarchar(9)", "varchar(9)", "string", "varchar(max)"} {
			o, rows := db(t, counting(keyType))
			countKeys(t, o, `"aB"`, `"Ab"`, `"aB"`)
			sinktest.ExpectCells(t, rows(), "k n", "Ab|2", "aB|4")
		}
	})
}

func TestAKeyIsSentInItsColumnsTypeAndCollation(t *testing.T) {
	o, f := onFakeSQL(t, counting("varchar(9)"),
		"Latin1_General_100_BIN2", "Finnish_Swedish_CS_AS",
		"[note] nvarchar(9)", "[note] nvarchar(9) COLLATE French_CI_AS",
		"char(64)", "char(64) COLLATE Latin1_General_BIN")
	countKeys(t, o, `"ä"`, `"Ä"`)
	sinktest.ExpectCells(t, f.Rows(fakeTable), "k n", "Ä|2", "ä|2")
	if f.Scans() > 0 {
		t.Errorf("%d statements would scan the table", f.Scans())
	}
}

func TestKeysThatATablesCollationFoldsBecomeOneRow(t *testing.T) {
	for collation, keys := range map[string][]string{
		"SQL_Latin1_General_CP1_CI_AS": {`"e"`, `"E "`, `"e"`, `"E"`},
		"Latin1_General_CI_AI":         {`"e"`, `"é"`, `"e"`, `"È"`},
	} {
		o, rows := fakeSQL(t, counting("nvarchar(9)"), "Latin1_General_100_BIN2", collation)
		countKeys(t, o, keys...)
		sinktest.ExpectCells(t, rows(), "k n note", "e|8|row 3")
	}
}

func TestTrailingBlanksCountOnlyInPostgres(t *testing.T) {
	for _, db := range []database{fakeSQL, embeddedSQL} {
		o, rows := db(t, counting("nvarchar(9)"))
		countKeys(t, o, `"a "`, `"a"`)
		sinktest.ExpectCells(t, rows(), "k n", "a |4")
	}
	o := outputtest.New(t, "type: postgres"+counting("text"), nil)
	countKeys(t, o, `"a "`, `"a"`)
	sinktest.ExpectCells(t, o.Rows(), "k n", "a |2", "a|2")
}

func TestKeysThatTheirTypeMakesEqualBecomeOneRow(t *testing.T) {
	const guid = `"0000000a-0000-0000-0000-000000000000"`
	forEachDatabase(t, func(t *testing.T, db database) {
		for keyType, keys := range map[string][]string{
			"decimal(9,2)":      {"1.004", "0.995"},
			"real":              {"16777217", "16777216.0"},
			"datetime2(0)":      {`"2026-01-02T10:00:00.6Z"`, `"2026-01-02T10:00:01.4Z"`},
			"datetimeoffset(0)": {`"2026-01-02T10:00:00Z"`, `"2026-01-02T11:00:00+01:00"`},
			"date":              {`"2026-01-02T01:00:00Z"`, `"2026-01-02T23:00:00Z"`},
			"uniqueidentifier":  {guid, strings.ToUpper(guid)},
		} {
			o, rows := db(t, counting(keyType))
			countKeys(t, o, keys...)
			sinktest.ExpectCells(t, rows(), "n note", "4|row 1")
		}
	})
}

func TestDecimalKeysKeepAllTheirDigits(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db database) {
		o, rows := db(t, counting("decimal(30,20)"))
		countKeys(t, o, "1.00000000000000000001", "1.00000000000000000002")
		sinktest.ExpectCells(t, rows(), "n", "2", "2")
	})
}

func TestMarksTellApartStreamsThatDifferInCase(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db database) {
		o, rows := db(t, ", columns: {n: int}")
		for _, stream := range []string{"hub/0", "Hub/0"} {
			b := sinktest.NewBatch(0, `{"n":1}`)
			b.Stream = stream
			b.WriteTo(t, o.Open())
		}
		sinktest.ExpectCells(t, rows(), "n", "1", "1")
	})
}

func TestMarksTellApartStreamsWithLongNames(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db database) {
		o, rows := db(t, ", columns: {n: int}")
		hub := strings.Repeat("h", 166) + strings.Repeat("😀", 45)
		for _, stream := range []string{hub + "/0", hub + "/1", hub + "/0"} {
			b := sinktest.NewBatch(0, `{"n":1}`)
			b.Stream = stream
			b.WriteTo(t, o.Open())
		}
		sinktest.ExpectCells(t, rows(), "n", "1", "1")
	})
}
