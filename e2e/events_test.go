package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sluice/shared/testkit/apptest"
)

func needs(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Skip(name + " is not set; .ci/run sets it")
	}
	return os.Getenv(name)
}

func (s *shell) wantLines(n int, args ...string) {
	s.t.Helper()
	s.eventually(func() error {
		if out := s.run(args...); strings.Count(out, "\n") != n {
			return fmt.Errorf("sluice %v gives %d lines, want %d:\n%.500s", args, strings.Count(out, "\n"), n, out)
		}
		return nil
	})
}

func TestSendAndTailOnTheEmbeddedHub(t *testing.T) {
	t.Parallel()
	s := shippedApp(t)
	s.run("send", "tweets", "functions/tweets/sample/twitter-eh.json", "--key", "k", "--property", "from=test")
	s.run("send", "calls", "--generate", "20", "--rate", "500")
	s.wantLines(20, "tail", "calls", "--from", "start", "--exit")
	s.wantLines(0, "tail", "calls", "--exit")
	s.wantLines(0, "tail", "calls", "--from", "2100-01-01T00:00:00Z", "--exit")
	first := s.run("tail", "tweets", "--from", "start", "-n", "1")
	for _, want := range []string{`"sequence":0`, `\"lang\":`, `"partitionKey":"k"`, `"properties":{"from":"test"}`} {
		if !strings.Contains(first, want) {
			t.Errorf("%s lacks %s", first, want)
		}
	}
}

func TestSendRefusesAWholeFileThatNeedsALocale(t *testing.T) {
	t.Parallel()
	s := shippedApp(t)
	file := filepath.Join(t.TempDir(), "orders.csv")
	rows := "id;units\n" + strings.Repeat("1;0,5\n", 30_000) + "2;40.000\n"
	if err := os.WriteFile(file, []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := s.command("send", "calls", file).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "set locale") {
		t.Errorf("got %s, %v", out, err)
	}
	s.wantLines(0, "tail", "calls", "--from", "start", "--exit")
}

func TestAPowerShellScriptWithItsOwnToken(t *testing.T) {
	pwsh := needs(t, "SLUICE_TEST_PWSH")
	t.Parallel()
	s, port := shippedApp(t), freePort(t)
	s.env = []string{"SluicePolicies=SharedAccessKeyName=send;SharedAccessKey=a+b/c=;Rights=Send|" +
		"SharedAccessKeyName=listen;SharedAccessKey=d;Rights=Listen"}
	s.start(port, "dev", "--port", port)
	script := ""
	for _, arguments := range []string{
		"calls send 'a+b/c=' 60",
		"calls send 'a+b/c=' -60",
		"calls listen d 60",
		"tweets send 'a+b/c=' 60",
		"calls send wrong 60",
	} {
		script += "./testdata/send.ps1 http://127.0.0.1:" + port + " calls " + arguments + ";"
	}
	out, err := exec.CommandContext(t.Context(), pwsh, "-NoProfile", "-Command", script).CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	for i, want := range []string{"201", "ExpiredToken", "no Send right", "InvalidAudience", "InvalidSignature"} {
		if err != nil || len(lines) != 5 || !strings.Contains(lines[i], want) ||
			(i > 0) != strings.HasPrefix(lines[i], "401") {
			t.Fatalf("want %s: %v\n%s", want, err, out)
		}
	}
	s.wantLines(1, "rows", "calls", "live")
}

// startEventHubs runs the AMQP test server, and returns its connection string.
func startEventHubs(s *shell, hubs ...string) string {
	s.t.Helper()
	modules, port := needs(s.t, "SLUICE_TEST_NODE_MODULES"), freePort(s.t)
	script, _ := filepath.Abs("testdata/eventhubs.js")
	cmd := exec.CommandContext(s.t.Context(), "node", append([]string{script, port}, hubs...)...)
	cmd.Env = []string{"NODE_PATH=" + modules}
	s.launch(port, cmd)
	return "Endpoint=sb://127.0.0.1:" + port + ";SharedAccessKeyName=k;SharedAccessKey=test;UseDevelopmentEmulator=true"
}

func TestCheckLiveNamesAMissingConsumerGroup(t *testing.T) {
	t.Parallel()
	s := shippedApp(t)
	s.env = []string{"EventHub=" + startEventHubs(s, "customers:orders,orders-rebuild", "calls")}
	out, _, code := s.try("check", "--live")
	for _, want := range []string{
		"ok   orders: input evenr-hub-1\n",
		"has no consumer group calls; a hub of the Basic tier",
		"FAIL tweets: input twitter-eh: hub tweets: no such hub",
	} {
		if code != 1 || !strings.Contains(out, want) {
			t.Errorf("exit %d, and no %q in:\n%s", code, want, out)
		}
	}
}

func TestTwoRunsShareAHubAndOneIsKilled(t *testing.T) {
	t.Parallel()
	s, name := newShell(t), "j"+strings.ToLower(rand.Text()[:8])
	var mu sync.Mutex
	var exported []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		exported = append(exported, body...)
	}))
	defer collector.Close()
	s.env = []string{
		"AzureWebJobsStorage=" + needs(t, "SLUICE_TEST_STORAGE"),
		"EventHub=" + startEventHubs(s, "h:"+name+","+name+"-rebuild"),
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL,
	}
	apptest.WriteFiles(t, filepath.Join(s.dir, "functions", name), map[string]string{
		"job.yaml": "inputs: {i: {hub: h}}\noutputs: {each: {type: sql}, totals: {type: sql}}",
		"query.asaql": "SELECT n INTO each FROM i " +
			"SELECT COUNT(*) AS n INTO totals FROM i GROUP BY TumblingWindow(second, 1)",
		"sample/i.json": `{"n":1} {"n":2} {"n":3}`,
	})
	var runs [2]*exec.Cmd
	for i := range runs {
		runs[i] = s.command("run", "--local", "--tick", "300ms")
		s.launch("", runs[i])
	}
	const events = 1200
	time.AfterFunc(2*time.Second, func() { _ = runs[0].Process.Kill() })
	s.run("send", "h", "--generate", fmt.Sprint(events), "--rate", "300")
	s.wantLines(events, "tail", "h", "--from", "start", "--exit")

	s.eventually(func() error {
		seen, counted := map[string]bool{}, 0
		each := s.run("rows", name, "each")
		for line := range strings.Lines(each) {
			seen[line] = true
		}
		for line := range strings.Lines(s.run("rows", name, "totals")) {
			var n int
			_, _ = fmt.Sscanf(line, `{"n":%d}`, &n)
			counted += n
		}
		if len(seen) != events || strings.Count(each, "\n") != events || counted != events {
			return fmt.Errorf("%d rows, %d of them distinct, and totals of %d",
				strings.Count(each, "\n"), len(seen), counted)
		}
		return nil
	})
	if err := errors.Join(runs[1].Process.Signal(syscall.SIGTERM), runs[1].Wait()); err != nil {
		t.Errorf("after SIGTERM: %v", err)
	}
	mu.Lock()
	defer mu.Unlock()
	for _, metric := range []string{
		"sluice.events",
		"sluice.rows",
		"sluice.lag",
		"sluice.watermark.delay",
		"sluice.sink.duration",
	} {
		if !strings.Contains(string(exported), metric) {
			t.Errorf("the collector did not get %s", metric)
		}
	}
}
