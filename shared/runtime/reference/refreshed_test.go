package reference

import (
	"context"
	"errors"
	"testing"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/store/memory"
)

func TestTheStoreStaysBoundedAndKeepsTheLastGoodVersion(t *testing.T) {
	now, down := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), false
	r := &Refreshed{
		Fetch: func(context.Context) ([]byte, error) {
			if down {
				return nil, errors.New("down")
			}
			return []byte(now.Format(time.DateTime)), nil
		},
		Validate: func([]byte) error { return nil }, Report: func(context.Context, error) {},
		Period: time.Hour, Store: memory.New(), Prefix: "r", Now: func() time.Time { return now },
	}
	var lastGood string
	for hour := range 20 * 24 {
		now, down = now.Add(time.Hour), hour >= 10*24
		if !down {
			lastGood = now.Format(time.DateTime)
		}
		version, err := r.Version(t.Context(), value.TimeOf(now))
		data, failed := r.Read(t.Context(), version.Name)
		names, _ := r.Store.List(t.Context(), "")
		if err != nil || failed != nil || string(data) != lastGood || len(names) > 80 {
			t.Fatalf("hour %d: %q, %v, %v, with %d objects", hour, data, err, failed, len(names))
		}
	}
}
