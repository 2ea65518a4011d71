package files_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"sluice/shared/query/jsonscan"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/sinktest"
)

func forTypedFormats(t *testing.T, test func(*testing.T, *lake)) {
	for _, format := range []string{"parquet", "avro", "delta"} {
		t.Run(format, func(t *testing.T) { test(t, newLake(t, format, "table")) })
	}
}

func TestEveryFileHasTheOutputsTypes(t *testing.T) {
	forTypedFormats(t, func(t *testing.T, l *lake) {
		l.write(0, `{"temp":20,"id":1,"late":null}`, `{"id":9007199254740993}`)
		batch := l.write(1,
			`{"TEMP":20.5,"id":2,"late":true}`,
			`{"temp":"hot","stray":1}`,
			`{"id":2.5}`,
			`{"temp":9007199254740993}`,
		)
		sinktest.ExpectRejected(t, batch, map[int]string{1: "`columns`", 2: "`columns`", 3: "`columns`"})
		expectLines(t, l.rows(),
			`{"temp":20.0,"id":1}`, `{"temp":null,"id":9007199254740993}`, `{"temp":20.5,"id":2,"late":true}`)
	})
}

func TestTheQuerysTypesComeBeforeTheValues(t *testing.T) {
	forTypedFormats(t, func(t *testing.T, l *lake) {
		l.config.Selected.Columns = []value.Column{{Name: "n", Kind: value.Bigint}, {Name: "s", Kind: value.String}}
		l.config.Selected.StarColumns = []value.Column{{Name: "At", Kind: value.Datetime}}
		l.write(0, `{"n":1,"s":null,"at":"2026-01-02T03:04:05.1234567Z","text":"2026-01-02T03:04:05.1234567Z"}`)
		expectLines(t, l.rows(),
			`{"n":1,"s":null,"at":"2026-01-02T03:04:05.1234570Z","text":"2026-01-02T03:04:05.1234567Z"}`)
	})
}

var (
	declared = []string{
		"i int", "t tinyint", "r real", "f float", "d decimal(9,2)", "w decimal(30,1)", "day date",
		"o datetimeoffset(0)", "j json",
	}
	declaredRow = `{"i":1,"t":255,"r":0.5,"f":2,"d":-1.5,"w":-12345678901234567890.5,"day":"2026-01-02",` +
		`"o":"2026-01-02T03:04:05+05:30","j":{"a":1}}`
)

func TestDeclaredColumnsComeFirst(t *testing.T) {
	forTypedFormats(t, func(t *testing.T, l *lake) {
		l.declare(declared...)
		l.config.Selected.StarColumns = []value.Column{{Name: "f", Kind: value.Bigint}}
		sinktest.ExpectRejected(t, l.write(0, declaredRow, `{"extra":1}`), map[int]string{1: "`columns`"})
		l.config.Selected.IgnoreExtra = true
		l.write(1, `{"i":2,"extra":1}`)
		expectLines(t, l.rows(),
			`{"i":1,"t":255,"r":0.5,"f":2.0,"d":-1.50,"w":-12345678901234567890.5,"day":"2026-01-02",`+
				`"o":"2026-01-02T03:04:05+05:30","j":"{\"a\":1}"}`,
			`{"i":2,"t":null,"r":null,"f":null,"d":null,"w":null,"day":null,"o":null,"j":null}`)
	})
}

func TestDeclaringAColumnMendsItsDeadLetters(t *testing.T) {
	l := newLake(t, "parquet", "")
	sinktest.ExpectRejected(t, l.write(0, `{"v":1}`, `{"v":"x"}`), map[int]string{1: "`columns`"})
	l.declare("v nvarchar(max)")
	l.write(1, `{"v":"x"}`)
	expectLines(t, l.rows(), `{"v":1.0}`, `{"v":"x"}`)
}

var nestedRows = []string{
	`{"a b":{"x":1.5,"日本":[{"k":"a","n":[1.5,null]},null,{"k":null,"n":[]}]},"grid":[[true],[],null,[false,true]]}`,
	`{"a b":{"x":null,"日本":[]},"grid":null}`,
	`{"a b":null,"grid":[]}`,
}

