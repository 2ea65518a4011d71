package fake

import (
	"bytes"
	"encoding/json"
	"net/http"
)

// Webhook is an HTTP endpoint that takes JSON arrays, and skips a request
// whose idempotency key it has seen.
type Webhook struct {
	Server
	// These are set before the first request.
	MaxBytes int    // a larger body gets a 413
	Poison   string // a body with this text gets a 422

	rows []object
	seen map[string]bool
}

// NewWebhook starts an endpoint with the limit that ASA assumes of a function.
func NewWebhook() *Webhook {
	w := &Webhook{MaxBytes: 256 << 10, Poison: "poison", seen: map[string]bool{}}
	w.start(func(*http.Request) bool { return true }, w.serve)
	return w
}

// Rows returns those that were taken.
func (w *Webhook) Rows() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return linesOf(w.rows)
}

func (w *Webhook) serve(r *http.Request, body []byte) reply {
	var rows []object
	key := r.Header.Get("Idempotency-Key")
	switch {
	case len(body) > w.MaxBytes:
		return failure(http.StatusRequestEntityTooLarge, "the body is too large")
	case key == "" || json.Unmarshal(body, &rows) != nil:
		return failure(http.StatusUnsupportedMediaType, "expected a JSON array and an idempotency key")
	case bytes.Contains(body, []byte(w.Poison)):
		return failure(http.StatusUnprocessableEntity, "a row is not welcome")
	case !w.seen[key]:
		w.seen[key] = true
		w.rows = append(w.rows, rows...)
	}
	return reply{http.StatusOK, nil}
}
