// Package chain lets one job read another's rows through a hub as if they were
// steps of one query.
//
// The writer gives each message a [Label]. The reader keeps a [Progress] for each
// partition, with which it drops repeats and learns how far the writers' time has
// come. Start at [Label].
package chain

import (
	"bytes"
	"encoding/base64"

	"sluice/shared/query/jsonscan"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
	"sluice/shared/runtime/stream"
)

// The properties of a message that hold its label.
const (
	WriterProperty = "SluiceWriter"
	LabelProperty  = "SluiceLabel"
)

// labelVersion is the first byte of an encoded label. Hubs keep labels for days.
const labelVersion = 1

// A Label says where a message's rows came from.
type Label struct {
	Writer string // "job/output"
	// Queue names the queue that the rows left. Each partition of the hub gets a
	// queue's rows in their order, apart from repeats.
	Queue string
	// Watermark says that the writer had delivered every row stamped below it
	// before it sent this message.
	Watermark value.Time
	Rows      []Row // one for each line of the body
}

// A Row is one row of a message.
type Row struct {
	Place stream.Position // in its queue: its number, and when it was queued
	Time  value.Time      // its System.Timestamp()
}

// Encode returns the text of [LabelProperty]. Each row is a step from the one before.
func (l *Label) Encode() string {
	b := wire.AppendField([]byte{labelVersion}, l.Queue)
	b = wire.AppendInt(b, l.Watermark)
	var before Row
	for _, row := range l.Rows {
		b = wire.AppendInt(b, row.Place.Sequence-before.Place.Sequence)
		b = wire.AppendInt(b, row.Place.Enqueued-before.Place.Enqueued)
		b = wire.AppendInt(b, row.Time-before.Time)
		before = row
	}
	return base64.RawStdEncoding.EncodeToString(b)
}

// Parse reads the label among a message's properties into l, and reports whether it has one.
func (l *Label) Parse(properties []byte) bool {
	if !bytes.Contains(properties, []byte(LabelProperty)) {
		return false
	}
	object, err := jsonscan.Parse(properties)
	if err != nil {
		return false
	}
	writer, encoded := object.Field(WriterProperty), object.Field(LabelProperty)
	if writer.Kind() != value.String || encoded.Kind() != value.String {
		return false
	}
	l.Writer = writer.Text()
	return l.decode(encoded.Text())
}

func (l *Label) decode(text string) bool {
	b, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(b) == 0 || b[0] != labelVersion {
		return false
	}
	r := wire.Reader{Rest: b[1:]}
	l.Queue = string(r.Field())
	l.Watermark = value.Time(r.Int())
	l.Rows = l.Rows[:0]
	var row Row
	for r.More() {
		row.Place.Sequence += r.Int()
		row.Place.Enqueued += value.Time(r.Int())
		row.Time += value.Time(r.Int())
		l.Rows = append(l.Rows, row)
	}
	return r.Err == nil
}
