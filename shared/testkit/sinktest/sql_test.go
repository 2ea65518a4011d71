package sinktest_test

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/sinktest"
)

// A database makes an output on a new table, from its definition after edits
// (old, new, ...), and returns a way to read the table.
type database func(t *testing.T, keys string, edits ...string) (*output, func() []string)

func embeddedSQL(t *testing.T, keys string, _ ...string) (*output, func() []string) {
	o := newOutput(t, "type: sql"+keys, nil)
	return o, o.rows
}

func onFakeSQL(t *testing.T, keys string, edits ...string) (*output, *fake.SQLServer) {
	f := fake.NewSQLServer()
	t.Cleanup(f.Close)
	o := newOutput(t, "type: sql, table: \"dbo.[a ]]'b]\""+keys, settings{"Sql": f.ConnectionString()})
	check(t, f.Run(strings.NewReplacer(edits...).Replace(o.definition())))
	return o, f
}

const fakeTable = "[dbo].[a ]]'b]"

func fakeSQL(t *testing.T, keys string, edits ...string) (*output, func() []string) {
	o, f := onFakeSQL(t, keys, edits...)
	return o, func() []string { return f.Rows(fakeTable) }
}

func realSQL(kind, driver string, connection func(*testing.T) string) database {
	return func(t *testing.T, keys string, edits ...string) (*output, func() []string) {
		o := newOutput(t, "type: "+kind+", connection: DB, table: "+unique()+keys, settings{"DB": connection(t)})
		db, err := sql.Open(driver, o.settings["DB"])
		check(t, err)
		defer db.Close()
		_, err = db.ExecContext(t.Context(), strings.NewReplacer(edits...).Replace(o.definition()))
		check(t, err)
		return o, func() []string {
			lines, err := o.services().QueryRows(t.Context(), "DB", "SELECT * FROM "+o.config.Table)
			check(t, err)
			return strings.FieldsFunc(string(lines), func(r rune) bool { return r == '\n' })
		}
	}
}

var postgresSQL = realSQL("postgres", "pgx", postgresURL)

func forEachDatabase(t *testing.T, withEmbedded bool, test func(*testing.T, database)) {
	databases := map[string]database{
		"fake SQL Server": fakeSQL, "PostgreSQL": postgresSQL,
		"SQL Server": realSQL("sql", "sqlserver", func(t *testing.T) string { return needs(t, "SLUICE_TEST_SQL") }),
	}
	if withEmbedded {
		databases["embedded"] = embeddedSQL
	}
	for name, db := range databases {
		t.Run(name, func(t *testing.T) { test(t, db) })
	}
}

// expectCells compares the named columns of rows, in any order.
func expectCells(t *testing.T, rows []string, columns string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		var cells []string
		for name := range strings.FieldsSeq(columns) {
			cells = append(cells, string(value.RawComposite(value.Record, []byte(row), true).Field(name).AppendText(nil)))
		}
		got = append(got, strings.Join(cells, "|"))
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSQL(t *testing.T) {
	forEachDatabase(t, false, func(t *testing.T, db database) {
		for _, mode := range []string{"", upsert} {
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				o, rows := db(t, declared+mode)
				return o.subject(rows, notANumber)
			})
		}
	})
}

