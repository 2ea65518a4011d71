package handlers_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"sluice/shared/app/generate"
	"sluice/shared/app/host"
	"sluice/shared/runtime/budget"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/apptest"
)

// tight returns an app whose requests have 2 MB between them.
func tight(t *testing.T) *apptest.Rig {
	r := apptest.New(t, map[string]string{
		"j/query.asaql": "SELECT id INTO o FROM i",
		"j/job.yaml":    "inputs: {i: {hub: h}}\noutputs: {o: {type: sql, table: T}}\n",
	})
	r.Budget = budget.New(10 << 20)
	return r
}

func paddedRequest(r *apptest.Rig, events, padding int) []byte {
	batch := &stream.Batch{Hub: "h", Partition: "1"}
	for i := range events {
		body := fmt.Appendf(nil, `{"id":%d,"pad":%q}`, i, strings.Repeat("x", padding))
		at := stream.Position{Sequence: int64(i), Enqueued: enqueued}
		batch.Events = append(batch.Events, stream.Event{Position: at, Body: body})
	}
	function, _ := generate.Trigger(r.Named("j").Job, 0)
	return host.AppendEventRequest(nil, function, batch, 0)
}

func post(ctx context.Context, r *apptest.Rig, body io.Reader) int {
	reply := httptest.NewRecorder()
	r.Handler.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, http.MethodPost, "/j", body))
	return reply.Code
}

func TestARequestOfAnySizeLandsOnceAndFreesItsRoom(t *testing.T) {
	for _, padding := range []int{0, 10_000, 1_000_000} {
		r := tight(t)
		request := paddedRequest(r, 5, padding)
		ofNoKnownLength := io.MultiReader(bytes.NewReader(request))
		for _, body := range []io.Reader{ofNoKnownLength, bytes.NewReader(request)} {
			code := post(t.Context(), r, body)
			if rows := r.Rows("j", "o"); code != http.StatusOK || len(rows) != 5 {
				t.Errorf("padding %d: status %d, and %d rows", padding, code, len(rows))
			}
		}
		if code := post(t.Context(), r, bytes.NewReader(request[:len(request)/2])); code == http.StatusOK {
			t.Errorf("padding %d: half a request was taken", padding)
		}
		if taken := r.Budget.Requests.Taken(); taken != 0 {
			t.Errorf("padding %d: %d bytes are still taken", padding, taken)
		}
	}
}

func TestALargeRequestIsNeverInMemory(t *testing.T) {
	r := tight(t)
	request := paddedRequest(r, 300, 100_000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	code := post(t.Context(), r, bytes.NewReader(request))
	runtime.ReadMemStats(&after)
	if allocated := int(after.TotalAlloc - before.TotalAlloc); code != http.StatusOK || allocated > len(request)/4 {
		t.Errorf("status %d, and %d bytes allocated for a request of %d", code, allocated, len(request))
	}
}

func TestWithNoRoomALargeBodyIsNotReadAndASmallOneIs(t *testing.T) {
	r := tight(t)
	_, err := r.Budget.Requests.Take(t.Context(), r.Budget.Limit)
	r.Must(err)
	if code := post(t.Context(), r, bytes.NewReader(paddedRequest(r, 1, 0))); code != http.StatusOK {
		t.Errorf("a small request got %d", code)
	}

	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	body := bytes.NewReader(paddedRequest(r, 5, 10_000))
	if code := post(ctx, r, body); code != http.StatusInternalServerError || int64(body.Len()) != body.Size() {
		t.Errorf("status %d, and %d of %d bytes are unread", code, body.Len(), body.Size())
	}
}
