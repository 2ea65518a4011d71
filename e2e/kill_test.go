package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httputil"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/app"
	"sluice/shared/app/generate"
	"sluice/shared/app/host"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/apptest"
)

var kills = flag.Int("kills", 8, "how many processes each kill test kills")

// A load is a job with two direct outputs and a windowed one, and a sender. If it splits, the
// job also holds 20 KB for each recent event, in processes that have room for a sixth of that.
type load struct {
	*shell
	job    string
	app    *app.App
	hub    hub.Hub
	stop   func()
	splits bool
}

// wholeAndSplit runs a test with a merge of each kind.
func wholeAndSplit(t *testing.T, test func(t *testing.T, l *load)) {
	t.Parallel()
	for name, splits := range map[string]bool{"whole": false, "split": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, startLoad(t, splits))
		})
	}
}

func startLoad(t *testing.T, splits bool) *load {
	t.Helper()
	// The name is new each time, since a real store outlives the test.
	l := &load{shell: newShell(t), job: "j" + strings.ToLower(rand.Text()[:8]), splits: splits}
	padding := 1
	if splits {
		padding = 20_000
		l.env = []string{"GOMEMLIMIT=32MiB"}
	}
	apptest.WriteFiles(t, filepath.Join(l.dir, "functions", l.job), map[string]string{
		"job.yaml": "inputs: {i: {hub: h}}\noutputs:\n" +
			"  each: {type: sql, table: a}\n  totals: {type: sql, table: b}\n" +
			"  docs: {type: cosmos, container: c, partitionKey: k}\n  firsts: {type: sql, table: d}",
		"query.asaql": `SELECT id INTO each FROM i
			SELECT k, COUNT(*) AS n, SUM(CAST(id AS bigint)) AS s, System.Timestamp() AS t
			INTO totals FROM i GROUP BY k, TumblingWindow(second, 1)
			SELECT k, id AS n INTO docs FROM i WHERE id % 10 = 0
			SELECT id INTO firsts FROM i WHERE LAG(REPLICATE(SUBSTRING(k, 1, 1), ` + fmt.Sprint(padding) + `))
				OVER (PARTITION BY id LIMIT DURATION(second, 8)) IS NULL`,
	})
	var err error
	l.app, err = app.Open(app.Options{Dir: l.dir, ServicesOptions: app.ServicesOptions{
		Settings: func(string) string { return "" }, Local: true, DataDir: filepath.Join(l.dir, ".sluice"),
	}})
	if err == nil {
		t.Cleanup(func() { _ = l.app.Close() })
		l.hub, _, err = l.app.Hub("h")
	}
	if err != nil {
		t.Fatal(err)
	}
	l.stop = background(t, func(ctx context.Context) {
		for id := 0; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			messages := make([]hub.Message, 5)
			for i := range messages {
				id++
				messages[i].Body = fmt.Appendf(nil, `{"id":%d,"k":"k%d"}`, id, id%7)
			}
			if err := l.hub.Send(context.WithoutCancel(ctx), hub.Route{}, messages); err != nil {
				t.Error(err)
			}
		}
	})
	return l
}

func background(t *testing.T, work func(ctx context.Context)) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() { work(ctx) })
	stop = func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// verify stops the sender, and waits until the outputs hold what the hub's events add up to.
func (l *load) verify() {
	l.stop()
	type total struct{ n, s int }
	totals, want := map[string]total{}, map[string]map[string]int{"each": {}, "totals": {}, "docs": {}}
	partitions, _ := l.hub.Partitions(l.t.Context())
	for _, partition := range partitions {
		for start := (stream.Start{}); ; {
			events, err := l.hub.Read(l.t.Context(), partition, start, 1000)
			if err != nil {
				l.t.Fatal(err)
			}
			if len(events) == 0 {
				break
			}
			for _, e := range events {
				var event struct {
					ID int
					K  string
				}
				_ = json.Unmarshal(e.Body, &event)
				key := event.K + " " + e.Enqueued.Std().Add(time.Second-1).Truncate(time.Second).Format(time.RFC3339)
				totals[key] = total{totals[key].n + 1, totals[key].s + event.ID}
				want["each"][fmt.Sprint(event.ID)]++
				if event.ID%10 == 0 {
					want["docs"][fmt.Sprint(event.ID)]++
				}
				start.Sequence = e.Sequence + 1
			}
		}
	}
	for key, total := range totals {
		want["totals"][fmt.Sprint(key, total.n, total.s)]++
	}
	want["firsts"] = want["each"]
	l.eventually(func() error {
		var errs []error
		for output := range want {
			errs = append(errs, l.compare(output, want))
		}
		return errors.Join(errs...)
	})
	l.t.Logf("%d kills: %d events and %d totals, each once", *kills, len(want["each"]), len(totals))
}