func TestSQLTypes(t *testing.T) {
	forEachDatabase(t, true, func(t *testing.T, db database) {
		o, rows := db(t, `, columns: {Id: int not null, "a]\"b": nvarchar(2), price: "decimal(20,2)", at: datetime2(3), f: float, u: uniqueidentifier, doc: nvarchar(max)}`)
		b := sinktest.NewBatch(0,
			`{"ID":"1","A]\"B":"é!","price":123456789012345678.9,"at":"2026-01-02 10:00:00.5+01:00","f":0.1,"doc":{"a":[1]},"PartitionId":3,"unused":null}`,
			`{"id":2.0,"price":"1e2","u":"{00000000-0000-0000-0000-00000000000a}"}`,
			`{"id":3000000000}`, `{"id":1.5}`, `{"f":1}`, `{"id":3,"a]\"b":"abc"}`, `{"id":3,"price":0.125}`,
			`{"id":3,"at":"2026-01-02T10:00:00.0001Z"}`, `{"id":3,"f":9007199254740993}`, `{"id":3,"extra":1}`,
		).WriteTo(t, o.open())
		expectRejected(t, b, map[int]string{2: "the range is", 3: "rounded", 4: "Id is missing", 5: "the limit is 2", 6: "2 places", 7: "rounded", 8: "rounded", 9: `no column "extra"`})
		expectCells(t, rows(), `id a]"b f u doc`, `1|é!|0.1||{"a":[1]}`, "2|||00000000-0000-0000-0000-00000000000a|")
		if all := strings.Join(rows(), ""); !strings.Contains(all, "123456789012345678.9") || !strings.Contains(all, "2026-01-02T09:00:00.500") {
			t.Errorf("the price or the time changed: %s", all)
		}

		star, err := o.services().Sink(o.job, "out", o.config, []string{"EventProcessedUtcTime"}, true)
		check(t, err)
		check(t, star.Check(t.Context()))
		o.selected = []string{"id", "other"}
		expectSetup(t, o.open(), "no column other")
		o.selected = []string{"price"}
		expectSetup(t, o.open(), "does not select Id")
	})
}

func TestSQLAccumulatesOnce(t *testing.T) {
	forEachDatabase(t, true, func(t *testing.T, db database) {
		o, rows := db(t, `, mode: upsert, key: [k, g], accumulate: n, columns: {k: nvarchar(9), g: int, n: bigint, last: int}`)
		var owners sync.WaitGroup
		for owner := range 4 {
			out := o.open()
			owners.Go(func() { // two owners of each of two partitions, with batches of their own sizes
				for first, size := 0, 4+2*owner; first < 120; first += size {
					var batch []string
					for i := first; i < first+size; i++ {
						batch = append(batch, fmt.Sprintf(`{"k":"k%d","g":1,"n":%d,"last":%d}`, i%2, 1<<50+1, i))
					}
					b := sinktest.NewBatch(first/2, batch...)
					b.Stream = fmt.Sprint("hub/", owner%2)
					b.WriteTo(t, out)
				}
			})
		}
		owners.Wait()
		total := fmt.Sprint(120 * (1<<50 + 1))
		expectCells(t, rows(), "k n last", "k0|"+total+"|118", "k1|"+total+"|119")
	})
}

func TestSQLLeavesToTheDatabase(t *testing.T) {
	forEachDatabase(t, false, func(t *testing.T, db database) {
		o, rows := db(t, ", columns: {id: int not null, n: smallint}", "smallint", "smallint DEFAULT 7,\n    PRIMARY KEY (id)")
		var batch, want []string
		for id := range 40 {
			batch = append(batch, fmt.Sprintf(`{"id":%d}`, 10+id))
			want = append(want, fmt.Sprint(10+id, "|7"))
		}
		batch[20], batch[21], batch[39] = `{"id":10}`, `{"id":31,"n":null}`, `{"id":48}`
		want = slices.Concat(want[:20], []string{"31|"}, want[22:39])
		expectRejected(t, sinktest.NewBatch(0, batch...).WriteTo(t, o.open()), map[int]string{20: "duplicate key", 39: "duplicate key"})
		expectRejected(t, sinktest.NewBatch(0, batch...).WriteTo(t, o.open()), nil)
		expectCells(t, rows(), "id n", want...)

		o.config.Key = []string{"id"}
		expectSetup(t, o.open(), "ADD sluice_origin")
		o.config.Table = "missing"
		expectSetup(t, o.open(), "no such table")
	})
}

