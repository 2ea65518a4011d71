package sqltable_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

const samplesOfEachType = 300

// randomDigits favours the digits that make halves and carries.
func randomDigits(random *rand.Rand, count int) string {
	var digits strings.Builder
	for range count {
		digits.WriteByte("01234567890559999"[random.IntN(17)])
	}
	return digits.String()
}

func randomNumber(random *rand.Rand) string {
	whole := strings.TrimLeft(randomDigits(random, random.IntN(9)), "0")
	fraction := randomDigits(random, 1+random.IntN(1+random.IntN(20)))
	return []string{"", "-"}[random.IntN(2)] + cmp.Or(whole, "0") + "." + fraction
}

// randomTimes returns a maker of times from 1950 to 2050, with up to so many digits after the point.
func randomTimes(layout string, digits int, zone string) func(*rand.Rand) string {
	return func(random *rand.Rand) string {
		moment := time.Date(1950+random.IntN(100), 1, 1, 0, 0, 0, 0, time.UTC)
		moment = moment.Add(time.Duration([]int{-1, 29, random.IntN(1e7)}[random.IntN(3)]) * time.Second)
		return moment.Format(layout) + "." + randomDigits(random, 1+random.IntN(digits)) + zone
	}
}

const isoSeconds = "2006-01-02T15:04:05"

// samples returns seeded values, and a row for each.
func samples(sample func(*rand.Rand) string) (values, rows []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for id := range samplesOfEachType {
		text := sample(random)
		cell := text
		if strings.Contains(text, ":") {
			cell = `"` + text + `"`
		}
		values = append(values, text)
		rows = append(rows, fmt.Sprintf(`{"id":%d,"v":%s}`, id, cell))
	}
	return values, rows
}

// cellsByID returns the column v of each sample. It is empty for one that did not land.
func cellsByID(rows []string) []string {
	cells := make([]string, samplesOfEachType)
	for _, row := range rows {
		record := value.RawComposite(value.Record, []byte(row), true)
		cells[record.Field("id").Int()] = record.Field("v").AsText().Text()
	}
	return cells
}

// sameValue compares two values of a declared type, however they are spelt.
func sameValue(declared, a, b string) bool {
	if bits, isFloat := map[string]int{"real": 32, "float": 64}[declared]; isFloat {
		x, errA := strconv.ParseFloat(a, bits)
		y, errB := strconv.ParseFloat(b, bits)
		return errA == nil && errB == nil && x == y
	}
	if x, ok := new(big.Rat).SetString(a); ok {
		y, ok := new(big.Rat).SetString(b)
		return ok && x.Cmp(y) == 0
	}
	if x, err := value.ParseTime(a); err == nil {
		y, err := value.ParseTime(b)
		return err == nil && x == y
	}
	trim := func(clock string) string {
		seconds, fraction, _ := strings.Cut(clock, ".")
		return seconds + strings.TrimRight(fraction, "0")
	}
	return trim(a) == trim(b)
}

func expectValues(t *testing.T, declared, where string, sent, got, want []string) {
	t.Helper()
	for id := range sent {
		if !sameValue(declared, got[id], want[id]) {
			t.Fatalf("%s stores %s as %q, want %q", where, sent[id], got[id], want[id])
		}
	}
}

func columnsOf(declaration string) string {
	return fmt.Sprintf(", columns: {id: int, v: %q}", declaration)
}

