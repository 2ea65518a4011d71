package files

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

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

// relistAfter is far less than any log's retention. So, this soon after a
// listing, a missing version has not been written yet, rather than cleaned up.
const relistAfter = time.Hour

var logFile = regexp.MustCompile(`^(\d{20})\.(json|checkpoint(\.\d{10}\.\d{10})?\.parquet)$`)

func (l *deltaLog) name(version int64) string {
	return fmt.Sprintf("%s/_delta_log/%020d.json", l.folder, version)
}

// read returns the actions of one commit, or store.ErrNotFound.
func (l *deltaLog) read(ctx context.Context, version int64) ([]action, error) {
	data, err := l.container.Get(ctx, l.name(version))
	if err != nil {
		return nil, err
	}
	var actions []action
	lines := json.NewDecoder(bytes.NewReader(data))
	for lines.More() {
		var a action
		if err := lines.Decode(&a); err != nil {
			return nil, sink.Setupf("%s is damaged: %w", l.name(version), err)
		}
		actions = append(actions, a)
	}
	return actions, nil
}

// refresh reads on to the newest commit.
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

// load finds the table's state afresh. It reads back from the newest commit until
// it meets a checkpoint, a commit of ours (which holds the state), or the first.
func (l *deltaLog) load(ctx context.Context) error {
	newest, checkpoints, err := l.list(ctx)
	if err != nil {
		return err
	}
	var state tableState
	var laterCommits [][]action // from the newest back
	for version := newest; version >= 0 && state.Metadata == nil; version-- {
		if checkpoints[version].isWhole() {
			state, err = l.readCheckpoint(ctx, checkpoints[version])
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
		laterCommits = append(laterCommits, slices.DeleteFunc(actions, action.isFileAction))
	}
	for _, actions := range slices.Backward(laterCommits) {
		state.apply(actions)
	}
	l.tableState = state
	l.next = newest + 1
	l.listed = time.Now()
	return nil
}

// list returns the newest version, or -1 for a new table, and the checkpoints by their versions.
func (l *deltaLog) list(ctx context.Context) (newest int64, _ map[int64]checkpoint, _ error) {
	names, err := l.container.List(ctx, l.folder+"/_delta_log/")
	if err != nil {
		return 0, nil, err
	}
	newest = -1
	checkpoints := map[int64]checkpoint{}
	for _, name := range names {
		match := logFile.FindStringSubmatch(path.Base(name))
		inSubfolder := path.Base(path.Dir(name)) != "_delta_log"
		if match == nil || inSubfolder {
			continue
		}
		version, _ := strconv.ParseInt(match[1], 10, 64)
		newest = max(newest, version)
		if extension := match[2]; extension != "json" {
			checkpoints[version] = append(checkpoints[version], name)
		}
	}
	return newest, checkpoints, nil
}

// harmlessFeatures ask nothing of a writer that only appends.
var harmlessFeatures = []string{
	"appendOnly", "invariants", "changeDataFeed", "deletionVectors", "domainMetadata", "timestampNtz",
	"vacuumProtocolCheck",
}

const (
	ourWriterVersion      = 2
	featuresWriterVersion = 7 // a table of this version lists what it needs in WriterFeatures
)

// writable refuses a table with rules that our files could break.
func (l *deltaLog) writable() error {
	if l.Metadata == nil || l.Protocol == nil {
		return nil
	}
	refuse := func(what string) error {
		const advice = "give the output a folder of its own"
		return sink.Setupf("the Delta table %s has %s, which Sluice cannot write; %s", l.folder, what, advice)
	}
	for _, feature := range l.Protocol.WriterFeatures {
		if !slices.Contains(harmlessFeatures, feature) {
			return refuse("the feature " + feature)
		}
	}
	schema, err := l.schema()
	if err != nil {
		return err
	}
	switch version := l.Protocol.MinWriterVersion; {
	case version > ourWriterVersion && version != featuresWriterVersion:
		return refuse(fmt.Sprint("writer version ", version))
	case len(l.Metadata.PartitionColumns) > 0:
		return refuse("partition columns")
	case slices.ContainsFunc(schema.Fields, deltaField.hasConstraint):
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
		actions = []action{{Protocol: &protocol{MinReaderVersion: 1, MinWriterVersion: ourWriterVersion}}}
	}
	if m.Configuration == nil {
		m.Configuration = map[string]string{}
	}
	text, _ := json.Marshal(schema) // it came from JSON
	m.Schema = string(text)
	m.Format.Provider = "parquet"
	m.PartitionColumns = []string{}
	return append(actions, action{Metadata: &m})
}

// commit creates the next version, or returns store.ErrExists.
func (l *deltaLog) commit(ctx context.Context, actions []action) error {
	after := l.tableState
	after.Txns = maps.Clone(after.Txns)
	after.apply(actions)
	info := &commitInfo{
		Timestamp:     time.Now().UnixMilli(),
		Operation:     "WRITE",
		Parameters:    map[string]any{"mode": "Append"},
		IsBlindAppend: true,
		Engine:        "Sluice",
		State:         &after,
	}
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
