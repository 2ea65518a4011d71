package eventhub_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sluice/shared/connect/eventhub"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

func TestEmbedded(t *testing.T) {
	outputtest.RunEmbedded(t,
		outputtest.Case{Keys: "type: eventhub, hub: next, partitionKey: g", Bad: outputtest.NoKey},
		outputtest.Case{Keys: "type: eventhub, hub: next, rowsPerMessage: 7", Bad: outputtest.RowOfSize(1 << 20)})
}

func TestConnection(t *testing.T) {
	outputtest.RunConnection(t, "type: eventhub, hub: h",
		"Endpoint=sb://{host}:{port};SharedAccessKeyName=k;SharedAccessKey={secret};UseDevelopmentEmulator=true")
}

func TestMessagesCarryKeysAndProperties(t *testing.T) {
	o := outputtest.New(t, "type: eventhub, hub: next, partitionKey: Device, propertyColumns: [kind, n, tags]", nil)
	sinktest.NewBatch(0, `{"device":7,"Kind":"alarm","n":9007199254740993,"tags":[1],"x":1}`).WriteTo(t, o.Open())

	next, err := eventhub.Open(o.Services().Connection("AnotherSetting"), "Next")
	testenv.Must(t, err)
	var events []stream.Event
	for partition := range 4 {
		read, err := next.Read(t.Context(), fmt.Sprint(partition), stream.Start{}, 10)
		testenv.Must(t, err)
		events = append(events, read...)
	}
	if len(events) != 1 {
		t.Fatalf("got %d events, want 1", len(events))
	}
	const properties = `{"kind":"alarm","n":9007199254740993,"tags":"[1]","SluiceRowId":"`
	e := events[0]
	hasProperties := strings.HasPrefix(string(e.Properties), properties)
	if e.PartitionKey != "7" || string(e.Body) != `{"device":7,"x":1}` || !hasProperties {
		t.Errorf("got the key %s, the body %s and the properties %s", e.PartitionKey, e.Body, e.Properties)
	}
}

// A job that reads the hub would take a key's rows as late if another key's later rows came first.
func TestAPartitionGetsItsRowsInOrderWhateverTheirKeys(t *testing.T) {
	const count, keys = 60, 20 // so that the four partitions each have several keys
	var rows []string
	for n := range count {
		rows = append(rows, fmt.Sprintf(`{"n":"%02d","k":%d}`, n, n%keys))
	}
	o := outputtest.New(t, "type: eventhub, hub: next, partitionKey: k", nil)
	sinktest.NewBatch(0, rows...).WriteTo(t, o.Open())

	next, err := eventhub.Open(o.Services().Connection("AnotherSetting"), "next")
	testenv.Must(t, err)
	total := 0
	for partition := range 4 {
		events, err := next.Read(t.Context(), fmt.Sprint(partition), stream.Start{}, count)
		testenv.Must(t, err)
		var bodies []string
		for _, e := range events {
			bodies = append(bodies, string(e.Body))
		}
		if !slices.IsSorted(bodies) {
			t.Errorf("partition %d has %s", partition, bodies)
		}
		total += len(bodies)
	}
	if total != count {
		t.Errorf("got %d rows, want %d", total, count)
	}
}
