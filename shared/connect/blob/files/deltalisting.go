package files

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A checkpointHint is the content of _last_checkpoint. It can be missing or old, and only saves listing.
type checkpointHint struct {
	Version int64 `json:"version"`
	Size    int64 `json:"size"` // the number of actions
}

func (l *deltaLog) hintName() string { return l.logFolder() + "_last_checkpoint" }

// A logListing is what the names in a log tell.
type logListing struct {
	newest          int64              // -1 for a new table
	checkpoints     map[int64][]string // the parts of each whole checkpoint, by its version
	hasV2Checkpoint bool
	hint            checkpointHint
}

// lastCheckpoint returns the version of the newest checkpoint up to a version, or -1.
func (g *logListing) lastCheckpoint(upTo int64) int64 {
	last := int64(-1)
	for version := range g.checkpoints {
		if version <= upTo {
			last = max(last, version)
		}
	}
	return last
}

// listRecent lists the log from about its last checkpoint on, or all of it if the hint is of no use.
func (l *deltaLog) listRecent(ctx context.Context) (*logListing, error) {
	data, err := l.container.Get(ctx, l.hintName())
	if ignoreNotFound(err) != nil {
		return nil, err
	}
	var hint checkpointHint
	if json.Unmarshal(data, &hint) == nil {
		names, err := l.listFrom(ctx, hint.Version)
		if err != nil {
			return nil, err
		}
		if listing := l.parseListing(names); listing.checkpoints[hint.Version] != nil {
			listing.hint = hint
			return listing, nil
		}
	}
	names, err := l.container.List(ctx, l.logFolder())
	return l.parseListing(names), err
}

// A store lists only by prefix, so the log is listed in blocks of versions that differ in their last three digits.
const blockSize = 1000

func (l *deltaLog) listBlock(ctx context.Context, block int64) ([]string, error) {
	return l.container.List(ctx, fmt.Sprintf("%s%017d", l.logFolder(), block))
}

// listFrom lists from a version's block until a block is empty.
func (l *deltaLog) listFrom(ctx context.Context, version int64) (all []string, _ error) {
	for block := version / blockSize; ; block++ {
		names, err := l.listBlock(ctx, block)
		if err != nil || len(names) == 0 {
			return all, err
		}
		all = append(all, names...)
	}
}

// splitLogName splits the name of a commit, a checkpoint or a checksum into its version and the rest.
func (l *deltaLog) splitLogName(name string) (version int64, extension string, ok bool) {
	digits, extension, _ := strings.Cut(strings.TrimPrefix(name, l.logFolder()), ".")
	version, err := strconv.ParseInt(digits, 10, 64)
	return version, extension, err == nil && len(digits) == 20
}

var checkpointPart = regexp.MustCompile(`^checkpoint\.\d{10}\.(\d{10})\.parquet$`)

func (l *deltaLog) parseListing(names []string) *logListing {
	listing := &logListing{newest: -1, checkpoints: map[int64][]string{}}
	// Writers that race can split one version's checkpoint in different ways.
	type split struct{ version, parts int64 }
	partsFound := map[split][]string{}
	for _, name := range names {
		version, extension, ok := l.splitLogName(name)
		isCheckpoint := strings.HasPrefix(extension, "checkpoint.")
		if !ok || extension != "json" && !isCheckpoint {
			continue
		}
		listing.newest = max(listing.newest, version)
		if !isCheckpoint {
			continue
		}
		key := split{version: version, parts: 1}
		if match := checkpointPart.FindStringSubmatch(extension); match != nil {
			key.parts, _ = strconv.ParseInt(match[1], 10, 64) // the pattern has checked it
		} else if extension != "checkpoint.parquet" {
			listing.hasV2Checkpoint = true
			continue
		}
		partsFound[key] = append(partsFound[key], name)
		if int64(len(partsFound[key])) == key.parts {
			listing.checkpoints[version] = partsFound[key]
		}
	}
	return listing
}
