package parquetfmt_test

import (
	_ "embed"
	"strings"
	"testing"

	"sluice/shared/format"
	"sluice/shared/testkit/formattest"
)

//go:embed testdata/duckdb.parquet
var writtenByDuckDB string

func TestAFileWrittenByDuckDB(t *testing.T) {
	const full = `{"id":9007199254740993,"name":"é","price":1.50,"tiny":-0.001,"ratio":0.1,"ok":true,` +
		`"day":"2026-01-31","at":"2026-01-31T10:00:00.1234560Z","big":18446744073709551615,` +
		`"guid":"00000000-0000-4000-8000-000000000001","blob":"YWI=","grid":[[1,null],[],null],` +
		`"orders":[{"sku":"a","tags":["x","y"]},{"sku":null,"tags":[]}],"names":{"1":"one","2":null}}`
	const empty = `{"id":null,"name":null,"price":null,"tiny":null,"ratio":null,"ok":null,"day":null,"at":null,` +
		`"big":null,"guid":null,"blob":null,"grid":null,"orders":[],"names":{}}`
	formattest.ExpectFile(t, writtenByDuckDB, format.Options{}, full, empty)
}

func TestAFileThatIsCutShort(t *testing.T) {
	got := formattest.ReadFile(writtenByDuckDB[:len(writtenByDuckDB)-9], format.Options{})
	if len(got) != 1 || !strings.Contains(got[0], "damaged or cut short") {
		t.Errorf("got %q", got)
	}
}
