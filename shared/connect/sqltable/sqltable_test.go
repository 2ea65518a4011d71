package sqltable_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

func TestSQL(t *testing.T) {
	forEachServer(t, func(t *testing.T, db database) {
		for _, mode := range []string{"", upsert} {
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				o, rows := db(t, outputtest.Declared+mode)
				o.Keyed = mode == upsert
				return o.Subject(rows, outputtest.NotANumber)
			})
		}
	})
}

func TestSQLTypes(t *testing.T) {
	const columns = `, columns: {Id: int not null, "a]\"b": nvarchar(2), price: "decimal(20,2)", at: datetime2(3), ` +
		`f: float, u: uniqueidentifier, doc: nvarchar(max)}`
	forEachDatabase(t, func(t *testing.T, db database) {
		o, rows := db(t, columns)
		b := sinktest.NewBatch(0,
			`{"ID":"1","A]\"B":"é!","price":123456789012345678.9,"at":"2026-01-02 10:00:00.5+01:00","f":0.1,`+
				`"doc":{"a":[1]},"PartitionId":3,"unused":null}`,
			`{"id":2.0,"price":"1e2","u":"{00000000-0000-0000-0000-00000000000a}"}`,
			`{"id":3000000000}`,
			`{"id":1.5}`,
			`{"f":1}`,
			`{"id":3,"a]\"b":"abc"}`,
			`{"id":3,"price":999999999999999999.995}`,
			`{"id":3,"extra":1}`,
		).WriteTo(t, o.Open())
		sinktest.ExpectRejected(t, b, map[int]string{
			2: "the range is", 3: "a fraction", 4: "Id is missing", 5: "the limit is 2",
			6: "18 digits before", 7: `no column "extra"`,
		})
		sinktest.ExpectCells(t, rows(), `id a]"b f u doc`,
			`1|é!|0.1||{"a":[1]}`, "2|||00000000-0000-0000-0000-00000000000a|")
		all := strings.Join(rows(), "")
		if !strings.Contains(all, "123456789012345678.9") || !strings.Contains(all, "2026-01-02T09:00:00.500") {
			t.Errorf("the price or the time changed: %s", all)
		}

		// A table need not have the system columns that SELECT * adds.
		o.Select("EventProcessedUtcTime")
		o.Selected.Star = true
		testenv.Must(t, o.Open().Check(t.Context()))
		o.Select("id", "other")
		sinktest.ExpectSetup(t, o.Open(), "no column other")
		o.Select("price")
		sinktest.ExpectSetup(t, o.Open(), "does not select Id")
	})
}

func TestSQLTakesTheQuerysDatetimes(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db database) {
		o, rows := db(t, ", columns: {at: datetime2(3), text: nvarchar(40)}")
		o.Selected = sink.Selection{Columns: []value.Column{
			{Name: "at", Kind: value.Datetime}, {Name: "text", Kind: value.Datetime},
		}}
		b := sinktest.NewBatch(0,
			`{"at":"2026-01-02T10:00:00.1234000Z","text":"2026-01-02T10:00:00.1234567Z"}`,
		).WriteTo(t, o.Open())
		sinktest.ExpectRejected(t, b, nil)
		sinktest.ExpectCells(t, rows(), "text", "2026-01-02T10:00:00.1234567Z")
		if row := rows()[0]; !regexp.MustCompile(`"at":"2026-01-02T10:00:00.1230*Z"`).MatchString(row) {
			t.Errorf("the time changed: %s", row)
		}
	})
}

// Each of two partitions has two owners, who write the same rows in batches of their own sizes.
func TestSQLAccumulatesOnce(t *testing.T) {
	const keys = ", mode: upsert, key: [k, g], accumulate: n, columns: {k: nvarchar(9), g: int, n: bigint, last: int}"
	const count, term = 120, 1<<50 + 1
	var all []string
	for i := range count {
		all = append(all, fmt.Sprintf(`{"k":"k%d","g":1,"n":%d,"last":%d}`, i%2, term, i))
	}
	forEachDatabase(t, func(t *testing.T, db database) {
		o, rows := db(t, keys)
		var owners sync.WaitGroup
		for owner := range 4 {
			out := o.Open()
			size := 4 + 2*owner
			owners.Go(func() {
				for first := 0; first < count; first += size {
					b := sinktest.NewBatch(first/2, all[first:first+size]...)
					b.Stream = fmt.Sprint("hub/", owner%2)
					b.WriteTo(t, out)
				}
			})
		}
		owners.Wait()
		total := fmt.Sprint(count * term)
		sinktest.ExpectCells(t, rows(), "k n last", "k0|"+total+"|118", "k1|"+total+"|119")
	})
}

