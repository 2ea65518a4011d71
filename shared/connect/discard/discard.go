// Package discard is the output that keeps nothing, for measuring a job.
package discard

import (
	"context"
	"sync/atomic"

	"sluice/shared/runtime/sink"
)

// Sink counts the rows that it is given. The zero Sink is ready.
type Sink struct{ rows, bytes atomic.Int64 }

// Traits implements [sink.Sink]. A repeat leaves as little as the first write.
func (*Sink) Traits() sink.Traits { return sink.Traits{Delivery: sink.Idempotent} }

// Write implements [sink.Sink].
func (s *Sink) Write(_ context.Context, batch *sink.Batch) error {
	size := 0
	for i := range batch.Rows {
		size += len(batch.Rows[i].Data)
	}
	s.rows.Add(int64(len(batch.Rows)))
	s.bytes.Add(int64(size))
	return nil
}

// Count returns what has been written, repeats included.
func (s *Sink) Count() (rows, bytes int64) { return s.rows.Load(), s.bytes.Load() }

// Check implements [sink.Sink].
func (*Sink) Check(context.Context) error { return nil }

// Close implements [sink.Sink].
func (*Sink) Close() error { return nil }
