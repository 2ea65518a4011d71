package files_test

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/sinktest"
)

func TestAFieldCannotEscapeItsFolder(t *testing.T) {
	l := newLake(t, "json", "/logs/{Who}/{date}/h={datetime:H}/")
	batch := sinktest.NewBatch(0,
		`{"who":".."}`, `{"who":"../../x"}`, `{"who":"a\\b:\n"}`, `{"who":"%2F"}`, `{"who":7}`, `{"who":"日本"}`,
		`{"who":""}`, `{"who":["a"]}`, `{"who":"`+strings.Repeat("x", 300)+`"}`,
	).WriteTo(t, l.open())

	reasons := map[int]string{6: "1 to 200", 7: "must be text", 8: "1 to 200"}
	if len(batch.Rejected) != len(reasons) {
		t.Errorf("got the rejections %.500v", batch.Rejected)
	}
	for _, r := range batch.Rejected {
		want, rejectable := reasons[r.Index]
		if !rejectable || !strings.Contains(r.Reason, want) {
			t.Errorf("row %d was rejected with %q, want %q", r.Index, r.Reason, want)
		}
	}

	var folders []string
	for _, name := range l.names() {
		folders = append(folders, strings.TrimSuffix(path.Dir(name), "/02-01-2026/h=0"))
	}
	expectLines(t, folders,
		"logs/%252F", "logs/%2E%2E", "logs/%2E.%2F..%2Fx", "logs/7", "logs/a%5Cb%3A%0A", "logs/日本")
}

func TestCSVCellsAreNoFormulas(t *testing.T) {
	l := newLake(t, "csv", "")
	l.config.Delimiter = ';'
	sinktest.NewBatch(0,
		`{"=a":"=1+1","n":-5,"s":"-5.5"}`,
		`{"=a":" @x;y","n":1e3,"s":"+1 555","late":{"a":null}}`,
	).WriteTo(t, l.open())
	file, err := os.ReadFile(l.firstFile())
	check(t, err)
	expectLines(t, strings.Split(string(file), "\n"),
		`'=a;n;s;late`,
		`'=1+1;-5;-5.5;`,
		`"' @x;y";1e3;'+1 555;"{""a"":null}"`,
		"")
}

func TestDuckDBReadsOurFiles(t *testing.T) {
	query := duckDB(t)
	for format, sql := range map[string]string{
		"parquet": "FROM read_parquet('%s')",
		"csv":     "FROM read_csv('%s', all_varchar = true)",
	} {
		l := newLake(t, format, "{g}")
		out := l.open()
		sinktest.NewBatch(0, sinktest.Rows(0, 5000)...).WriteTo(t, out)
		sinktest.NewBatch(2500, sinktest.Rows(5000, 5010)...).WriteTo(t, out)
		sinktest.Expect(t, query(fmt.Sprintf(sql, l.path("*/*."+format))), sinktest.Rows(0, 5010))
	}
}

func TestADeclaredDatetimeIsAParquetTimestamp(t *testing.T) {
	query := duckDB(t)
	l := newLake(t, "parquet", "")
	l.config.Columns = []sink.Column{{Name: "at", Type: sink.MustType("datetime2")}}
	sinktest.NewBatch(0, `{"at":"2026-01-02T10:00:00.123456+01:00"}`).WriteTo(t, l.open())
	expectLines(t, query(`SELECT epoch_us("at") AS us FROM '`+l.firstFile()+"'"), `{"us":1767344400123456}`)
}

func TestPythonReadsOurAvro(t *testing.T) {
	read := pythonAvro(t)
	l := newLake(t, "avro", "")
	sinktest.NewBatch(0, sinktest.Rows(0, 250)...).WriteTo(t, l.open())
	sinktest.Expect(t, read(l.firstFile())[1:], sinktest.Rows(0, 250))
}
