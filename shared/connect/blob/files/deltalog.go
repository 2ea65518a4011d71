package files

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"

	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
)

// A deltaLog is a table's _delta_log, as far as it has been read.
type deltaLog struct {
	container store.Store
	folder    string

	tableState
	next   int64 // the version of the next commit
	listed time.Time
}

// relistAfter is far less than any log's retention. So a version that is
// missing has not been written yet, rather than cleaned up.
const relistAfter = time.Hour

var logFile = regexp.MustCompile(`^(\d{20})\.(json|checkpoint(\.\d{10}\.\d{10})?\.parquet)$`)

func (l *deltaLog) name(version int64) string {
	return fmt.Sprintf("%s/_delta_log/%020d.json", l.folder, version)
}

func (l *deltaLog) read(ctx context.Context, version int64) (actions []action, _ error) {
	data, err := l.container.Get(ctx, l.name(version))
	for decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && decoder.More(); {
		actions = append(actions, action{})
		if err = decoder.Decode(&actions[len(actions)-1]); err != nil {
			err = sink.Setupf("%s is damaged: %w", l.name(version), err)
		}
	}
	return actions, err
}

func (l *deltaLog) refresh(ctx context.Context) error {
	if time.Since(l.listed) > relistAfter {
		if err := l.load(ctx); err != nil {
			return err
		}
	}
	for ; ; l.next++ {
		actions, err := l.read(ctx, l.next)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		l.apply(actions)
	}
}

// load reads back from the newest commit to one of ours, a checkpoint or the first.
func (l *deltaLog) load(ctx context.Context) error {
	names, err := l.container.List(ctx, l.folder+"/_delta_log/")
	if err != nil {
		return err
	}
	newest, checkpoints := int64(-1), map[int64][]string{}
	for _, name := range names {
		if parts := logFile.FindStringSubmatch(path.Base(name)); parts != nil && path.Base(path.Dir(name)) == "_delta_log" {
			version, _ := strconv.ParseInt(parts[1], 10, 64)
			newest = max(newest, version)
			if parts[2] != "json" {
				checkpoints[version] = append(checkpoints[version], name)
			}
		}
	}
	var state tableState
	var later [][]action
	for version := newest; version >= 0 && state.Metadata == nil; version-- {
		if parts := checkpoints[version]; isWhole(parts) {
			state, err = l.readCheckpoint(ctx, parts)
			if err != nil {
				return err
			}
			continue
		}
		actions, err := l.read(ctx, version)
		if err != nil {
			return err
		}
		if len(actions) > 0 && actions[0].CommitInfo != nil && actions[0].CommitInfo.State != nil {
			state = *actions[0].CommitInfo.State
		}
		later = append(later, slices.DeleteFunc(actions, func(a action) bool { return a.Add != nil || a.Remove != nil }))
	}
	for _, actions := range slices.Backward(later) {
		state.apply(actions)
	}
	l.tableState, l.next, l.listed = state, newest+1, time.Now()
	return nil
}

// isWhole reports whether a checkpoint has all its parts.
func isWhole(parts []string) bool {
	suffix := fmt.Sprintf(".%010d.parquet", len(parts))
	return len(parts) > 0 && (parts[0][len(parts[0])-len(suffix):] == suffix || path.Ext(parts[0][:len(parts[0])-len(".parquet")]) == ".checkpoint")
}

func (l *deltaLog) readCheckpoint(ctx context.Context, parts []string) (state tableState, _ error) {
	type row struct {
		Protocol *protocol    `parquet:"protocol,optional"`
		Metadata *metadata    `parquet:"metaData,optional"`
		Txn      *transaction `parquet:"txn,optional"`
	}
	for _, name := range parts {
		data, err := l.container.Get(ctx, name)
		if err != nil {
			return state, err
		}
		rows, err := parquet.Read[row](bytes.NewReader(data), int64(len(data)))
		if err != nil && !errors.Is(err, io.EOF) {
			return state, sink.Setupf("read %s: %w", name, err)
		}
		for _, r := range rows {
			state.apply([]action{{Protocol: r.Protocol, Metadata: r.Metadata, Txn: r.Txn}})
		}
	}
	return state, nil
}

// harmlessFeatures ask nothing of a writer that only appends.
var harmlessFeatures = []string{"appendOnly", "invariants", "changeDataFeed", "deletionVectors", "domainMetadata", "timestampNtz", "vacuumProtocolCheck"}

// writable refuses a table with rules that our files could break.
func (l *deltaLog) writable() error {
	if l.Metadata == nil || l.Protocol == nil {
		return nil
	}
	refuse := func(what string) error {
		return sink.Setupf("the Delta table %s has %s, which Sluice cannot write; give the output a folder of its own", l.folder, what)
	}
	for _, feature := range l.Protocol.WriterFeatures {
		if !slices.Contains(harmlessFeatures, feature) {
			return refuse("the feature " + feature)
		}
	}
	schema, err := l.schema()
	switch version := l.Protocol.MinWriterVersion; {
	case err != nil:
		return err
	case version > 2 && version != 7:
		return refuse(fmt.Sprint("writer version ", version))
	case len(l.Metadata.PartitionColumns) > 0:
		return refuse("partition columns")
	case slices.ContainsFunc(schema.Fields, func(f deltaField) bool { return !f.Nullable || bytes.Contains(f.Metadata, []byte("delta.invariants")) }):
		return refuse("a NOT NULL column or an invariant")
	}
	return nil
}

func (l *deltaLog) schema() (*deltaSchema, error) {
	schema := &deltaSchema{Type: "struct"}
	if l.Metadata == nil {
		return schema, nil
	}
	return schema, json.Unmarshal([]byte(l.Metadata.Schema), schema)
}

// evolve returns the actions that give the table a schema, creating it if need be.
func (l *deltaLog) evolve(schema *deltaSchema) (actions []action) {
	m := metadata{ID: uuid.NewString(), CreatedTime: time.Now().UnixMilli()}
	if l.Metadata != nil {
		m = *l.Metadata
	} else {
		actions = []action{{Protocol: &protocol{MinReaderVersion: 1, MinWriterVersion: 2}}}
	}
	if m.Configuration == nil {
		m.Configuration = map[string]string{}
	}
	text, _ := json.Marshal(schema) // it came from JSON
	m.Schema, m.Format.Provider, m.PartitionColumns = string(text), "parquet", []string{}
	return append(actions, action{Metadata: &m})
}

// commit creates the next version, or returns store.ErrExists.
func (l *deltaLog) commit(ctx context.Context, actions []action) error {
	after := l.tableState
	after.Txns = maps.Clone(after.Txns)
	after.apply(actions)
	info := &commitInfo{time.Now().UnixMilli(), "WRITE", map[string]any{"mode": "Append"}, true, "Sluice", &after}
	var lines bytes.Buffer
	for _, a := range append([]action{{CommitInfo: info}}, actions...) {
		if err := json.NewEncoder(&lines).Encode(a); err != nil {
			return err
		}
	}
	if err := l.container.Create(ctx, l.name(l.next), lines.Bytes()); err != nil {
		return err
	}
	l.tableState = after
	l.next++
	return nil
}
