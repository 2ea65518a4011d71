package handlers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"sluice/handlers"
	"sluice/shared/app"
	"sluice/shared/app/generate"
	"sluice/shared/app/host"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/format"
	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/apptest"
	"sluice/shared/workbench/sender"
)

var enqueued = value.TimeOf(time.Date(2026, 3, 1, 10, 0, 1, 0, time.UTC))

// invoke posts a batch as the host does, and returns the status.
func invoke(r *apptest.Rig, job string, first int, bodies ...string) int {
	batch := &stream.Batch{Hub: "h", Partition: "1"}
	for i, body := range bodies {
		later := time.Duration(first+i) * time.Millisecond
		at := stream.Position{Sequence: int64(first + i), Enqueued: enqueued.Add(later)}
		event := stream.Event{Position: at, Body: []byte(body), Offset: fmt.Sprint(at.Sequence * 100)}
		batch.Events = append(batch.Events, event)
	}
	function, _ := generate.Trigger(r.Named(job).Job, 0)
	return r.Do(http.MethodPost, "/"+job, host.AppendEventRequest(nil, function, batch, 0)).Code
}

func customer(id int, age string) string {
	return fmt.Sprintf("{\n  \"Id\": \"c%d\",\n  \"YearsOld\": %s,\n  "+
		"\"Orders\": [{\"OrderId\": \"a\"}, {\"OrderId\": \"b\"}]\n}", id, age)
}

func gzipped(text string) string {
	packed, _ := sender.Compress([]byte(text), format.Gzip)
	return string(packed)
}

func TestARedeliveredBatchLandsOnce(t *testing.T) {
	r := apptest.Shipped(t)
	var customers []string
	for i := range 50 {
		customers = append(customers, customer(i, "30"))
	}
	for _, part := range [][2]int{{0, 50}, {0, 50}, {0, 20}, {20, 50}} {
		if code := invoke(r, "orders", part[0], customers[part[0]:part[1]]...); code != http.StatusOK {
			t.Fatalf("events %v: status %d", part, code)
		}
		if rows := r.Rows("orders", "EventHubs-DB"); len(rows) != 100 {
			t.Fatalf("after events %v there are %d rows", part, len(rows))
		}
	}
}

func TestEachBadEventIsOneDeadLetter(t *testing.T) {
	r := apptest.Shipped(t)
	tweet := gzipped(`{"id":1741000000000000001,"lang":"en","user":{"id":9007199254740993}}`)
	bad := []string{"hello world 1", tweet[:len(tweet)-9], "", gzipped(`{"id":2}`)}
	tooOld := `{"Id":"x","YearsOld":99999999999,"Orders":[{"OrderId":"a"}]}`
	for range 2 {
		a, b := invoke(r, "tweets", 0, append(bad[:4:4], tweet)...), invoke(r, "orders", 0, tooOld, customer(1, "30"))
		if a != 200 || b != 200 {
			t.Fatalf("status %d and %d", a, b)
		}
	}
	letters := r.Letters("tweets")
	if len(letters) != len(bad) {
		t.Fatalf("%d dead letters, want %d", len(letters), len(bad))
	}
	for i, l := range letters {
		if string(l.Body()) != bad[i] || l.Sequence != int64(i) || l.Partition != "1" || l.Reason == "" {
			t.Errorf("letter %d is %+v", i, l)
		}
	}
	rows := r.Rows("tweets", "cosmosdb-output")
	if len(rows) != 1 || !strings.Contains(rows[0], "'id':'1741000000000000001'") ||
		!strings.Contains(rows[0], "9007199254740993") {
		t.Errorf("the tweets are %v", rows)
	}
	letters = r.Letters("orders")
	if len(letters) != 1 || letters[0].Stage != deadletter.Output || !strings.Contains(letters[0].Reason, "YearsOld") ||
		len(r.Rows("orders", "EventHubs-DB")) != 2 {
		t.Errorf("the orders' letters are %+v", letters)
	}
}

