package host_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"sluice/shared/app/host"
	"sluice/shared/connect"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/connect/eventhub/localhub"
	"sluice/shared/runtime/stream"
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

// backlog is a hub with one unread event in each of many partitions. It counts the reads.
type backlog struct {
	host.Source
	reads atomic.Int64
}

func (*backlog) Partitions(context.Context) ([]string, error) {
	return strings.Fields("0 1 2 3 4 5 6 7 8 9"), nil
}

func (*backlog) Checkpoint(context.Context, string, string) (stream.Position, error) {
	return stream.Position{Sequence: -1}, nil
}

func (*backlog) SetCheckpoint(context.Context, string, string, stream.Position) error { return nil }

func (b *backlog) Read(_ context.Context, _ string, start stream.Start, _ int) ([]stream.Event, error) {
	if start.Sequence > 0 {
		return nil, nil
	}
	b.reads.Add(1)
	return make([]stream.Event, 1), nil
}

func TestFewBatchesAreReadAtOnceAndAFailingOneHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := new(backlog)
		answer := make(chan struct{})
		fail := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			<-answer
			w.WriteHeader(http.StatusInternalServerError)
		})
		f := host.Function{
			Name: "f", Bindings: []connect.Binding{{Name: "events"}},
			Retry: &host.Retry{MaxRetryCount: host.ForEver, MinimumInterval: "00:01:00", MaximumInterval: "00:01:00"},
		}
		h := host.Host{Handler: fail, Listeners: []host.Listener{{Function: f, Source: source}}}
		go func() { _ = h.Drain(t.Context()) }() // it ends with the test

		synctest.Wait()
		if reads := source.reads.Load(); reads != 4 {
			t.Errorf("%d batches are in memory, want 4", reads)
		}
		close(answer)
		synctest.Wait()
		if reads := source.reads.Load(); reads != 10 {
			t.Errorf("%d of 10 partitions were tried", reads)
		}
	})
}