func TestSQLServerErrors(t *testing.T) {
	o, f := onFakeSQL(t, declared)
	out, written := o.open(), 0
	next := func() *sinktest.Batch {
		written += 6
		return sinktest.NewBatch(written/2, sinktest.Rows(written-6, written)...)
	}
	for _, fault := range []fake.SQLFault{
		{Match: "OPENJSON", Number: 1205, Aborts: true}, {Match: "OPENJSON", Number: 40501}, {Match: "BEGIN", Number: 40613},
		{Match: "OPENJSON"}, {Match: "COMMIT"},
	} {
		f.Inject(fault)
		expectRejected(t, next().WriteTo(t, out), nil)
	}
	sinktest.Expect(t, f.Rows(fakeTable), sinktest.Rows(0, written))

	f.Inject(slices.Repeat([]fake.SQLFault{{Match: "OPENJSON", Number: 40197}}, 4)...)
	b := next()
	if err := out.Write(t.Context(), &b.Batch); err == nil || errors.Is(err, sink.ErrSetup) {
		t.Errorf("got %v, want an outage", err)
	}
	// A conversion error ends the transaction, savepoints and all.
	f.Inject(fake.SQLFault{Match: fmt.Sprint(1<<53 + 1 + 2*(written-1)), Number: 245, Aborts: true, Always: true})
	expectRejected(t, b.WriteTo(t, out), map[int]string{5: "injected"})
	sinktest.Expect(t, f.Rows(fakeTable), sinktest.Rows(0, written-1))

	f.Inject(fake.SQLFault{Match: "OPENJSON", Number: 229})
	expectSetup(t, out, "injected")
}

func TestSQLServerKeysThatDifferInCase(t *testing.T) {
	o, rows := fakeSQL(t, ", mode: upsert, key: k, accumulate: n, columns: {k: nvarchar(9), n: int}")
	expectRejected(t, sinktest.NewBatch(0, `{"k":"a","n":1}`, `{"k":"A ","n":2}`, `{"k":"a","n":4}`).WriteTo(t, o.open()), nil)
	expectCells(t, rows(), "n", "7")
}

func TestDefinitionsOfUndeclaredColumnsHoldAnything(t *testing.T) {
	f := fake.NewSQLServer()
	defer f.Close()
	o := newOutput(t, "type: sql"+upsert, settings{"Sql": f.ConnectionString()})
	o.selected = sinktest.Selected
	check(t, f.Run(o.definition()))
	sinktest.NewBatch(0, sinktest.Rows(0, 4)...).WriteTo(t, o.open())
	sinktest.Expect(t, f.Rows("[out]"), sinktest.Rows(0, 4))
}

func TestEmbeddedTableGainsColumns(t *testing.T) {
	o := newOutput(t, "type: sql, table: dbo.Things", nil)
	first, second := o.open(), o.open()
	sinktest.NewBatch(0, `{"a":1}`).WriteTo(t, first)
	sinktest.NewBatch(1, `{"A":2.50,"b\" --":{"x":[true]}}`).WriteTo(t, second)
	b := sinktest.NewBatch(2, `{"c":"x","B\" --":true}`, `{"`+strings.Repeat("n", 129)+`":1}`).WriteTo(t, first)
	expectRejected(t, b, map[int]string{1: "no column"})
	want := []string{`{"a":1,"b\" --":null,"c":null}`, `{"a":2.50,"b\" --":{"x":[true]},"c":null}`, `{"a":null,"b\" --":true,"c":"x"}`}
	if diff := cmp.Diff(want, o.rows()); diff != "" {
		t.Error(diff)
	}
	if lines, err := o.services().QueryRows(t.Context(), "Sql", "SELECT sum(a) AS total FROM things"); err != nil || string(lines) != "{\"total\":3.5}\n" {
		t.Errorf("got %q, %v", lines, err)
	}
}

func postgresURL(t *testing.T) string { return needs(t, "SLUICE_TEST_POSTGRES") }

func TestPostgresOwnTypesAndConstraints(t *testing.T) {
	o, rows := postgresSQL(t, ", columns: {id: int, doc: json, ip: smallint}",
		"smallint", "inet, UNIQUE (id) DEFERRABLE INITIALLY DEFERRED", `"id" int`, `id int CHECK (id > 0), serial int GENERATED ALWAYS AS IDENTITY`)
	b := sinktest.NewBatch(0, `{"id":1,"doc":{"n":9007199254740993},"ip":"10.0.0.1"}`, `{"id":2,"doc":"text"}`, `{"id":-1}`, `{"id":3,"ip":"nowhere"}`)
	expectRejected(t, b.WriteTo(t, o.open()), map[int]string{2: "check constraint", 3: "inet"})
	expectRejected(t, sinktest.NewBatch(2, `{"id":4}`, `{"id":1}`).WriteTo(t, o.open()), map[int]string{1: "duplicate key"})
	expectCells(t, rows(), "id doc ip", `1|{"n":9007199254740993}|10.0.0.1`, "2|text|", "4||")
}