func TestSQLLeavesDefaultsAndKeysToTheDatabase(t *testing.T) {
	var batch, want []string
	for id := 10; id < 50; id++ {
		batch = append(batch, fmt.Sprintf(`{"id":%d}`, id))
		want = append(want, fmt.Sprint(id, "|7"))
	}
	batch[20] = `{"id":10}`
	batch[21] = `{"id":31,"n":null}`
	batch[39] = `{"id":48}`
	want = slices.Concat(want[:20], []string{"31|"}, want[22:39])

	forEachServer(t, func(t *testing.T, db database) {
		const columns = ", columns: {id: int not null, n: smallint}"
		o, rows := db(t, columns, "smallint", "smallint DEFAULT 7,\n    PRIMARY KEY (id)")
		first := sinktest.NewBatch(0, batch...).WriteTo(t, o.Open())
		sinktest.ExpectRejected(t, first, map[int]string{20: "duplicate key", 39: "duplicate key"})
		repeat := sinktest.NewBatch(0, batch...).WriteTo(t, o.Open())
		sinktest.ExpectRejected(t, repeat, nil)
		sinktest.ExpectCells(t, rows(), "id n", want...)

		configOf(o).Key = []string{"id"}
		sinktest.ExpectSetup(t, o.Open(), "ADD sluice_origin")
		configOf(o).Table = "missing"
		sinktest.ExpectSetup(t, o.Open(), "no such table")
	})
}

func TestSQLServerErrors(t *testing.T) {
	o, f := onFakeSQL(t, outputtest.Declared)
	out := o.Open()
	written := 0
	next := func() *sinktest.Batch {
		written += 6
		return sinktest.NewBatch(written/2, sinktest.Rows(written-6, written)...)
	}
	for _, fault := range []fake.SQLFault{
		{Match: "OPENJSON", Number: 1205, Aborts: true},
		{Match: "OPENJSON", Number: 40501},
		{Match: "BEGIN", Number: 40613},
		{Match: "OPENJSON"},
		{Match: "COMMIT"},
	} {
		f.Inject(fault)
		sinktest.ExpectRejected(t, next().WriteTo(t, out), nil)
	}
	sinktest.Expect(t, f.Rows(fakeTable), sinktest.Rows(0, written))

	f.Inject(slices.Repeat([]fake.SQLFault{{Match: "OPENJSON", Number: 40197}}, 4)...)
	b := next()
	if err := out.Write(t.Context(), &b.Batch); err == nil || errors.Is(err, sink.ErrSetup) {
		t.Errorf("got %v, want an outage", err)
	}
	// A conversion error ends the transaction, savepoints and all.
	f.Inject(fake.SQLFault{Match: fmt.Sprint(1<<53 + 1 + 2*(written-1)), Number: 245, Aborts: true, Always: true})
	sinktest.ExpectRejected(t, b.WriteTo(t, out), map[int]string{5: "injected"})
	sinktest.Expect(t, f.Rows(fakeTable), sinktest.Rows(0, written-1))

	f.Inject(fake.SQLFault{Match: "OPENJSON", Number: 229})
	sinktest.ExpectSetup(t, out, "injected")
}

func TestDefinitionsOfUndeclaredColumnsHoldAnything(t *testing.T) {
	f := fake.NewSQLServer()
	defer f.Close()
	o := outputtest.New(t, "type: sql"+upsert, outputtest.Settings{"Sql": f.ConnectionString()})
	o.Select(sinktest.Selected...)
	testenv.Must(t, f.Run(o.Definition()))
	sinktest.NewBatch(0, sinktest.Rows(0, 4)...).WriteTo(t, o.Open())
	sinktest.Expect(t, f.Rows("[out]"), sinktest.Rows(0, 4))
}

func TestEmbeddedTableGainsColumns(t *testing.T) {
	o := outputtest.New(t, "type: sql, table: dbo.Things", nil)
	first, second := o.Open(), o.Open()
	sinktest.NewBatch(0, `{"a":1}`).WriteTo(t, first)
	sinktest.NewBatch(1, `{"A":2.50,"b\" --":{"x":[true]}}`).WriteTo(t, second)
	b := sinktest.NewBatch(2, `{"c":"x","B\" --":true}`, `{"`+strings.Repeat("n", 129)+`":1}`).WriteTo(t, first)
	sinktest.ExpectRejected(t, b, map[int]string{1: "no column"})
	want := []string{
		`{"a":1,"b\" --":null,"c":null}`,
		`{"a":2.50,"b\" --":{"x":[true]},"c":null}`,
		`{"a":null,"b\" --":true,"c":"x"}`,
	}
	if diff := cmp.Diff(want, o.Rows()); diff != "" {
		t.Error(diff)
	}
	sinktest.ExpectCells(t, query(t, o, "SELECT sum(a) AS total FROM things"), "total", "3.5")
}

func TestPostgresOwnTypesAndConstraints(t *testing.T) {
	o, rows := postgresSQL(t, ", columns: {id: int, doc: json, ip: smallint}",
		"smallint", "inet, UNIQUE (id) DEFERRABLE INITIALLY DEFERRED",
		`"id" int`, `id int CHECK (id > 0), serial int GENERATED ALWAYS AS IDENTITY`)
	b := sinktest.NewBatch(0,
		`{"id":1,"doc":{"n":9007199254740993},"ip":"10.0.0.1"}`,
		`{"id":2,"doc":"text"}`,
		`{"id":-1}`,
		`{"id":3,"ip":"nowhere"}`,
	).WriteTo(t, o.Open())
	sinktest.ExpectRejected(t, b, map[int]string{2: "check constraint", 3: "inet"})

	b = sinktest.NewBatch(2, `{"id":4}`, `{"id":1}`).WriteTo(t, o.Open())
	sinktest.ExpectRejected(t, b, map[int]string{1: "duplicate key"})
	sinktest.ExpectCells(t, rows(), "id doc ip", `1|{"n":9007199254740993}|10.0.0.1`, "2|text|", "4||")
}
