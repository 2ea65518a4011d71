package sinktest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/shared/app"
	"sluice/shared/app/job"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/sinktest"
)

func TestPowerBIMakesItsDatasetFromTheFirstRows(t *testing.T) {
	f := fake.NewPowerBI()
	defer f.Close()
	o := newOutput(t, "type: powerbi", settings{"PowerBI__endpoint": f.URL})
	out := o.open()
	sinktest.NewBatch(0, `{"avg":5,"at":"2026-01-02T00:00:00Z","tags":["a"]}`).WriteTo(t, out)
	b := sinktest.NewBatch(1, `{"avg":5.5}`, `{"avg":"many"}`, `{"new":1}`, `{"avg":9007199254740993}`, `{"tags":"`+strings.Repeat("😀", 2001)+`"}`).WriteTo(t, out)
	expectRejected(t, b, map[int]string{1: "400", 2: "new", 3: "declare it", 4: "limit of Power BI is 4000"})
	expectCells(t, f.Rows(), "avg tags", "5.5|", `5|["a"]`)

	// A column that the job declares later is added to the same dataset.
	writeUntilDone(t, newOutput(t, "type: powerbi, columns: {avg: float, new: int}", o.settings).open(), sinktest.NewBatch(9, `{"new":1}`))
	expectCells(t, f.Rows(), "new", "", "", "1")
}

func TestPowerBITakesOverADatasetWithNoRowID(t *testing.T) {
	f := fake.NewPowerBI()
	defer f.Close()
	pushURL := f.AddDataset("calls", "live", "n:Int64")
	sinktest.NewBatch(0, `{"n":1}`).WriteTo(t, newOutput(t, "type: powerbi", settings{"PowerBI": pushURL}).open())
	o := newOutput(t, "type: powerbi, dataset: calls, table: live", settings{"PowerBI__endpoint": f.URL})
	sinktest.NewBatch(1, `{"n":2}`).WriteTo(t, o.open())
	expectCells(t, f.Rows(), "n", "1", "2")
	o.selected = []string{"other"}
	if err := o.open().Write(t.Context(), &sinktest.NewBatch(2, `{"other":1}`).Batch); !errors.Is(err, sink.ErrSetup) {
		t.Errorf("got %v for a column that the dataset lacks, want ErrSetup", err)
	}
}

func TestPowerBIsPauseKeepsItsRates(t *testing.T) {
	f := fake.NewPowerBI()
	defer f.Close()
	now := time.Now()
	f.Now = func() time.Time { return now }
	out := newOutput(t, "type: powerbi", settings{"PowerBI__endpoint": f.URL}).open()
	const requests = 300
	for i := range requests {
		sinktest.NewBatch(i, `{"n":1}`).WriteTo(t, out)
		now = now.Add(out.Traits().Pause(1))
	}
	if f.Writes() != requests {
		t.Errorf("%d requests were throttled", f.Writes()-requests)
	}
	if full := out.Traits().MaxRows; out.Traits().Pause(full)*1_000_000/time.Duration(full) < time.Hour {
		t.Error("full requests would pass a million rows an hour")
	}
}

func TestEventhouseLosesNoColumn(t *testing.T) {
	f := fake.NewKusto()
	defer f.Close()
	o := newOutput(t, "type: eventhouse, database: db", settings{"Eventhouse__endpoint": f.URL})
	check(t, f.Run(o.definition()))
	large := `{"s":"` + strings.Repeat("x", 900_000) + `"}`
	b := sinktest.NewBatch(0, append(slices.Repeat([]string{large}, 5), `{"n":123456789012345678901234567890}`, strings.Replace(large, "xx", strings.Repeat("x", 200_000), 1))...)
	expectRejected(t, b.WriteTo(t, o.open()), map[int]string{6: "limit of Kusto"})
	if rows := f.Rows(); len(rows) != 6 || f.Writes() != 2 || !strings.HasPrefix(rows[5], `{"Row":{"n":"123456789012345678901234567890"`) {
		t.Errorf("%d rows landed in %d requests", len(rows), f.Writes())
	}
	// The old mapping would drop the query's new columns without a word.
	o.selected = sinktest.Selected
	expectSetup(t, o.open(), "sluice generate")
}

