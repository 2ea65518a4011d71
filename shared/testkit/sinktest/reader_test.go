package sinktest_test

import (
	"testing"

	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/testenv"
)

// An output is an embedded one, with the folder that it keeps its rows in.
type output struct {
	t       *testing.T
	dataDir string
}

var check = testenv.Must

// The suite reads an embedded output through a sink that it opens for that alone.
func TestAnEmbeddedSinkIsAReaderAndOpensNothingBeforeUse(t *testing.T) {
	for _, keys := range []string{
		"sql", "postgres", "cosmos", "blob, container: lake", "table, table: rows, partitionKey: g",
		"eventhub, hub: h", "servicebus, queue: q", "powerbi", "eventhouse, database: db", "http",
	} {
		embedded := outputtest.New(t, "type: "+keys, nil)
		_, isReader := embedded.Open().(sink.Reader)
		o := &output{t: t, dataDir: embedded.DataDir}
		if !isReader || len(o.files()) > 0 {
			t.Errorf("%s: reader %v; it opened %v before its first use", keys, isReader, o.files())
		}
	}
}
