package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/apptest"
)

var soak = flag.Duration("soak", 2*time.Second, "how long the soak test sends")

func residentMB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	kb := 0
	if match := regexp.MustCompile(`RssAnon:\s+(\d+)`).FindSubmatch(status); match != nil {
		kb, _ = strconv.Atoi(string(match[1]))
	}
	return kb >> 10
}

// Each event is a row or a dead letter, in an output of each route.
func TestSoak(t *testing.T) {
	t.Parallel()
	s, port := newShell(t), freePort(t)
	apptest.WriteFiles(t, s.dir, map[string]string{
		"functions/j/job.yaml": "inputs: {i: {hub: h, capture: {window: 1m}}}\noutputs:\n" +
			"  each: {type: sql, columns: {id: bigint, note: nvarchar(8)}}\n" +
			"  lake: {type: blob, container: lake, window: 2s}\n  totals: {type: sql}",
		"functions/j/query.asaql": `SELECT id, note INTO each FROM i
			SELECT 100 / v AS q INTO lake FROM i
			SELECT k, COUNT(*) AS n INTO totals FROM i GROUP BY k, TumblingWindow(second, 2)`,
	})
	dev := s.command("dev", "--port", port)
	s.launch(port, dev)

	sent, unreadable, tooLong, zero := 0, 0, 0, 0
	var memory []int
	for began, ticker := time.Now(), time.NewTicker(100*time.Millisecond); time.Since(began) < *soak; <-ticker.C {
		batch := make([]struct{ Body string }, 200)
		for i := range batch {
			note, v := "fine", 1
			sent++
			switch sent % 1000 {
			case 0:
				batch[i].Body, unreadable = "hello world", unreadable+1
				continue
			case 1:
				note, tooLong = "far too long", tooLong+1
			case 2:
				v, zero = 0, zero+1
			}
			key := sent / 50 // keys never stop changing
			batch[i].Body = fmt.Sprintf(`{"id":%d,"k":"key %d","note":%q,"v":%d}`, sent, key, note, v)
		}
		body, _ := json.Marshal(batch)
		const batchType = "application/vnd.microsoft.servicebus.json"
		code, reply := s.request(http.MethodPost, port, "/h/messages", body, "Content-Type", batchType)
		if code != http.StatusCreated {
			t.Fatalf("%d %s", code, reply)
		}
		if time.Since(began) >= time.Duration(len(memory)+1)**soak/30 {
			s.request(http.MethodGet, port, "/_/dashboard?job=j", nil)
			memory = append(memory, residentMB(dev.Process.Pid))
		}
	}

	s.eventually(func() error {
		counted := 0
		for line := range strings.Lines(s.run("rows", "j", "totals")) {
			var row struct{ N int }
			_ = json.Unmarshal([]byte(line), &row)
			counted += row.N
		}
		if counted != sent-unreadable {
			return fmt.Errorf("the totals count %d of %d", counted, sent-unreadable)
		}
		return nil
	})
	s.wantLines(sent-unreadable-tooLong, "rows", "j", "each")
	s.wantLines(sent-unreadable-zero, "rows", "j", "lake")
	s.wantLines(unreadable+tooLong+zero, "deadletters", "list", "j", "--json")
	t.Logf("%d events, %d dead letters; resident MB over the run: %v", sent, unreadable+tooLong+zero, memory)
	third := len(memory) / 3
	if *soak >= 10*time.Minute && slices.Max(memory[2*third:]) > slices.Max(memory[:third])*5/4+10 {
		t.Error("memory grew")
	}
}
