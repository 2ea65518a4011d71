package files_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/outputtest"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

func (l *lake) glob(pattern string) []string {
	names, err := filepath.Glob(l.path("table/_delta_log/" + pattern))
	check(l.t, err)
	return names
}

// lastCheckpoint returns what _last_checkpoint says.
func (l *lake) lastCheckpoint() (hint struct{ Version, Size int }) {
	text, err := os.ReadFile(l.path("table/_delta_log/_last_checkpoint"))
	check(l.t, err)
	check(l.t, json.Unmarshal(text, &hint))
	return hint
}

// dropCommitsBeforeTheCheckpoint cleans up the log as another writer would.
func (l *lake) dropCommitsBeforeTheCheckpoint() {
	for version := range l.lastCheckpoint().Version {
		for _, name := range l.glob(fmt.Sprintf("%020d.*", version)) {
			check(l.t, os.Remove(name))
		}
	}
}

// writeFiles writes a stream's files, each with the suite's row of the same number.
func writeFiles(t *testing.T, out sink.Sink, stream string, from, to int) {
	for n := from; n < to; n++ {
		batch := sinktest.NewBatch(n, sinktest.Row(n))
		batch.Stream = stream
		batch.WriteTo(t, out)
	}
}

func TestEachRowLandsOnceAcrossCheckpointsAndCleanUps(t *testing.T) {
	l := newLake(t, "delta", "table")
	idle := l.open()
	writeFiles(t, idle, "a", 0, 2)
	writeFiles(t, l.open(), "b", 2, 29)
	if got := l.lastCheckpoint(); got.Version != 29 || got.Size != 33 { // 29 files, 2 streams, protocol and metaData
		t.Fatalf("the last checkpoint is %+v", got)
	}
	l.dropCommitsBeforeTheCheckpoint()
	check(t, os.Remove(l.commitPath(29))) // now only the checkpoint knows the transactions

	writeFiles(t, l.open(), "a", 0, 2)
	writeFiles(t, l.open(), "b", 28, 29)
	writeFiles(t, idle, "a", 29, 30) // the version that it would take next is free again
	sinktest.Expect(t, l.rows(), sinktest.Rows(0, 30))

	delta := deltaRS(t)
	sinktest.Expect(t, delta("read", l.path("table")), sinktest.Rows(0, 30))
	expectLines(t, delta("transaction", l.path("table"), "sluice/job/out/b"), "28")
}

func TestOurCheckpointCarriesOnFromAnotherWriters(t *testing.T) {
	delta := deltaRS(t)
	l := newLake(t, "delta", "table")
	table := l.path("table")
	schema := structOf(field("k", "string"), field("seen", "timestamp_ntz"))
	delta("create", table, schema, "delta.enableChangeDataFeed=true", "delta.checkpointInterval=7")
	writeFiles(t, l.open(), "a", 0, 4)
	delta("compact", table)
	l.dropCommitsBeforeTheCheckpoint()
	theirs := l.lastCheckpoint().Version

	writeFiles(t, l.open(), "a", 3, 5)
	delta("delete", table, `k = 'k''"0'`)
	writeFiles(t, l.open(), "a", 5, 12)
	if l.lastCheckpoint().Version <= theirs {
		t.Fatal("there is no checkpoint after the one of delta-rs")
	}
	l.dropCommitsBeforeTheCheckpoint()
	sinktest.Expect(t, delta("read", table), sinktest.Rows(1, 12))
	sinktest.Expect(t, l.rows(), sinktest.Rows(1, 12))
	if got := delta("tombstones", table); len(got) < 5 { // four files were compacted, and that one rewritten
		t.Errorf("VACUUM finds only %q", got)
	}
}

