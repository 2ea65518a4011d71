package files_test

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/iskorotkov/avro/v2/ocf"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/connect/blob/files"
	"sluice/shared/connect/blob/folder"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/formattest"
	"sluice/shared/testkit/sinktest"
)

// capture writes each event as a file of its own. All the files open in the same second.
func capture(l *lake, events ...stream.Event) {
	path, err := blobpath.ParseCapture(blobpath.DefaultCapture)
	check(l.t, err)
	out := files.NewCapture(folder.New(l.dir), files.CaptureConfig{Namespace: "local", Path: path})
	for i, event := range events {
		event.Position = stream.Position{Sequence: int64(i), Enqueued: sinktest.Epoch + 50_000}
		event.Offset = fmt.Sprint(100 * i)
		check(l.t, out.Write(l.t.Context(), &sink.Batch{
			Stream: "tweets/3",
			Rows:   []sink.Row{{Data: stream.AppendEvent(nil, &event), At: event.Position}},
			File:   sink.File{Number: int64(i), Time: sinktest.Epoch},
		}))
	}
}

var richEvent = stream.Event{
	Body:         []byte("\x1f\x8b"),
	PartitionKey: "key",
	Properties:   []byte(`{"n":9007199254740993,"f":1.5,"b":true,"none":null}`),
}

func TestCaptureFilesOfOneSecondGetTwoNamesAndARepeatFindsItsOwn(t *testing.T) {
	l := newLake(t, "", "")
	capture(l, richEvent, stream.Event{})
	capture(l, richEvent, stream.Event{})
	expectLines(t, l.names(), "local/tweets/3/2026/01/02/00/00/00.avro", "local/tweets/3/2026/01/02/00/00/01.avro")
}

func TestPythonReadsOurCapture(t *testing.T) {
	read := pythonAvro(t)
	l := newLake(t, "", "")
	capture(l, richEvent, stream.Event{})
	const schema = "Microsoft.ServiceBus.Messaging EventData " +
		"SequenceNumber Offset EnqueuedTimeUtc SystemProperties Properties Body"
	names := l.names()
	expectLines(t, read(l.path(names[0]), l.path(names[1])),
		schema,
		`{"Body": "\u001f\u008b", "EnqueuedTimeUtc": "1/2/2026 12:00:00 AM", "Offset": "0", `+
			`"Properties": {"b": "true", "f": 1.5, "n": 9007199254740993}, "SequenceNumber": 0, `+
			`"SystemProperties": {"x-opt-enqueued-time": 1767312000005, "x-opt-partition-key": "key"}}`,
		schema,
		`{"Body": "", "EnqueuedTimeUtc": "1/2/2026 12:00:00 AM", "Offset": "100", "Properties": {}, `+
			`"SequenceNumber": 1, "SystemProperties": {"x-opt-enqueued-time": 1767312000005}}`)
}

func firstEvent(t *testing.T, file []byte) stream.Event {
	t.Helper()
	reader, err := files.NewCaptureReader(bytes.NewReader(file))
	check(t, err)
	event, err := reader.Next()
	check(t, err)
	return event
}

func TestOurCaptureKeepsTheMillisecondsAndTheKey(t *testing.T) {
	l := newLake(t, "", "")
	capture(l, richEvent)
	file, err := os.ReadFile(l.firstFile())
	check(t, err)
	got := firstEvent(t, file)
	if got.Enqueued != sinktest.Epoch+50_000 || got.PartitionKey != "key" || !bytes.Equal(got.Body, richEvent.Body) {
		t.Errorf("got %+v", got)
	}
}

func TestACaptureFileWithNoSystemProperties(t *testing.T) {
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(formattest.CaptureSchema, &file)
	check(t, err)
	check(t, encoder.Encode(map[string]any{
		"SequenceNumber":   int64(7),
		"Offset":           "64",
		"EnqueuedTimeUtc":  "1/2/1970 12:00:00 AM",
		"SystemProperties": map[string]any{},
		"Properties":       map[string]any{"k": "v"},
		"Body":             []byte(`{'a':1}`),
	}))
	check(t, encoder.Close())

	want := stream.Event{
		Position:   stream.Position{Sequence: 7, Enqueued: 86400 * value.TicksPerSecond},
		Offset:     "64",
		Properties: []byte(`{"k":"v"}`),
		Body:       []byte(`{'a':1}`),
	}
	if diff := cmp.Diff(want, firstEvent(t, file.Bytes())); diff != "" {
		t.Error(diff)
	}
}