func TestKQLPassesMicrosoftsParser(t *testing.T) {
	modules := needs(t, "SLUICE_TEST_NODE_MODULES")
	example, err := job.Load("../../../examples/eventhouse/functions/customers")
	check(t, err)
	_, commands := app.Definition(example.Name, example.Outputs[0].Name, example.Outputs[0].Config, nil, false)
	query, err := os.ReadFile("../../../examples/eventhouse/flatten.kql")
	check(t, err)
	parse := func(commands, query string) (string, error) {
		dir := t.TempDir()
		check(t, errors.Join(os.WriteFile(filepath.Join(dir, "commands"), []byte(commands), 0o600), os.WriteFile(filepath.Join(dir, "query"), []byte(query), 0o600)))
		node := exec.CommandContext(t.Context(), "node", "testdata/check_kql.js", filepath.Join(dir, "commands"), filepath.Join(dir, "query"))
		node.Env = append(os.Environ(), "NODE_PATH="+modules)
		out, err := node.CombinedOutput()
		return string(out), err
	}
	odd := newOutput(t, "type: eventhouse, database: db, columns: {\"it's a ``` \\\\\": datetimeoffset, d: 'decimal(9,2)', u: guid, f: real}", nil)
	if out, err := parse(commands+"\n"+odd.definition(), string(query)); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	out, _ := parse(strings.Replace(commands, ".alter", ".altre", 1), strings.ReplaceAll(string(query), "FirstName", "GivenName"))
	if !strings.Contains(out, "GivenName' does not refer") || !strings.Contains(out, "unknown command") {
		t.Errorf("the checker missed a mistake: %s", out)
	}
}

func TestOnlyTheRequestInFlightRepeats(t *testing.T) {
	f := fake.NewPowerBI()
	defer f.Close()
	out := newOutput(t, "type: powerbi"+declared, settings{"PowerBI__endpoint": f.URL}).open()
	f.Inject(413, fake.Pass, 503, 503, 503, 503)
	writeUntilDone(t, out, sinktest.NewBatch(0, sinktest.Rows(0, 10)...))
	sinktest.Expect(t, f.Rows(), sinktest.Rows(0, 10))
}

func TestARedirectIsNoSuccess(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/sign-in" {
			http.Redirect(w, r, "/sign-in", http.StatusFound)
		}
	}))
	defer server.Close()
	expectSetup(t, newOutput(t, "type: http", settings{"Http": server.URL}).open(), "302")
}

func TestMessagesCarryKeysAndProperties(t *testing.T) {
	const keys, row = ", partitionKey: Device, propertyColumns: [kind, n, tags]", `{"device":7,"Kind":"alarm","n":9007199254740993,"tags":[1],"x":1}`
	o := newOutput(t, "type: eventhub, hub: next"+keys, nil)
	sinktest.NewBatch(0, row).WriteTo(t, o.open())
	next, err := o.services().Hub(job.Input{Hub: "Next", Connection: "AnotherSetting"})
	check(t, err)
	var events []stream.Event
	for partition := range 4 {
		read, err := next.Read(t.Context(), fmt.Sprint(partition), stream.Start{}, 10)
		check(t, err)
		events = append(events, read...)
	}
	if len(events) != 1 || events[0].PartitionKey != "7" || string(events[0].Body) != `{"device":7,"x":1}` ||
		!strings.HasPrefix(string(events[0].Properties), `{"kind":"alarm","n":9007199254740993,"tags":"[1]","SluiceRowId":"`) {
		t.Errorf("got %+v", events)
	}

	f := fake.NewServiceBus("q")
	defer f.Close()
	f.Sessions = true
	s := settings{"ServiceBus": f.ConnectionString()}
	sinktest.NewBatch(0, row).WriteTo(t, newOutput(t, "type: servicebus, queue: q"+keys, s).open())
	if m := f.Messages()[0]; m.BrokerProperties["SessionId"] != "7" || len(m.BrokerProperties["MessageId"]) != 32 || string(m.UserProperties["kind"]) != `"alarm"` {
		t.Errorf("got %+v", m)
	}
	expectSetup(t, newOutput(t, "type: servicebus, queue: q", s).open(), "needs a partitionKey")
	expectSetup(t, newOutput(t, "type: servicebus, queue: other", s).open(), "no queue or topic other")
}