func TestACheckpointKeepsWhatOtherWritersNeed(t *testing.T) {
	query := duckDB(t)
	const (
		protocol = `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"],` +
			`"writerFeatures":["deletionVectors","domainMetadata"]}}`
		vector = `"deletionVector":{"storageType":"u","pathOrInlineDv":"v","offset":1,"sizeInBytes":9,"cardinality":2}`
	)
	now := time.Now().UnixMilli()
	l := newLake(t, "delta", "table")
	l.putCommit(0, protocol, metaData(structOf(), `,"configuration":{"delta.checkpointInterval":"2"}`),
		`{"add":{"path":"a%2Db"}}`, `{"add":{"path":"old"}}`, `{"txn":{"appId":"spark","version":1}}`,
		`{"domainMetadata":{"domain":"kept","configuration":"{}"}}`, `{"domainMetadata":{"domain":"gone"}}`)
	l.putCommit(1, `{"add":{"path":"a-b","tags":{"t":"1"},`+vector+`}}`,
		fmt.Sprintf(`{"remove":{"path":"a-b","deletionTimestamp":%d}}`, now),
		`{"remove":{"path":"old","deletionTimestamp":1}}`, `{"txn":{"appId":"spark","version":2}}`,
		`{"domainMetadata":{"domain":"gone","removed":true}}`, `{"cdc":{"path":"changes"}}`)
	l.write(0, `{}`)

	const sql = `SELECT concat_ws(' ', add.path, add.tags, add.deletionVector.cardinality, '-' || remove.path,
		txn.appId, txn.version, domainMetadata.domain, protocol.readerFeatures, metaData.id) AS line
		FROM '%s' WHERE coalesce(add.path, '') NOT LIKE 'part-%%'`
	expectCells(t, query(fmt.Sprintf(sql, l.glob("*.checkpoint.parquet")[0])), "line",
		"-a-b", "[deletionVectors]", "a-b {t=1} 2", "kept", "sluice/job/out/hub/0 0", "spark 2", "x")
}

func TestACheckpointInPartsCountsOnlyWhenWhole(t *testing.T) {
	l := newLake(t, "delta", "table")
	writeFiles(t, l.open(), "a", 0, 9)
	l.dropCommitsBeforeTheCheckpoint()
	check(t, os.Remove(l.commitPath(9)))
	whole := l.glob("*.checkpoint.parquet")[0]
	part := strings.TrimSuffix(whole, "parquet") + "%010d.0000000002.parquet"
	check(t, os.Rename(whole, fmt.Sprintf(part, 1)))
	sinktest.ExpectSetup(t, l.open(), "lacks a commit")

	noActions := newLake(t, "parquet", "")
	noActions.write(0, `{}`)
	check(t, os.Rename(noActions.firstFile(), fmt.Sprintf(part, 2)))
	writeFiles(t, l.open(), "a", 8, 10)
	sinktest.Expect(t, l.rows(), sinktest.Rows(0, 10))
}

func TestALongLogGetsItsCheckpointInStepsAndThenStartsCheaply(t *testing.T) {
	const commits = 2500
	l := newLake(t, "delta", "table")
	writeFiles(t, l.open(), "a", 0, 1)
	for version := 2; version < commits; version++ {
		l.putCommit(version, `{"commitInfo":{}}`)
	}
	writeFiles(t, l.open(), "a", 1, 2)
	first := l.lastCheckpoint().Version
	writeFiles(t, l.open(), "a", 2, 3)
	if second := l.lastCheckpoint().Version; first != 1999 || second != commits+1 {
		t.Errorf("the checkpoints are at %d and %d", first, second)
	}

	var calls []string
	cold := l.openWith(func(call, name string) error {
		calls = append(calls, call+" "+name)
		return nil
	})
	writeFiles(t, cold, "a", 3, 4)
	opensCheckpoint := strings.Contains(fmt.Sprint(calls), ".checkpoint")
	if len(calls) > 8 || opensCheckpoint || slices.Contains(calls, "list table/_delta_log/") {
		t.Errorf("a cold start and a commit made the calls %q", calls)
	}
	sinktest.Expect(t, l.rows(), sinktest.Rows(0, 4))
}

