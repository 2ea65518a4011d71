package sink_test

import (
	"testing"

	"sluice/shared/runtime/sink"
)

func TestAKeyThatTheQueryDoesNotSelectStaysOutOfTheBody(t *testing.T) {
	format := sink.MessageFormat{PartitionKey: "partitionid", HidesKey: true, MaxBytes: 100}
	for row, wantKey := range map[string]string{`{"v":1,"PartitionId":3}`: "3", `{"v":1}`: ""} {
		var item sink.Item
		err := format.Encode(&sink.Row{Data: []byte(row)}, &item)
		if err != nil || item.Group != wantKey || string(item.Data) != `{"v":1}` {
			t.Errorf("%s: got the key %q and the body %s, %v", row, item.Group, item.Data, err)
		}
	}
}