// PostgreSQL converts each value itself, and both Sluice and the embedded table must agree with it,
// also on which values overflow.
func TestRoundingAgreesWithPostgres(t *testing.T) {
	instants := randomTimes(isoSeconds, 9, "Z")
	for _, c := range []struct {
		declared, native string
		sample           func(*rand.Rand) string
	}{
		{"decimal(9,2)", "numeric(9,2)", randomNumber},
		{"decimal(3,0)", "numeric(3,0)", randomNumber},
		{"decimal(4,4)", "numeric(4,4)", randomNumber},
		{"decimal", "numeric", randomNumber},
		{"smallmoney", "numeric(10,4)", randomNumber},
		{"real", "real", randomNumber},
		{"float", "float8", randomNumber},
		{"datetime", "timestamptz", instants},
		{"smalldatetime", "timestamptz(0)", instants},
		{"timestamp(1)", "timestamptz(1)", instants},
		{"timestamptz(3)", "timestamptz(3)", randomTimes(isoSeconds, 9, "+05:30")},
		{"date", "date", randomTimes(isoSeconds, 6, "-08:00")},
		{"time", "time", randomTimes(time.TimeOnly, 9, "")},
		{"time(1)", "time(1)", randomTimes(time.TimeOnly, 9, "+02:00")},
	} {
		t.Run(c.declared, func(t *testing.T) {
			sent, batch := samples(c.sample)
			o, _ := postgresSQL(t, columnsOf(c.declared))
			want := castInPostgres(t, o.Settings["DB"], c.native, sent)
			sinktest.NewBatch(0, batch...).WriteTo(t, o.Open())
			rows := query(t, o, "SELECT id, to_json(v) #>> '{}' AS v FROM "+configOf(o).Table)
			expectValues(t, c.declared, "the table", sent, cellsByID(rows), want)

			embedded := outputtest.New(t, "type: postgres"+columnsOf(c.declared), nil)
			sinktest.NewBatch(0, batch...).WriteTo(t, embedded.Open())
			expectValues(t, c.declared, "the embedded table", sent, cellsByID(embedded.Rows()), want)
		})
	}
}

// castInPostgres returns what the server makes of each text. It is empty for an overflow.
func castInPostgres(t *testing.T, connection, typeName string, texts []string) []string {
	db, err := sql.Open("pgx", connection)
	testenv.Must(t, err)
	defer db.Close()
	cast := make([]string, len(texts))
	for i, text := range texts {
		found := db.QueryRowContext(t.Context(), "SELECT to_json($1::text::"+typeName+") #>> '{}'", text)
		if err := found.Scan(&cast[i]); err != nil && !strings.Contains(err.Error(), "overflow") {
			t.Fatal(err)
		}
	}
	return cast
}

// The fake converts each value by SQL Server's documented rules, and both Sluice and the embedded table must agree.
func TestRoundingAgreesWithSQLServersRules(t *testing.T) {
	milliseconds, ticks := randomTimes(isoSeconds, 3, "Z"), randomTimes(isoSeconds, 9, "Z")
	for declared, sample := range map[string]func(*rand.Rand) string{
		"decimal(9,2)": randomNumber, "decimal": randomNumber, "money": randomNumber, "smallmoney": randomNumber,
		"real": randomNumber, "float": randomNumber,
		"datetime": milliseconds, "smalldatetime": milliseconds,
		"datetime2": ticks, "datetime2(0)": ticks, "datetime2(3)": ticks, "date": ticks, "time(2)": ticks,
		"datetimeoffset(1)": randomTimes(isoSeconds, 9, "-03:30"),
	} {
		t.Run(declared, func(t *testing.T) {
			sent, batch := samples(sample)
			var want []string
			for _, text := range sent {
				stored, _ := fake.SQLCast(text, declared) // it is empty for an overflow
				want = append(want, stored)
			}
			for where, db := range map[string]database{"the table": fakeSQL, "the embedded table": embeddedSQL} {
				o, rows := db(t, columnsOf(declared))
				sinktest.NewBatch(0, batch...).WriteTo(t, o.Open())
				expectValues(t, declared, where, sent, cellsByID(rows()), want)
			}
		})
	}
}

func TestDatetimeTakesFinerTimesThanItsTextCanHave(t *testing.T) {
	o, rows := fakeSQL(t, ", columns: {at: datetime}")
	sinktest.NewBatch(0, `{"at":"2026-01-02T10:00:00.1284567+01:00"}`).WriteTo(t, o.Open())
	sinktest.ExpectCells(t, rows(), "at", "2026-01-02T09:00:00.130Z")
}

func TestAnAccumulatedRealStaysAReal(t *testing.T) {
	o, rows := embeddedSQL(t, upsert+", accumulate: n, columns: {k: int, n: real}")
	sinktest.NewBatch(0, `{"k":1,"n":16777216}`, `{"k":1,"n":1}`).WriteTo(t, o.Open())
	sinktest.ExpectCells(t, rows(), "n", "16777216")
}
