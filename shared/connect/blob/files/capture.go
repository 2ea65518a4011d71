package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
)

// captureSchemaText goes into each file as it stands, since that is how Azure spells it.
const captureSchemaText = `{"type":"record","name":"EventData","namespace":"Microsoft.ServiceBus.Messaging","fields":[
{"name":"SequenceNumber","type":"long"},
{"name":"Offset","type":"string"},
{"name":"EnqueuedTimeUtc","type":"string"},
{"name":"SystemProperties","type":{"type":"map","values":["long","double","string","bytes"]}},
{"name":"Properties","type":{"type":"map","values":["long","double","string","bytes"]}},
{"name":"Body","type":["null","bytes"]}]}`

var captureSchema = sync.OnceValue(func() avro.Schema { return avro.MustParse(captureSchemaText) })

type capturedEvent struct {
	Sequence   int64          `avro:"SequenceNumber"`
	Offset     string         `avro:"Offset"`
	Enqueued   string         `avro:"EnqueuedTimeUtc"`
	System     map[string]any `avro:"SystemProperties"`
	Properties map[string]any `avro:"Properties"`
	Body       *[]byte        `avro:"Body"`
}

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
	// Names are only as fine as a second. Files never change, so a repeat passes
	// the same names of other files, and finds its own.
	for at := batch.File.Time.Std(); ; at = at.Add(time.Second) {
		name, err := c.config.Path.Fill(at, c.config.Namespace, path.Dir(batch.Stream), path.Base(batch.Stream))
		if err != nil {
			return err
		}
		if err := c.container.Create(ctx, name+".avro", file); !errors.Is(err, store.ErrExists) {
			return classify(err)
		}
		if found, err := c.container.Get(ctx, name+".avro"); err != nil || bytes.HasSuffix(found, marker[:]) {
			return classify(err)
		}
	}
}

func encodeCapture(rows []sink.Row, marker [16]byte) ([]byte, error) {
	var file bytes.Buffer
	size := 1024
	for i := range rows {
		size += len(rows[i].Data) + 64
	}
	file.Grow(size)
	encoder, err := ocf.NewEncoderWithSchema(captureSchema(), &file, ocf.WithSyncBlock(marker),
		ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return []byte(captureSchemaText), nil }))
	if err != nil {
		return nil, err
	}
	captured := capturedEvent{System: map[string]any{}, Properties: map[string]any{}}
	for i := range rows {
		event, err := stream.ParseEvent(rows[i].Data)
		if err != nil {
			return nil, err
		}
		enqueued := event.Enqueued.Std()
		captured.Sequence, captured.Offset, captured.Body = event.Sequence, event.Offset, &event.Body
		captured.Enqueued = enqueued.Format("1/2/2006 3:04:05 PM")
		setProperties(captured.Properties, event.Properties)
		setProperties(captured.System, event.System)
		captured.System["x-opt-enqueued-time"] = enqueued.UnixMilli()
		if event.PartitionKey != "" {
			captured.System["x-opt-partition-key"] = event.PartitionKey
		}
		if err := encoder.Encode(&captured); err != nil {
			return nil, fmt.Errorf("capture event %d: %w", event.Sequence, err)
		}
	}
	err = encoder.Close()
	return file.Bytes(), err
}

// setProperties fills a map from a JSON object. Capture's union has no boolean.
func setProperties(properties map[string]any, object []byte) {
	clear(properties)
	for name, property := range hub.PropertyMap(object) {
		if b, isBool := property.(bool); isBool {
			property = strconv.FormatBool(b)
		}
		properties[name] = property
	}
}
