package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"golang.org/x/sync/errgroup"

	"sluice/shared/format"
	"sluice/shared/format/codec"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// An actionFunc takes one action: its kind, such as "add", its fields, and its whole JSON. All are borrowed.
type actionFunc func(kind string, body value.Value, line []byte) error

// yieldAction finds the action in a line of a commit, or in a row of a checkpoint, whose other columns are NULL.
func yieldAction(line []byte, yield actionFunc) error {
	for kind, body := range value.RawComposite(value.Record, line, true).Fields() {
		if body.Kind() == value.Record {
			return yield(kind.Text(), body, line)
		}
	}
	return nil
}

func eachCommitAction(commit []byte, yield actionFunc) error {
	for line := range bytes.Lines(commit) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		if line[0] != '{' || !json.Valid(line) {
			return errors.New("a line is not a JSON object")
		}
		if err := yieldAction(line, yield); err != nil {
			return err
		}
	}
	return nil
}

// eachCheckpointAction holds one compressed part at a time, and none of its rows.
func (l *deltaLog) eachCheckpointAction(ctx context.Context, parts []string, yield actionFunc) error {
	parquet, _ := format.WriterFor(string(format.Parquet))
	for _, name := range parts {
		data, err := l.container.Get(ctx, name)
		if err != nil {
			return err
		}
		var stopped error
		err = parquet.Decode(data, codec.Options{}, func(row []byte) error {
			stopped = yieldAction(row, yield)
			return stopped
		})
		if stopped != nil {
			return stopped
		}
		if err != nil {
			return sink.Setupf("read %s: %w", name, err)
		}
	}
	return nil
}

func (l *deltaLog) checkpointState(ctx context.Context, parts []string) (*tableState, error) {
	state := new(tableState)
	err := l.eachCheckpointAction(ctx, parts, func(kind string, _ value.Value, line []byte) error {
		if !isStateAction(kind) {
			return nil
		}
		var a action
		if err := json.Unmarshal(line, &a); err != nil {
			return sink.Setupf("%s is damaged: %w", parts[0], err)
		}
		state.apply([]action{a})
		return nil
	})
	return state, err
}

// An actionKey is equal for two actions if the later one replaces the earlier. It is a digest, to save memory.
type actionKey [16]byte

// keyOf returns false for an action that is no part of the table's state.
func keyOf(kind string, body value.Value) (actionKey, bool) {
	var text string
	switch kind {
	case "protocol", "metaData":
		text = kind
	case "txn":
		text = kind + "\x00" + body.Field("appId").Text()
	case "domainMetadata":
		text = kind + "\x00" + body.Field("domain").Text()
	case "add", "remove":
		text = "file\x00" + logicalFile(body)
	default:
		return actionKey{}, false
	}
	digest := sha256.Sum256([]byte(text))
	return actionKey(digest[:]), true
}

// logicalFile names a data file together with its deletion vector.
func logicalFile(body value.Value) string {
	name := body.Field("path").Text()
	if decoded, err := url.PathUnescape(name); err == nil {
		name = decoded
	}
	vector := body.Field("deletionVector")
	if vector.IsNull() {
		return name
	}
	return fmt.Sprint(name, "\x00", vector.Field("storageType"), vector.Field("pathOrInlineDv"), vector.Field("offset"))
}

// replay yields the actions that make up one version of the table, the newest first.
// It keeps only the keys of the actions since the last checkpoint, however many files the table has.
func (l *deltaLog) replay(ctx context.Context, listing *logListing, version int64, yield actionFunc) error {
	base := listing.lastCheckpoint(version)
	replaced := map[actionKey]bool{}
	inCheckpoint := false
	yieldUnlessReplaced := func(kind string, body value.Value, line []byte) error {
		key, isState := keyOf(kind, body)
		if !isState || replaced[key] {
			return nil
		}
		if !inCheckpoint {
			replaced[key] = true
		}
		return yield(kind, body, line)
	}

	for ; version > base; version -= parallelFiles {
		commits, err := l.fetchBack(ctx, version, min(parallelFiles, version-base))
		if err != nil {
			return l.explainGap(listing, err)
		}
		for i, commit := range commits {
			if err := eachCommitAction(commit, yieldUnlessReplaced); err != nil {
				return fmt.Errorf("%s: %w", l.name(version-int64(i)), err)
			}
		}
	}
	inCheckpoint = true
	return l.eachCheckpointAction(ctx, listing.checkpoints[base], yieldUnlessReplaced)
}

// fetchBack fetches count commits at once, from a version back.
func (l *deltaLog) fetchBack(ctx context.Context, version, count int64) ([][]byte, error) {
	commits := make([][]byte, count)
	fetches, ctx := errgroup.WithContext(ctx)
	for i := range count {
		fetches.Go(func() (err error) {
			commits[i], err = l.container.Get(ctx, l.name(version-i))
			return err
		})
	}
	return commits, fetches.Wait()
}
