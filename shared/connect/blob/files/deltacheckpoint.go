package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"sluice/shared/runtime/sink"
)

// A checkpoint is the names of the Parquet files in which another writer summed up the log to one version.
type checkpoint []string

// isWhole reports whether all the parts are there. The name of a part ends in the number of parts.
func (c checkpoint) isWhole() bool {
	if len(c) == 0 {
		return false
	}
	singleFile := strings.HasSuffix(c[0], ".checkpoint.parquet")
	return singleFile || strings.HasSuffix(c[0], fmt.Sprintf(".%010d.parquet", len(c)))
}

// A checkpointRow has the actions that a writer must know of.
type checkpointRow struct {
	Protocol *protocol    `parquet:"protocol,optional"`
	Metadata *metadata    `parquet:"metaData,optional"`
	Txn      *transaction `parquet:"txn,optional"`
}

func (l *deltaLog) readCheckpoint(ctx context.Context, parts checkpoint) (tableState, error) {
	var state tableState
	for _, name := range parts {
		data, err := l.container.Get(ctx, name)
		if err != nil {
			return state, err
		}
		rows, err := parquet.Read[checkpointRow](bytes.NewReader(data), int64(len(data)))
		if err != nil && !errors.Is(err, io.EOF) {
			return state, sink.Setupf("read %s: %w", name, err)
		}
		for _, row := range rows {
			state.apply([]action{{Protocol: row.Protocol, Metadata: row.Metadata, Txn: row.Txn}})
		}
	}
	return state, nil
}