func TestDuckDBReadsTheLakeAsOneTable(t *testing.T) {
	query := duckDB(t)
	typesOf := func(l *lake) []string {
		return query("SELECT string_agg(column_type, ' ') AS types FROM (DESCRIBE FROM '" + l.firstFile() + "')")
	}
	l := newLake(t, "parquet", "")
	l.config.Selected = sink.Selection{Columns: []value.Column{{Name: "temp"}, {Name: "at", Kind: value.Datetime}}}
	l.write(0, `{"temp":20,"at":null}`)
	l.write(1, `{"temp":20.5,"at":"2026-01-02T03:04:05.0000000Z"}`)
	expectLines(t, query("SELECT temp FROM '"+l.path("rows/*")+".parquet'"), `{"temp":20.0}`, `{"temp":20.5}`)
	expectLines(t, typesOf(l), `{"types":"DOUBLE TIMESTAMP WITH TIME ZONE"}`)

	l = newLake(t, "parquet", "")
	l.write(0, nestedRows...)
	expectCells(t, query("SELECT to_json(t)::VARCHAR AS text FROM '"+l.firstFile()+"' t"), "text",
		slices.Sorted(slices.Values(nestedRows))...)

	l = newLake(t, "parquet", "")
	l.declare(declared...)
	l.write(0, declaredRow)
	expectLines(t, typesOf(l),
		`{"types":"INTEGER SMALLINT FLOAT DOUBLE DECIMAL(9,2) DECIMAL(30,1) DATE VARCHAR VARCHAR"}`)
	expectLines(t, query("SELECT d || ' ' || w AS both FROM '"+l.firstFile()+"'"),
		`{"both":"-1.50 -12345678901234567890.5"}`)
}

func TestPythonReadsNestedAndDeclaredAvro(t *testing.T) {
	read := pythonAvro(t)
	l := newLake(t, "avro", "")
	l.write(0, nestedRows...)
	expectLines(t, read(l.firstFile())[1:],
		`{"a_b": {"__": [{"k": "a", "n": [1.5, null]}, null, {"k": null, "n": []}], "x": 1.5}, `+
			`"grid": [[true], [], null, [false, true]]}`,
		`{"a_b": {"__": [], "x": null}, "grid": null}`,
		`{"a_b": null, "grid": []}`)

	l = newLake(t, "avro", "")
	l.declare(declared...)
	l.write(0, declaredRow)
	expectCells(t, read(l.firstFile())[1:], "i t r d w day", "1|255|0.5|-1.50|-12345678901234567890.5|2026-01-02")
}

func TestAnAvroNameStaysWithItsColumn(t *testing.T) {
	l := newLake(t, "avro", "")
	l.write(0, `{"日本":"ja"}`)
	l.write(1, `{"中国":"zh"}`, `{"__":"own"}`)
	expectCells(t, l.rows(), "__ ___2 ___3", "ja||", "|zh|", "||own")
}

func TestEveryCSVFileHasTheColumnsInOneOrder(t *testing.T) {
	l := newLake(t, "csv", "{g}")
	l.write(0, `{"g":"a","x":1,"none":null}`)
	l.write(1, `{"Y":[2],"X":"text","g":"b"}`, `{"g":"c"}`)
	var texts []string
	for _, name := range l.dataFiles() {
		text, err := os.ReadFile(name)
		check(t, err)
		texts = append(texts, string(text))
	}
	expectLines(t, texts, "g,x,none\na,1,\n", "g,x,none,Y\nb,text,,[2]\n", "g,x,none,Y\nc,,,\n")
}

func TestASchemaThatThisBuildCannotReadStopsTheOutput(t *testing.T) {
	for stored, want := range map[string]string{
		`{"version":2,"columns":7}`:                  "format version 2",
		`{"version":1,"columns":[{"kind":"array"}]}`: "damaged",
		`{"version":1,"columns":[null]}`:             "damaged",
		`{`:                                          "damaged",
	} {
		l := newLake(t, "parquet", "")
		l.write(0, `{"a":1}`)
		i := slices.IndexFunc(l.names(), func(name string) bool { return strings.HasPrefix(name, "rows/_sluice/") })
		check(t, os.WriteFile(l.path(l.names()[i]), []byte(stored), 0o600))
		sinktest.ExpectSetup(t, l.open(), want)
	}
}