func TestTickClosesAQuietWindowAndItsCapture(t *testing.T) {
	r := apptest.Shipped(t)
	invoke(r, "calls", 0, "{'CallId':1, 'DurationInSeconds':5}",
		`{"CallId":2,"Agent":"a","DurationInSeconds":5}`, `{"CallId":3,"Agent":"a","DurationInSeconds":8}`)
	invoke(r, "tweets", 0, "hello")
	r.WantRows("calls", "totals")
	r.Fire()
	r.WantRows("calls", "totals",
		"{'Agent':'a','Count':2,'AvgDuration':6.5,'WindowEnd':'2026-03-01T10:00:30.0000000Z'}",
		"{'Agent':null,'Count':1,'AvgDuration':5.0,'WindowEnd':'2026-03-01T10:00:30.0000000Z'}")
	container, err := r.Services.Container("AzureWebJobsStorage", "capture")
	r.Must(err)
	files, err := container.List(t.Context(), "")
	if err != nil || len(files) != 1 || !strings.HasSuffix(files[0], "/tweets/1/2026/03/01/10/00/00.avro") {
		t.Errorf("the capture files are %v, %v", files, err)
	}
}

func TestTheHostsPayloads(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	r := apptest.New(t, map[string]string{
		"j/query.asaql": "SELECT id, temp INTO o FROM i",
		"j/job.yaml":    "inputs: {i: {hub: telemetry}}\noutputs: {o: {type: sql, table: t}}",
	})
	for _, name := range []string{"eventhub-binary-v5", "eventhub-binary", "eventhub-binary-retry"} {
		reply := r.Do(http.MethodPost, "/j", read(name+".request.json"))
		isJSON := reply.Header().Get("Content-Type") == "application/json"
		if reply.Code != http.StatusOK || !isJSON || !bytes.HasPrefix(reply.Body.Bytes(), []byte("{")) {
			t.Errorf("%s: %d %s", name, reply.Code, reply.Body)
		}
	}
	if rows, letters := r.Rows("j", "o"), r.Letters("j"); len(rows) != 4 || len(letters) != 2 {
		t.Errorf("rows %v and %d letters", rows, len(letters))
	}
	for _, name := range []string{"eventhub-string", "eventhub-unset"} {
		reply := r.Do(http.MethodPost, "/j", read(name+".request.json"))
		if reply.Code != 500 || !strings.Contains(reply.Body.String(), "binary") {
			t.Errorf("%s: %d %s", name, reply.Code, reply.Body)
		}
	}
	if reply := r.Do(http.MethodPost, "/tick", read("timer.request.json")); reply.Code != http.StatusOK {
		t.Errorf("tick: %d %s", reply.Code, reply.Body)
	}
}

func TestTheSendAPI(t *testing.T) {
	r := apptest.Shipped(t)
	const batch = "application/vnd.microsoft.servicebus.json"
	for _, c := range []struct {
		path, contentType, body string
		want                    int
	}{
		{"/calls/messages?timeout=60&api-version=2014-01", "application/atom+xml;type=entry;charset=utf-8",
			"{'CallId':1}", 201},
		{"/api/ingest?hub=calls", "text/plain", `{"CallId":2}`, 201},
		{"/api/ingest/calls", "", `{"CallId":3}`, 201},
		{"/api/ingest/calls/partitions/3/messages", batch,
			`[{"Body":"{\"CallId\":4}"},{"Body":"{\"CallId\":5}","BrokerProperties":{"PartitionKey":"k"}}]`, 201},
		{"/calls/messages", batch, `[{"Body":"{\"CallId\":6}"},{"Text":"x"}]`, 400},
		{"/api/ingest", "", "{}", 400},
		{"/nowhere/messages", "", "{}", 404},
		{"/calls/partitions/4/messages", "", "{}", 404},
		{"/calls/messages", "", strings.Repeat(" ", 1<<20+1), 413},
	} {
		if reply := r.Do(http.MethodPost, c.path, []byte(c.body), "Content-Type", c.contentType); reply.Code != c.want {
			t.Errorf("%s: %d %s, want %d", c.path, reply.Code, reply.Body, c.want)
		}
	}
	r.Deliver()
	if rows := r.Rows("calls", "live"); len(rows) != 5 {
		t.Errorf("got %v", rows)
	}
}

