package host_test

import (
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sluice/shared/app/host"
	"sluice/shared/connect"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/eventhub/localhub"
)

func TestRetriesAndCheckpoints(t *testing.T) {
	const millisecond = "00:00:00.001"
	for retries, want := range map[int]string{host.ForEver: "0 1 2 3", 1: "0 1"} {
		source := localhub.New(filepath.Join(t.TempDir(), "hub.db"), localhub.Options{Partitions: 1})
		defer source.Close()
		if err := source.Send(t.Context(), hub.Route{}, []hub.Message{{Body: []byte("a")}}); err != nil {
			t.Fatal(err)
		}
		var attempts []string
		// The second and third replies are 2xx, but not what the host can read.
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			attempts = append(attempts, regexp.MustCompile(`"RetryCount":(\d+)`).FindStringSubmatch(string(body))[1])
			switch len(attempts) {
			case 1:
				w.WriteHeader(http.StatusInternalServerError)
			case 2:
				w.WriteHeader(http.StatusNoContent)
			case 4:
				w.Header().Set("Content-Type", "application/json")
				fallthrough
			default:
				_, _ = io.WriteString(w, "{}")
			}
		})
		f := host.Function{
			Name: "f", Bindings: []connect.Binding{{Name: "events", ConsumerGroup: "g"}},
			Retry: &host.Retry{MaxRetryCount: retries, MinimumInterval: millisecond, MaximumInterval: millisecond},
		}
		listeners := []host.Listener{{Function: f, Source: source}}
		h := host.Host{Handler: handler, Listeners: listeners, Log: slog.New(slog.DiscardHandler)}
		for range 2 { // the second finds the checkpoint, even after the retries ran out
			if err := h.Drain(t.Context()); err != nil || strings.Join(attempts, " ") != want {
				t.Errorf("with %d retries the attempts are %v, %v", retries, attempts, err)
			}
		}
	}
}