func (l *load) compare(output string, want map[string]map[string]int) error {
	got := map[string]int{}
	for line := range strings.Lines(l.run("rows", l.job, output)) {
		var row struct {
			ID   json.RawMessage
			K    string
			N, S int
			T    time.Time
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			return err
		}
		got[map[string]string{
			"each": string(row.ID), "firsts": string(row.ID), "docs": fmt.Sprint(row.N),
			"totals": fmt.Sprint(row.K+" "+row.T.Format(time.RFC3339), row.N, row.S),
		}[output]]++
	}
	if difference := cmp.Diff(want[output], got); difference != "" {
		return fmt.Errorf("%s (-want +got):\n%.2000s", output, difference)
	}
	return nil
}

func pause(r *mathrand.Rand) { time.Sleep(time.Duration(r.IntN(700)) * time.Millisecond) }

// awaitSplit lets the kills begin only once there are rounds for them to cut short.
func (l *load) awaitSplit() {
	if !l.splits {
		return
	}
	l.eventually(func() error {
		status, _, _ := l.try("status")
		if strings.Count(status, " LAG ") < 4 {
			return fmt.Errorf("the merge has not split:\n%s", status)
		}
		return nil
	})
}

func TestDevSurvivesKills(t *testing.T) { wholeAndSplit(t, killDev) }

func killDev(t *testing.T, l *load) {
	r, port := mathrand.New(mathrand.NewPCG(1, 0)), freePort(t)
	for i := range *kills {
		kill := l.start(port, "dev", "--port", port)
		if i == 0 {
			l.awaitSplit()
		}
		pause(r)
		kill()
	}
	l.start(port, "dev", "--port", port)
	_, stderr, code := l.try("dev", "--port", freePort(t))
	if code != 1 || !strings.Contains(stderr, "is using this data folder") {
		t.Errorf("a second dev: exit %d, %s", code, stderr)
	}
	l.verify()
}

// One process delivers the embedded hub itself. This test plays a second host,
// which posts the same events to either, so every partition has two owners.
func TestTwoHandlersOnOneBlobStoreSurviveKills(t *testing.T) {
	needs(t, "SLUICE_TEST_STORAGE")
	wholeAndSplit(t, killTwoHandlers)
}

func killTwoHandlers(t *testing.T, l *load) {
	r := mathrand.New(mathrand.NewPCG(2, 0))
	l.env = append(l.env, "AzureWebJobsStorage="+needs(t, "SLUICE_TEST_STORAGE"))
	ports := []string{freePort(t), freePort(t)}
	kill := []func(){l.start(ports[0], "serve", "--local"), l.start(ports[1], "serve", "--local")}

	listeners, err := l.app.Listeners()
	if err != nil {
		t.Fatal(err)
	}
	listeners[0].Bindings[0].ConsumerGroup = "second"
	listeners[0].Retry.MinimumInterval, listeners[0].Retry.MaximumInterval = "00:00:00.05", "00:00:00.2"
	second := &host.Host{Listeners: listeners, Log: l.app.Log, Handler: &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.Out.URL.Host = "127.0.0.1:" + ports[mathrand.IntN(2)] },
		ErrorLog: log.New(io.Discard, "", 0),
	}}
	background(t, func(ctx context.Context) { _ = second.Run(ctx) })
	background(t, func(ctx context.Context) { second.RunTimer(ctx, generate.Tick, 500*time.Millisecond) })
	l.awaitSplit()
	for range *kills {
		pause(r)
		victim := r.IntN(2)
		kill[victim]()
		kill[victim] = l.start(ports[victim], "serve", "--local")
	}
	l.verify()
}

// A limit on the size of files stands in for a full disk.
func TestAFullDiskLosesNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs ulimit")
	}
	t.Parallel()
	s, port := shippedApp(t), freePort(t)
	cramped := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 2000; exec "$0" dev --port `+port, binary)
	cramped.Dir, cramped.Env = s.dir, []string{}
	kill, taken := s.launch(port, cramped), 0
	for code := http.StatusCreated; code == http.StatusCreated; taken++ {
		body := fmt.Appendf(nil, `{"Id":"%d","AboutMe":"%050000d","Orders":[{},{}]}`, taken, 0)
		code, _ = s.request(http.MethodPost, port, "/customers/messages", body)
		if code != http.StatusCreated && code != http.StatusServiceUnavailable || taken > 500 {
			t.Fatalf("event %d: status %d", taken, code)
		}
	}
	if err := s.logged("customers.db"); err != nil {
		t.Error("the log does not name the file")
	}
	kill()
	s.start(port, "dev", "--port", port)
	s.wantLines(2*(taken-1), "rows", "orders", "EventHubs-DB")
}