func TestStatusAnswers503ForAStalledTrigger(t *testing.T) {
	r := apptest.Shipped(t)
	r.Send("calls", "{}", "{}")
	r.Skip(20 * time.Hour)
	var status app.Status
	reply := r.Do(http.MethodGet, "/api/status", nil)
	r.Must(json.Unmarshal(reply.Body.Bytes(), &status))
	calls := status.Jobs[0]
	if problems := strings.Join(calls.Problems, "\n"); reply.Code != 503 || calls.Partitions[0].Lag != 2 ||
		!strings.Contains(problems, "calls/0: the trigger has stalled") ||
		!strings.Contains(problems, "the hub keeps events for 24h") {
		t.Errorf("%d %s", reply.Code, reply.Body)
	}
	r.Deliver()
	if reply := r.Do(http.MethodGet, "/api/status", nil); reply.Code != http.StatusOK {
		t.Errorf("%d %s", reply.Code, reply.Body)
	}
}

func TestAnotherSiteIsRefused(t *testing.T) {
	handler := handlers.OnlyThisMachine(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{"localhost:7071", "", 200}, {"127.0.0.1:7071", "http://127.0.0.1:7071", 200},
		{"example.com:7071", "", 403}, {"localhost:7071", "http://example.com", 403}, {"localhost:7071", "null", 403},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+c.host+"/", nil)
		reply := httptest.NewRecorder()
		request.Header.Set("Origin", c.origin)
		handler.ServeHTTP(reply, request)
		if reply.Code != c.want {
			t.Errorf("%+v: %d", c, reply.Code)
		}
	}
}

func TestHeadersBecomePropertiesButKeysDoNot(t *testing.T) {
	r := apptest.Shipped(t)
	r.Do(http.MethodPost, "/api/ingest/calls/partitions/0/messages", []byte("{}"),
		"Site", `"north"`, "Floor", "3", "Note", "plain text",
		"X-Functions-Key", "k", "Authorization", "k", "X-Original-Url", "/?code=k")
	source, _, err := r.Hub("calls")
	r.Must(err)
	events, err := source.Read(t.Context(), "0", stream.Start{}, 1)
	if want := `{"Floor":3,"Note":"plain text","Site":"north"}`; err != nil || string(events[0].Properties) != want {
		t.Errorf("got %+v, %v", events, err)
	}
}

func TestSASTokens(t *testing.T) {
	r := apptest.Shipped(t)
	r.Settings[app.PoliciesSetting] = "SharedAccessKeyName=all;SharedAccessKey=a|" +
		"SharedAccessKeyName=one;SharedAccessKey=b;EntityPath=tweets"
	r.Redeploy(nil)
	later := time.Now().Add(time.Hour)
	for token, want := range map[string]int{
		hub.SASToken("https://ns.servicebus.windows.net/", "all", "a", later):      201,
		hub.SASToken("sb://ns/Calls", "all", "a", later):                           201,
		hub.SASToken("https://ns/calls/messages?timeout=60", "all", "a", later):    201,
		hub.SASToken("https://ns/call", "all", "a", later):                         401,
		hub.SASToken("https://ns/calls", "one", "b", later):                        401,
		hub.SASToken("https://ns/calls", "all", "b", later):                        401,
		hub.SASToken("https://ns/calls", "all", "a", time.Now().Add(-time.Minute)): 401,
		"Bearer x": 401, "": 401,
	} {
		if reply := r.Do(http.MethodPost, "/calls/messages", []byte("{}"), "Authorization", token); reply.Code != want {
			t.Errorf("%s: %d %s", token, reply.Code, reply.Body)
		}
	}
}
