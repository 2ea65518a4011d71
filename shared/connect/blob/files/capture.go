package files

import (
	"bytes"
	"context"
	"errors"
	"path"
	"time"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
)

// CaptureConfig describes the raw capture of one hub.
type CaptureConfig struct {
	Namespace string
	Path      *blobpath.Pattern // from [blobpath.ParseCapture]
	Window    time.Duration
	MaxBytes  int
}

// Capture writes raw events as Event Hubs Capture does. A batch's stream is
// "hub/partition", and its rows are events as [stream.AppendEvent] writes them.
type Capture struct {
	container store.Store
	config    CaptureConfig
}

// NewCapture returns the sink of one hub's capture.
func NewCapture(container store.Store, config CaptureConfig) *Capture {
	return &Capture{container, config}
}

// Traits implements [sink.Sink].
func (c *Capture) Traits() sink.Traits {
	return sink.Traits{Delivery: sink.Files, Window: c.config.Window, MaxBytes: c.config.MaxBytes}
}

// Check implements [sink.Sink].
func (c *Capture) Check(ctx context.Context) error { return probe(ctx, c.container) }

// Close implements [sink.Sink].
func (*Capture) Close() error { return nil }

// Write implements [sink.Sink].
func (c *Capture) Write(ctx context.Context, batch *sink.Batch) error {
	if len(batch.Rows) == 0 {
		return nil
	}
	// An Avro file ends in its sync marker, so ours can be told from another's.
	marker := [16]byte([]byte(identity(batch)))
	file, err := encodeCapture(batch.Rows, marker)
	if err != nil {
		return err
	}
	// Names are only as fine as a second, so a file takes the first second that is
	// free. Files never change, so a repeat passes the same taken names and finds its own.
	hubName, partition := path.Dir(batch.Stream), path.Base(batch.Stream)
	for at := batch.File.Time.Std(); ; at = at.Add(time.Second) {
		name, err := c.config.Path.Fill(at, c.config.Namespace, hubName, partition)
		if err != nil {
			return err
		}
		ours, err := c.claim(ctx, name+".avro", file, marker)
		if ours || err != nil {
			return classify(err)
		}
	}
}

// claim creates the file unless the name is taken. It reports whether the name then holds our file.
func (c *Capture) claim(ctx context.Context, name string, file []byte, marker [16]byte) (ours bool, _ error) {
	err := c.container.Create(ctx, name, file)
	if !errors.Is(err, store.ErrExists) {
		return err == nil, err
	}
	found, err := c.container.Get(ctx, name)
	return bytes.HasSuffix(found, marker[:]), err
}
