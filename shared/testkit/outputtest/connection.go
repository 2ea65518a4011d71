package outputtest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"sluice/shared/testkit/sinktest"
)

const secret = "aHVzaGh1c2hodXNo"

// RunConnection tests how an output treats a connection that is missing or wrong.
// setting is a connection string or URL with {host}, {port} and {secret} in the places of those.
func RunConnection(t *testing.T, keys, setting string) {
	t.Run("a deployed app never falls back to the disk", func(t *testing.T) {
		o := New(t, keys+", connection: Unset", Settings{})
		_, err := o.Services().Sink(o.Output)
		if err == nil || !strings.Contains(err.Error(), "setting Unset is not set") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("no error holds the secret", func(t *testing.T) {
		quoteBack := func(w http.ResponseWriter, r *http.Request) {
			refusal := fmt.Sprint("no entry to ", r.URL, " for ", r.Header.Get("X-Functions-Key"))
			http.Error(w, refusal, http.StatusForbidden)
		}
		hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
		settings := map[string]string{
			"refused": pointAt(t, setting, quoteBack),
			"down":    pointAt(t, setting, hangUp),
			"garbled": secret + " %zz",
		}
		for name, setting := range settings {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				o := New(t, keys+", connection: C", Settings{"C": setting, "C__key": secret})
				if err := o.openAndWrite(t.Context()); err == nil || strings.Contains(err.Error(), secret) {
					t.Errorf("got %v", err)
				}
			})
		}
	})
}

// pointAt starts a server, and returns the setting that leads to it.
func pointAt(t *testing.T, setting string, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	host, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	return strings.NewReplacer("{host}", host, "{port}", port, "{secret}", secret).Replace(setting)
}

func (o *Output) openAndWrite(ctx context.Context) error {
	out, err := o.Services().Sink(o.Output)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return out.Write(ctx, &sinktest.NewBatch(0, `{"g":"en"}`).Batch)
}
