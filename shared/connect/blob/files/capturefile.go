package files

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/iskorotkov/avro/v2"
	"github.com/iskorotkov/avro/v2/ocf"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/format/avrofmt"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// captureSchemaText goes into each file as it stands, since that is how Azure spells it.
const captureSchemaText = `{"type":"record","name":"EventData","namespace":"Microsoft.ServiceBus.Messaging",` +
	`"fields":[
{"name":"SequenceNumber","type":"long"},
{"name":"Offset","type":"string"},
{"name":"EnqueuedTimeUtc","type":"string"},
{"name":"SystemProperties","type":{"type":"map","values":["long","double","string","bytes"]}},
{"name":"Properties","type":{"type":"map","values":["long","double","string","bytes"]}},
{"name":"Body","type":["null","bytes"]}]}`

var captureSchema = sync.OnceValue(func() avro.Schema { return avro.MustParse(captureSchemaText) })

const partitionKeyProperty = "x-opt-partition-key"

// A captureRecord is one event in the schema above.
type captureRecord struct {
	Sequence   int64          `avro:"SequenceNumber"`
	Offset     string         `avro:"Offset"`
	Enqueued   string         `avro:"EnqueuedTimeUtc"`
	System     map[string]any `avro:"SystemProperties"`
	Properties map[string]any `avro:"Properties"`
	Body       *[]byte        `avro:"Body"`
}

// encodeCapture returns the Capture file of the events in rows. marker ends each of its blocks.
func encodeCapture(rows []sink.Row, marker [16]byte) ([]byte, error) {
	var file bytes.Buffer
	file.Grow(estimateCaptureSize(rows))
	verbatimSchema := func(avro.Schema) ([]byte, error) { return []byte(captureSchemaText), nil }
	encoder, err := ocf.NewEncoderWithSchema(captureSchema(), &file,
		ocf.WithSyncBlock(marker), ocf.WithSchemaMarshaler(verbatimSchema))
	if err != nil {
		return nil, err
	}
	record := captureRecord{System: map[string]any{}, Properties: map[string]any{}}
	for i := range rows {
		event, err := stream.ParseEvent(rows[i].Data)
		if err != nil {
			return nil, err
		}
		record.set(&event)
		if err := encoder.Encode(&record); err != nil {
			return nil, fmt.Errorf("capture event %d: %w", event.Sequence, err)
		}
	}
	err = encoder.Close()
	return file.Bytes(), err
}

func estimateCaptureSize(rows []sink.Row) int {
	const header, perEvent = 1024, 64
	size := header
	for i := range rows {
		size += len(rows[i].Data) + perEvent
	}
	return size
}

// set fills the record from an event, and reuses its maps.
func (r *captureRecord) set(event *stream.Event) {
	enqueued := event.Enqueued.Std()
	r.Sequence = event.Sequence
	r.Offset = event.Offset
	r.Enqueued = enqueued.Format(value.CaptureLayout)
	r.Body = &event.Body
	setProperties(r.Properties, event.Properties)
	setProperties(r.System, event.System)
	r.System["x-opt-enqueued-time"] = enqueued.UnixMilli()
	if event.PartitionKey != "" {
		r.System[partitionKeyProperty] = event.PartitionKey
	}
}

// setProperties fills a map from a JSON object. A boolean becomes text, since Capture's schema has none.
func setProperties(properties map[string]any, object []byte) {
	clear(properties)
	for name, property := range hub.PropertyMap(object) {
		if b, isBool := property.(bool); isBool {
			property = strconv.FormatBool(b)
		}
		properties[name] = property
	}
}

// A CaptureReader yields the events in a Capture file, whether Azure wrote it or [Capture] did.
type CaptureReader struct {
	messages *avrofmt.CaptureReader
}

// NewCaptureReader reads the file's header.
func NewCaptureReader(file io.Reader) (*CaptureReader, error) {
	messages, err := avrofmt.NewCaptureReader(file)
	if err != nil {
		return nil, err
	}
	return &CaptureReader{messages}, nil
}

// Next returns the next event, which borrows nothing, or io.EOF.
func (r *CaptureReader) Next() (stream.Event, error) {
	message, err := r.messages.Next()
	if err != nil {
		return stream.Event{}, err
	}
	system := message.Fields.Field("SystemProperties")
	return stream.Event{
		Position:     stream.Position{Sequence: message.Sequence, Enqueued: message.Enqueued},
		Offset:       message.Fields.Field("Offset").Text(),
		PartitionKey: system.Field(partitionKeyProperty).Text(),
		Properties:   objectOrNil(message.Fields.Field("Properties")),
		System:       objectOrNil(system),
		Body:         message.Body,
	}, nil
}

func objectOrNil(record value.Value) []byte {
	if record.Len() == 0 {
		return nil
	}
	return record.AppendJSON(nil)
}
