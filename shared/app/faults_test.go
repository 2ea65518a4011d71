package app_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/shared/app"
	"sluice/shared/runtime/flow"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/apptest"
)

const counting = "SELECT COUNT(*) AS n INTO o FROM i GROUP BY TumblingWindow(minute, 1)"

var noon = time.Date(2026, 1, 1, 12, 0, 1, 0, time.UTC)

func TestADamagedObjectIsNamedAndLosesNothing(t *testing.T) {
	r := apptest.New(t, files(counting, config))
	r.Must(process(r, 0, noon, "{}", "{}"))
	const name = "jobs/j/lanes/h/0/0000000000000001"
	replace := func(data []byte) {
		s := r.Named("j").Store
		r.Must(errors.Join(s.Delete(t.Context(), name), s.Create(t.Context(), name, data)))
		r.Redeploy(nil)
	}
	whole, err := r.Named("j").Store.Get(t.Context(), name)
	r.Must(err)
	replace(whole[:len(whole)/2])
	err = process(r, 2, noon, "{}")
	if err == nil || !strings.Contains(err.Error(), name+": it is damaged") || r.Status(t.Context()).Healthy {
		t.Errorf("got %v", err)
	}
	replace(whole)
	r.Must(process(r, 2, noon, "{}"))
	r.Fire()
	r.WantRows("j", "o", "{'n':3}")
}

// slow lets one write through for each deadline.
type slow struct {
	sink.Sink
	expire context.CancelFunc
	writes int
}

func (s *slow) Write(ctx context.Context, batch *sink.Batch) error {
	defer s.expire()
	s.writes++
	return s.Sink.Write(ctx, batch)
}

func TestABatchTooLargeForItsDeadlineStillEnds(t *testing.T) {
	r := apptest.New(t, files("SELECT v INTO o FROM i", config))
	hurried := r.Named("j").Variant()
	out := &slow{Sink: hurried.Outputs[0].Sink}
	hurried.Outputs = []flow.Output{{Name: "o", Type: "sql", Sink: out}}
	hurried.Tuning.PieceBytes = 1000
	p := pipeline.New(hurried)
	batch := &stream.Batch{Partition: "0"}
	for i := range 80 {
		batch.Events = append(batch.Events, eventAt(int64(i), noon, fmt.Sprintf(`{"v":%d}`, i)))
	}
	for err := errors.ErrUnsupported; err != nil && out.writes < 50; {
		ctx, cancel := context.WithCancel(t.Context())
		out.expire = cancel
		err = p.Process(ctx, 0, batch)
		cancel()
	}
	if rows := r.Rows("j", "o"); len(rows) != 80 || out.writes != 10 {
		t.Errorf("%d rows in %d writes", len(rows), out.writes)
	}
}

func TestNoSecretReachesAnErrorOrTheStatus(t *testing.T) {
	var calls atomic.Int64
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer refusing.Close()
	const secret = "aHVudGVyMg"
	r := apptest.New(t, files("SELECT v INTO a FROM i SELECT v INTO b FROM i SELECT v INTO c FROM i",
		oneInput+"outputs: {a: {type: http}, b: {type: powerbi}, c: {type: blob, connection: Lake, container: lake}}"))
	r.Settings["Http"] = refusing.URL + "/?code=" + secret
	r.Settings["PowerBI"] = refusing.URL + "/rows?key=" + secret
	r.Settings["Lake"] = "BlobEndpoint=" + refusing.URL + "/a;SharedAccessSignature=sig=" + secret +
		";AccountName=a;AccountKey=" + secret + "=="
	r.Redeploy(nil)
	r.Must(process(r, 0, noon, `{"v":1}`))
	r.Skip(time.Minute)
	said := fmt.Append(nil, r.Tick(t.Context()), r.Named("j").CheckLive(t.Context()))
	status, _ := json.Marshal(r.Status(t.Context()))
	said = append(said, status...)
	if bytes.Contains(said, []byte(secret)) || calls.Load() < 3 || bytes.Count(status, []byte("403")) < 3 {
		t.Errorf("after %d calls: %s", calls.Load(), said)
	}
}

func TestAGuestLeavesDeliveryToTheDeployment(t *testing.T) {
	r := apptest.New(t, files("SELECT 10 / v AS q INTO o FROM i", config))
	r.Must(process(r, 0, noon, `{"v":0}`))
	tool := func() *pipeline.Pipeline {
		guest := r.Named("j").Variant()
		guest.Guest = true
		guest.Instance = "laptop"
		return pipeline.New(guest)
	}
	r.Redeploy(files("SELECT v AS q INTO o FROM i", config))
	if _, err := tool().Replay(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "deploy them first") {
		t.Errorf("got %v", err)
	}
	r.Fire()
	result, err := tool().Replay(t.Context(), nil)
	err = errors.Join(err, tool().Tick(t.Context()))
	if err != nil || result.Replayed != 1 {
		t.Fatalf("got %+v, %v", result, err)
	}
	r.WantRows("j", "o")
	r.Fire()
	r.WantRows("j", "o", "{'q':0}")
}

func TestPacing(t *testing.T) {
	const pace = 10 * time.Second
	var p app.Pacer
	for _, batch := range []struct {
		pause  time.Duration
		events int
		held   time.Duration
	}{
		{time.Hour, 1, 0},
		{time.Second, 5, pace},
		{0, 50, pace},
		{time.Minute, 1, 0},
		{time.Second, 2500, 0},
		{time.Second, 1000, 2375 * time.Millisecond},
	} {
		began := p.Replied.Add(batch.pause)
		p.Hold(pace, began, began, batch.events)
		if p.Replied.Sub(began) != batch.held {
			t.Errorf("%+v is held for %s", batch, p.Replied.Sub(began))
		}
	}
}

func TestAnEventThatIsRedeliveredAfterAFixLandsOnce(t *testing.T) {
	for _, replayFirst := range []bool{false, true} {
		r := apptest.New(t, files("SELECT 10 / v AS q INTO o FROM i", config))
		deliver := func() { r.Must(process(r, 0, noon, `{"v":5}`, `{"v":0}`)) }
		deliver()
		r.Redeploy(files("SELECT 10 / NULLIF(v, 0) AS q INTO o FROM i", config))
		if !replayFirst {
			deliver()
		}
		replayLetters(t, r, 1, 0)
		deliver()
		r.WantRows("j", "o", "{'q':2}", "{'q':null}")
	}
}

func TestARowThatAQueuedOutputRefusesKeepsItsEvent(t *testing.T) {
	const lake = "{type: blob, container: lake, format: parquet, columns: {v: nvarchar(9)}}"
	const yaml = oneInput + "outputs: {o: {type: powerbi}, p: " + lake + "}"
	r := apptest.New(t, files("SELECT v INTO o FROM i SELECT v INTO p FROM i", yaml))
	body := `{"v":"` + strings.Repeat("x", 4001) + `"}`
	r.Send("h", body)
	r.Deliver()
	r.Skip(time.Hour)
	r.Fire()
	letters := r.Letters("j")
	if len(letters) != 2 || string(letters[0].Body()) != body || string(letters[1].Body()) != body {
		t.Fatalf("got %+v", letters)
	}
	r.Redeploy(files("SELECT LEFT(v, 1) AS v INTO o FROM i SELECT LEFT(v, 2) AS v INTO p FROM i", yaml))
	replayLetters(t, r, 2, 0)
	r.Skip(time.Hour)
	r.Fire()
	r.WantRows("j", "p", "{'v':'xx'}")
}
