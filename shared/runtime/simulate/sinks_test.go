package simulate

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// The kinds of service, by how they keep a row from landing twice.
const (
	table    = "table"    // a mark in the rows' transaction, as SQL
	document = "document" // an id from the origin, as Cosmos DB
	keyed    = "keyed"    // the row's own id, replaced conditionally
	push     = "push"     // nothing, as Power BI
	file     = "file"
)

// refused is what a service cannot hold until it is mended.
var refused = []byte(`"n":2,`)

// A service is what one output has stored.
type service struct {
	kind    string
	mended  bool
	marks   map[string]stream.Mark
	rows    map[string]sink.Row // by whatever identifies a row there
	files   map[string][]string
	times   map[string]int64 // file numbers by stream and time
	repeats int
	faults  []string
}

func newService(kind string) *service {
	return &service{
		kind:  kind,
		marks: map[string]stream.Mark{},
		rows:  map[string]sink.Row{},
		files: map[string][]string{},
		times: map[string]int64{},
	}
}

func (s *service) refuses(row []byte) bool {
	return !s.mended && s.kind != file && bytes.Contains(row, refused)
}

func (s *service) contents() []string {
	var rows []string
	for _, row := range s.rows {
		rows = append(rows, string(row.Data))
	}
	for _, content := range s.files {
		rows = append(rows, content...)
	}
	slices.Sort(rows)
	return rows
}

func keyOf(row []byte) string {
	parsed, _ := format.Parse(row)
	return parsed.Field("key").String()
}

func (s *service) store(batch *sink.Batch, rows []sink.Row) {
	if s.kind == file {
		s.storeFile(batch)
		return
	}
	before := s.marks[batch.Stream]
	for _, row := range rows {
		row.Data = bytes.Clone(row.Data)
		id := fmt.Sprint(row.Origin)
		switch s.kind {
		case table:
			if before.Covers(row.At) {
				continue
			}
			if mark := s.marks[batch.Stream]; !mark.Covers(row.At) {
				s.marks[batch.Stream] = mark.Take(row.At)
			}
			id = fmt.Sprint(len(s.rows))
		case keyed:
			id = keyOf(row.Data)
			if !sink.Replaces(row.Origin.Stamp("job/o"), s.rows[id].Origin.Stamp("job/o")) {
				continue
			}
		case push:
			if old, repeat := s.rows[id]; repeat {
				s.repeats++
				if !bytes.Equal(old.Data, row.Data) {
					s.faults = append(s.faults, fmt.Sprintf("rows %s and %s have one id", old.Data, row.Data))
				}
			}
		}
		if !s.refuses(row.Data) {
			s.rows[id] = row
		}
	}
}

func (s *service) storeFile(batch *sink.Batch) {
	var content []string
	for _, row := range batch.Rows {
		content = append(content, string(row.Data))
	}
	name := fmt.Sprint(batch.Stream, batch.File)
	at := fmt.Sprint(batch.Stream, " ", batch.File.Time/value.TicksPerSecond)
	if old, repeat := s.files[name]; repeat && !slices.Equal(old, content) || len(content) == 0 {
		s.faults = append(s.faults, "file "+name+" is empty, or was written with other rows")
	}
	if number, taken := s.times[at]; taken && number != batch.File.Number {
		s.faults = append(s.faults, "two files have the time "+at)
	}
	s.files[name], s.times[at] = content, batch.File.Number
}

// A remoteSink is a service as one instance reaches it.
type remoteSink struct {
	*service
	caller
}

func (s remoteSink) Traits() sink.Traits {
	switch s.kind {
	case push:
		pause := func(int) time.Duration { return 10 * time.Millisecond }
		return sink.Traits{Delivery: sink.Cursor, MaxRows: 5, Pause: pause}
	case file:
		return sink.Traits{Delivery: sink.Files, MaxRows: 12, Window: time.Minute}
	}
	return sink.Traits{}
}

func (s remoteSink) Write(ctx context.Context, batch *sink.Batch) error {
	var rejections []sink.Rejection
	for i, row := range batch.Rows {
		if s.refuses(row.Data) {
			rejections = append(rejections, sink.Rejection{Index: i, Reason: "n is 2"})
		}
	}
	if rejections != nil {
		if err := batch.Reject(ctx, rejections); err != nil {
			return err
		}
	}
	// Only a table and a file are atomic.
	half := len(batch.Rows) / 2
	if s.kind == table || s.kind == file {
		half = 0
	}
	for _, rows := range [][]sink.Row{batch.Rows[:half], batch.Rows[half:]} {
		if len(rows) == 0 && half == 0 && len(batch.Rows) > 0 {
			continue
		}
		if err := s.call("write", func() error { s.store(batch, rows); return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (remoteSink) Check(context.Context) error { return nil }
func (remoteSink) Close() error                { return nil }