// connections gives each type of output its keys and its setting, in which @ is a host and $ a secret.
var connections = map[string]string{
	"sql":                                 "Server=127.0.0.1,1;User ID=u;Password=$",
	"postgres":                            "postgres://u:$@127.0.0.1:1/db",
	"cosmos":                              "AccountEndpoint=http://@;AccountKey=$",
	"blob, container: lake":               "BlobEndpoint=http://@/account;SharedAccessSignature=sv=1&sig=$",
	"table, table: rows, partitionKey: g": "TableEndpoint=http://@/account;SharedAccessSignature=sv=1&sig=$",
	"eventhub, hub: h":                    "Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=k;SharedAccessKey=$;UseDevelopmentEmulator=true",
	"servicebus, queue: q":                "Endpoint=sb://@;SharedAccessKeyName=k;SharedAccessKey=$",
	"powerbi":                             "http://@/datasets/1/rows?key=$",
	"eventhouse, database: db":            "http://@/?sig=$",
	"http":                                "http://@/hooks/$?code=$",
}

func TestNoErrorHoldsASecret(t *testing.T) {
	const secret = "aHVzaGh1c2hodXNo"
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint("no entry to ", r.URL, " for ", r.Header.Get("X-Functions-Key")), http.StatusForbidden)
	}))
	t.Cleanup(echo.Close)
	hangUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(hangUp.Close)
	host := func(s *httptest.Server) string { return strings.TrimPrefix(s.URL, "http://") }
	for keys, setting := range connections {
		for name, setting := range map[string]string{
			"refused": strings.ReplaceAll(setting, "//@", "//"+host(echo)),
			"down":    strings.ReplaceAll(setting, "//@", "//"+host(hangUp)),
			"garbled": "$ %zz",
		} {
			t.Run(keys+"/"+name, func(t *testing.T) {
				t.Parallel()
				setting := strings.NewReplacer("127.0.0.1:1", host(hangUp), "127.0.0.1,1", strings.Replace(host(hangUp), ":", ",", 1), "$", secret).Replace(setting)
				o := newOutput(t, "connection: C, type: "+keys, settings{"C": setting, "C__key": secret})
				out, err := o.services().Sink(o.job, "out", o.config, nil, true)
				if err == nil {
					ctx, cancel := context.WithTimeout(t.Context(), time.Second)
					defer cancel()
					err = out.Write(ctx, &sinktest.NewBatch(0, `{"g":"en"}`).Batch)
				}
				if err == nil || strings.Contains(err.Error(), secret) {
					t.Errorf("got %v", err)
				}
			})
		}
	}
}

func TestNothingDeployedFallsBackToTheDisk(t *testing.T) {
	for keys := range connections {
		o := newOutput(t, "connection: Unset, type: "+keys, settings{})
		if _, err := o.services().Sink(o.job, "out", o.config, nil, true); err == nil || !strings.Contains(err.Error(), "setting Unset is not set") {
			t.Errorf("%s: got %v", keys, err)
		}
		o.settings = nil
		if _, embedded := o.open().(sink.Reader); !embedded || len(o.files()) > 0 {
			t.Errorf("%s: embedded %v; it opened %v before its first use", keys, embedded, o.files())
		}
	}
	if _, err := app.NewServices(app.ServicesOptions{}).Store(); err == nil || !strings.Contains(err.Error(), "AzureWebJobsStorage") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesInAnOutput(t *testing.T) {
	for keys, want := range map[string]string{
		"table: t":                                           "needs a type",
		"type: sql, container: c":                            "type sql has no key container",
		"type: sql, mode: upsert":                            "needs key",
		"type: sql, accumulate: n":                           "needs mode: upsert",
		"type: sql, columns: {a: integr}":                    `unknown type "integr"`,
		"type: sql, columns: {a: 'int(5)'}":                  "does not suit int",
		"type: sql, mode: upsert, key: b, columns: {a: int}": "b is not one of the declared",
		"type: cosmos, partitionKey: /user/id":               "top-level column",
		"type: blob":                                         "needs a container",
		"type: blob, container: lake, path: '../x'":          `no "." or ".."`,
		"type: blob, container: lake, path: '{a}/{b}'":       "one {column}",
		"type: blob, container: lake, path: '{date'":         "no partner",
		"type: blob, container: lake, path: '{datetime:Q}'":  "may hold only",
		"type: blob, container: lake, format: delta":         "the table's folder",
		"type: servicebus, queue: q, topic: t":               "either a queue or a topic",
		"type: http, connection: 'https://host/?code=x'":     "name of an app setting",
	} {
		if _, err := parseOutput(keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
