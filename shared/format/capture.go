package format

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hamba/avro/v2"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
	"sluice/shared/runtime/stream"
)

// A CaptureReader yields the messages in a file of Event Hubs Capture.
type CaptureReader struct {
	file *avroFile
	json []byte
}

// NewCaptureReader reads the file's header.
func NewCaptureReader(r io.Reader) (*CaptureReader, error) {
	file := new(avroFile)
	if err := file.open(r); err != nil {
		return nil, err
	}
	if !isCapture(file.schema) {
		return nil, errors.New("the Avro file is not one of Event Hubs Capture")
	}
	return &CaptureReader{file: file}, nil
}

func isCapture(schema avro.Schema) bool {
	record, ok := schema.(*avro.RecordSchema)
	return ok && record.Name() == "EventData" && slices.ContainsFunc(record.Fields(), func(f *avro.Field) bool { return f.Name() == "Body" }) &&
		slices.ContainsFunc(record.Fields(), func(f *avro.Field) bool { return f.Name() == "EnqueuedTimeUtc" })
}

// Next returns the next message, which borrows nothing, or io.EOF.
func (c *CaptureReader) Next() (event stream.Event, err error) {
	if err := c.file.advance(); err != nil {
		return event, err
	}
	r := c.file.block
	c.json = append(c.json[:0], '{')
	for _, f := range c.file.schema.(*avro.RecordSchema).Fields() {
		schema := resolve(r, f.Type())
		if f.Name() == "Body" && (schema.Type() == avro.Bytes || schema.Type() == avro.String) {
			event.Body = r.ReadBytes()
		} else {
			c.json = append(appendAvro(append(value.AppendQuoted(c.json, f.Name()), ':'), r, schema, 1), ',')
		}
	}
	if err := c.file.finish(); err != nil {
		return event, err
	}
	fields, err := Parse(closeWith(c.json, '}'))
	if err != nil {
		return event, err
	}
	system := fields.Field("SystemProperties")
	event.Offset, event.PartitionKey = fields.Field("Offset").Text(), system.Field("x-opt-partition-key").Text()
	event.Properties, event.System = objectOrNil(fields.Field("Properties")), objectOrNil(system)
	if sequence := fields.Field("SequenceNumber"); sequence.Kind() == value.Bigint {
		event.Sequence = sequence.Int()
	}
	// EnqueuedTimeUtc has only whole seconds.
	if ms := system.Field("x-opt-enqueued-time"); ms.Kind() == value.Bigint {
		event.Enqueued = value.TimeOf(time.UnixMilli(ms.Int()))
	} else {
		event.Enqueued, err = value.ParseTime(fields.Field("EnqueuedTimeUtc").Text())
	}
	return event, err
}

func objectOrNil(record value.Value) []byte {
	if record.Len() == 0 {
		return nil
	}
	return record.AppendJSON(nil)
}

// captureRecords yields the events in the captured bodies.
type captureRecords struct {
	messages CaptureReader
	bodies   *Decoder
}

func (c *captureRecords) next(dst []byte) ([]byte, int, error) {
	message, err := c.messages.Next()
	if err != nil {
		return dst, 0, err
	}
	number := c.messages.file.number
	events, err := c.bodies.Decode(message.Body)
	if err != nil {
		return dst, 0, &BadEvent{Line: number, Cause: fmt.Sprintf("the body with sequence number %d: %v", message.Sequence, err), Text: message.Body}
	}
	dst = append(dst, ' ') // a body can hold no events
	for _, slots := range events {
		dst = slots[shape.WholeSlot].AppendJSON(dst)
	}
	return dst, number, nil
}