// A row that fits the schema and that a format then cannot write would hold up the output for good.
func FuzzEachRowIsWrittenOrRejected(f *testing.F) {
	f.Add(`{"":{"":1,"_":"x"},"a.b":[[{"list":{"element":[]}}]],"int":{"Row":{"key_value":true}}}`, `{"A.B":[null,[]]}`)
	f.Add(`{"a b":"\ud800","a_b":{},"é":{"É":1e999},"1":-0}`, `{"a_b":{"x=y":[[]]},"\u0000":1}`)
	f.Add(strings.Repeat(`{"a":[`, 16)+"1"+strings.Repeat("]}", 16), `{"b":`+strings.Repeat("[", 31)+"1"+
		strings.Repeat("]", 31)+"}")
	f.Fuzz(func(t *testing.T, first, second string) {
		var rows []string
		for _, text := range []string{first, second} {
			row, err := jsonscan.Parse([]byte(text))
			if err != nil || row.Kind() != value.Record {
				t.Skip()
			}
			rows = append(rows, row.String())
		}
		for _, format := range []string{"parquet", "avro", "delta", "csv"} {
			l := newLake(t, format, "table")
			rejected := len(l.write(0, rows[0]).Rejected) + len(l.write(1, rows...).Rejected)
			if written := len(l.rows()); written+rejected != 3 {
				t.Errorf("%s: of 3 rows, %d were written and %d rejected", format, written, rejected)
			}
		}
	})
}

func TestAFileLandsOnceWheneverAnotherInstanceOvertakesIt(t *testing.T) {
	for _, format := range []string{"parquet", "delta"} {
		for overtakenAt := 1; ; overtakenAt++ {
			l := newLake(t, format, "table")
			l.write(0, `{"id":"a"}`)
			calls := 0
			out := l.openWith(func(string, string) error {
				calls++
				if calls == overtakenAt {
					l.write(1, `{"id":"b","new":1}`)
					l.write(2, `{"id":"c","newer":1}`)
				}
				return nil
			})
			sinktest.NewBatch(1, `{"id":"b","new":1}`).WriteTo(t, out)
			if calls < overtakenAt {
				break // each of the Write's calls has had its turn
			}
			expectCells(t, l.rows(), "id new newer", "a||", "b|1|", "c||1")
		}
	}
}

// Each Write can be killed at any call, or have another instance write a whole file at that point,
// which can be the same file. Whatever the order, a row must land once or be a dead letter, and never both.
func TestInstancesThatRaceAndDieAgreeOnEachRow(t *testing.T) {
	const fileCount, rowCount = 6, 3
	values := []string{`1`, `0.5`, `9007199254740993`, `"x"`, `null`, `[1]`, `[1,"x"]`, `{"p":1}`, `{"p":"x","q":true}`}
	errKilled := errors.New("killed")
	for seed := range uint64(36) {
		r := rand.New(rand.NewPCG(seed, 0))
		l := newLake(t, []string{"parquet", "avro", "delta"}[seed%3], "table")
		rows := make([][]string, fileCount)
		for id := range fileCount * rowCount {
			row := fmt.Sprintf(`{"id":"%d","c%d":%s,"d%d":%s}`,
				id, r.IntN(4), values[r.IntN(len(values))], r.IntN(4), values[r.IntN(len(values))])
			rows[id/rowCount] = append(rows[id/rowCount], row)
		}

		lettered := map[string]bool{}
		var write func(file, depth int) error
		write = func(file, depth int) error {
			out := l.openWith(func(string, string) error {
				switch chance := r.IntN(12); {
				case chance == 0:
					return errKilled
				case chance < 3 && depth < 2:
					_ = write(r.IntN(fileCount), depth+1) // the loop below writes it again
				}
				return nil
			})
			batch := sinktest.NewBatch(0, rows[file]...)
			batch.Stream = fmt.Sprint("hub/", file)
			err := out.Write(t.Context(), &batch.Batch)
			if err != nil && !errors.Is(err, errKilled) {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for _, rejection := range batch.Rejected {
				lettered[fmt.Sprint(file*rowCount+rejection.Index)] = true
			}
			return err
		}
		for file := 0; file < fileCount; {
			if write(file, 0) == nil {
				file++
			}
		}

		var want []string
		for id := range fileCount * rowCount {
			if !lettered[fmt.Sprint(id)] {
				want = append(want, fmt.Sprint(id))
			}
		}
		slices.Sort(want)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { expectCells(t, l.rows(), "id", want...) })
	}
}