func TestAFailedCheckpointIsReportedAndHoldsUpNoRows(t *testing.T) {
	for _, failing := range []string{".checkpoint.parquet", "_last_checkpoint"} {
		l := newLake(t, "delta", "table")
		out := l.openWith(func(call, name string) error {
			if call == "create" && strings.HasSuffix(name, failing) {
				return errors.New("no room")
			}
			return nil
		})
		writeFiles(t, out, "hub/0", 0, 8)
		err := out.Write(t.Context(), &sinktest.NewBatch(8, sinktest.Row(8)).Batch)
		if !strings.Contains(fmt.Sprint(err), "its checkpoint failed") {
			t.Errorf("got %v", err)
		}
		writeFiles(t, out, "hub/0", 8, 12)
		writeFiles(t, l.open(), "hub/0", 11, 13)
		sinktest.Expect(t, l.rows(), sinktest.Rows(0, 13))
	}
}

// backdate makes one of our commits 40 days old.
func (l *lake) backdate(version int) {
	commit, err := os.ReadFile(l.commitPath(version))
	check(l.t, err)
	_, afterTimestamp, _ := strings.Cut(string(commit), ",")
	timestamp := time.Now().AddDate(0, 0, -40).UnixMilli()
	l.putCommit(version, fmt.Sprintf(`{"commitInfo":{"timestamp":%d,%s`, timestamp, afterTimestamp))
}

func TestACleanUpListsOnlyTheOldEndOfTheLog(t *testing.T) {
	const first = 41_985 // the log was cleaned up to here, and it will cross into the next thousand
	l := newLake(t, "delta", "table")
	writeFiles(t, l.open(), "a", 0, 9)
	l.dropCommitsBeforeTheCheckpoint()
	for _, name := range l.glob("*9.*") {
		check(t, os.Rename(name, strings.Replace(name, "00009.", fmt.Sprint(first, "."), 1)))
	}
	writeFiles(t, l.open(), "a", 9, 29)
	l.backdate(first + 10)
	l.backdate(first + 20)

	out := l.openWith(func(call, name string) error {
		if call == "list" && name == "table/_delta_log/" {
			t.Error("the whole log was listed")
		}
		return nil
	})
	writeFiles(t, out, "a", 29, 39)
	l.backdate(first)
	writeFiles(t, out, "a", 39, 49)
	expectLines(t, l.glob("0*")[:1], strings.Replace(l.commitPath(first+20), ".json", ".checkpoint.parquet", 1))
	sinktest.Expect(t, l.rows(), sinktest.Rows(0, 49))
}

func TestTheLogIsCleanedUpAsTheTableAsks(t *testing.T) {
	for properties, oldest := range map[string]int{
		``: 9,
		`"delta.logRetentionDuration":"interval 60 days"`: 0,
		`"delta.logRetentionDuration":"a long time"`:      0,
		`"delta.enableExpiredLogCleanup":"false"`:         0,
	} {
		l := newLake(t, "delta", "table")
		l.putCommit(0, plainProtocol, metaData(structOf(), `,"configuration":{`+properties+`}`))
		writeFiles(t, l.open(), "a", 0, 20)
		l.backdate(9)

		writeFiles(t, l.open(), "a", 20, 30)
		if got := l.glob("*.json")[0]; got != l.commitPath(oldest) {
			t.Errorf("with {%s}, the oldest commit is %s, want %d", properties, got, oldest)
		}
		sinktest.Expect(t, l.rows(), sinktest.Rows(0, 30))
	}
}

func TestASinkNoticesThatItsTableWasMadeAnew(t *testing.T) {
	l := newLake(t, "delta", "table")
	out := l.open()
	writeFiles(t, out, "a", 0, 3)
	check(t, os.RemoveAll(l.path("table")))
	writeFiles(t, out, "a", 3, 5)
	sinktest.Expect(t, l.rows(), sinktest.Rows(3, 5))
}

func TestCheckpointsOnAzurite(t *testing.T) {
	settings := outputtest.Settings{"AzureWebJobsStorage": testenv.Need(t, "SLUICE_TEST_STORAGE")}
	keys := "type: blob, container: sluice-test, format: delta, path: " + testenv.UniqueName()
	o := outputtest.New(t, keys+outputtest.Declared, settings)
	writeFiles(t, o.Open(), "a", 0, 15)
	writeFiles(t, o.Open(), "a", 14, 25) // the second checkpoint replaces _last_checkpoint
	sinktest.Expect(t, o.Rows(), sinktest.Rows(0, 25))
}
