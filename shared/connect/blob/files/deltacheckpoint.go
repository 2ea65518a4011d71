package files

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"sluice/shared/format/parquetfmt"
	"sluice/shared/format/table"
	"sluice/shared/query/value"
	"sluice/shared/runtime/store"
)

const (
	// A checkpoint lists every file. So a larger table gets one less often, which
	// keeps the cost for each commit level, until readers would have too many commits to read.
	minCheckpointInterval = 10
	maxCheckpointInterval = 200
	actionsPerCommit      = 100

	// maxCheckpointStep bounds the commits that one Write reads, in a long log that has no checkpoint yet.
	maxCheckpointStep = 2000
)

// checkpointInterval returns the number of commits from a checkpoint of so many actions to the next.
func (s *tableState) checkpointInterval(actions int64) int64 {
	chosen, err := strconv.ParseInt(s.property("delta.checkpointInterval"), 10, 64)
	if err == nil && chosen > 0 {
		return chosen
	}
	return min(max(actions/actionsPerCommit, minCheckpointInterval), maxCheckpointInterval)
}

// property returns a table property in lower case. It is empty if the table lacks it.
func (s *tableState) property(name string) string {
	if s.Metadata == nil {
		return ""
	}
	return strings.ToLower(s.Metadata.Configuration[name])
}

// takesOurCheckpoints is false for a table that asks for statistics in a form that we do not write.
func (s *tableState) takesOurCheckpoints() bool {
	return s.property("delta.checkpoint.writeStatsAsStruct") != "true" &&
		s.property("delta.checkpoint.writeStatsAsJson") != "false"
}

// checkpointIfDue follows a commit. Its error shows in the job's status, but holds up no
// rows: the Write that is tried again finds its commit, and the next try is an interval later.
func (l *deltaLog) checkpointIfDue(ctx context.Context) error {
	newest := l.next - 1
	if newest < l.checkpointDue || !l.takesOurCheckpoints() {
		return nil
	}
	l.checkpointDue = newest + minCheckpointInterval
	if err := l.checkpoint(ctx, newest); err != nil {
		return fmt.Errorf("the rows are in the Delta table %s, but its checkpoint failed: %w", l.folder, err)
	}
	return nil
}

func (l *deltaLog) checkpoint(ctx context.Context, newest int64) error {
	listing, err := l.listRecent(ctx)
	if err != nil {
		return err
	}
	last := listing.lastCheckpoint(listing.newest)
	if due := last + l.checkpointInterval(listing.hint.Size); newest < due { // another writer has made one
		l.checkpointDue = due
		return nil
	}

	hint := checkpointHint{Version: min(newest, last+maxCheckpointStep)}
	hint.Size, err = l.writeCheckpoint(ctx, listing, hint.Version)
	if err != nil {
		return err
	}
	if err := l.replaceHint(ctx, hint); err != nil {
		return err
	}
	l.checkpointDue = hint.Version + l.checkpointInterval(hint.Size)
	if hint.Version < newest {
		return nil
	}
	return l.cleanUp(ctx)
}

var errStopped = errors.New("the checkpoint's writer stopped")

// writeCheckpoint streams the table's actions at a version into one file, and returns their number.
func (l *deltaLog) writeCheckpoint(ctx context.Context, listing *logListing, version int64) (actions int64, _ error) {
	tombstonesFrom := l.retainedFrom("delta.deletedFileRetentionDuration", week)
	var replayErr error
	rows := func(yield func([]byte) bool) {
		replayErr = l.replay(ctx, listing, version, func(kind string, body value.Value, line []byte) error {
			if hasLapsed(kind, body, tombstonesFrom) {
				return nil
			}
			actions++
			if !yield(line) {
				return errStopped
			}
			return nil
		})
	}
	data, err := parquetfmt.EncodeGrid(table.NewGrid(checkpointSchema, rows))
	if err != nil {
		return 0, err
	}
	if replayErr != nil {
		return 0, replayErr
	}
	name := fmt.Sprintf("%s%020d.checkpoint.parquet", l.logFolder(), version)
	return actions, ignoreExists(l.container.Create(ctx, name, data))
}

// hasLapsed reports whether a checkpoint leaves out an action that nothing has replaced.
// A transaction never lapses, since it keeps a repeated Write from landing twice.
func hasLapsed(kind string, body value.Value, tombstonesFrom time.Time) bool {
	switch kind {
	case "domainMetadata":
		return body.Field("removed").Bool()
	case "remove":
		removed := body.Field("deletionTimestamp")
		return removed.Kind() == value.Bigint && removed.Int() < tombstonesFrom.UnixMilli()
	}
	return false
}

// replaceHint takes two steps, since a store cannot overwrite. A reader that comes
// between them lists the whole log, and one that finds an older writer's hint lists a little more.
func (l *deltaLog) replaceHint(ctx context.Context, hint checkpointHint) error {
	if err := l.container.Delete(ctx, l.hintName()); err != nil {
		return err
	}
	return ignoreExists(l.container.Create(ctx, l.hintName(), jsonOf(hint)))
}

func ignoreExists(err error) error {
	if errors.Is(err, store.ErrExists) {
		return nil
	}
	return err
}

// checkpointSchema has each field of the actions of a table that Sluice writes to.
var checkpointSchema = func() *table.Column {
	column := func(kind table.Kind) func(string, ...*table.Column) *table.Column {
		return func(name string, children ...*table.Column) *table.Column {
			return &table.Column{Name: name, Kind: kind, Children: children}
		}
	}
	var (
		record  = column(table.Struct)
		text    = column(table.String)
		long    = column(table.Long)
		integer = column(table.Integer)
		boolean = column(table.Boolean)
	)
	texts := func(name string) *table.Column { return column(table.Array)(name, text("")) }
	textMap := func(name string) *table.Column { return column(table.Map)(name, text(""), text("")) }
	vector := record("deletionVector",
		text("storageType"), text("pathOrInlineDv"), integer("offset"), integer("sizeInBytes"), long("cardinality"))

	return record("",
		record("txn", text("appId"), long("version"), long("lastUpdated")),
		record("add", text("path"), textMap("partitionValues"), long("size"), long("modificationTime"),
			boolean("dataChange"), text("stats"), textMap("tags"), vector),
		record("remove", text("path"), long("deletionTimestamp"), boolean("dataChange"),
			boolean("extendedFileMetadata"), textMap("partitionValues"), long("size"), vector),
		record("metaData", text("id"), text("name"), text("description"),
			record("format", text("provider"), textMap("options")),
			text("schemaString"), texts("partitionColumns"), textMap("configuration"), long("createdTime")),
		record("protocol", integer("minReaderVersion"), integer("minWriterVersion"),
			texts("readerFeatures"), texts("writerFeatures")),
		record("domainMetadata", text("domain"), text("configuration"), boolean("removed")),
	)
}()
