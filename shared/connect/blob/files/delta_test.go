package files_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/sinktest"
)

func TestDeltaKeepsValuesThatChangeType(t *testing.T) {
	l := newLake(t, "delta", "table")
	sinktest.NewBatch(0, `{"none":null}`).WriteTo(t, l.open())
	for i, row := range drifting {
		sinktest.NewBatch(1+i, row).WriteTo(t, l.open())
	}
	sinktest.NewBatch(3, `{"id":3,"price":"free","price__string":7}`, `{"id":"four","price":4}`).WriteTo(t, l.open())

	const columns = "id id__string price price__double price__string price__string__string big big__double tags"
	want := []string{
		"1||5||||9007199254740993||",
		`2|||5.5||||0.5|["x"]`,
		"3||||7|free|||",
		"|four|4||||||",
		"||||||||",
	}
	expectCells(t, sinktest.ReadAll(t, l.open()), columns, want...)
	expectCells(t, deltaRS(t)("read", l.path("table")), columns, want...)
}

const filesPerPartition, rowsPerFile = 20, 10

// writePartition writes all of a partition's files through a new sink, and calls afterFile after each.
func writePartition(l *lake, partition int, afterFile func()) {
	out := l.open()
	for file := range filesPerPartition {
		first := (partition*filesPerPartition + file) * rowsPerFile
		batch := sinktest.NewBatch(first/2, sinktest.Rows(first, first+rowsPerFile)...)
		batch.Stream = fmt.Sprint("hub/", partition)
		batch.WriteTo(l.t, out)
		afterFile()
	}
}

// Two processes write one table, each for its own partition. One is killed, and
// its successor starts from the beginning. Then delta-rs compacts the table.
func TestDeltaAfterTwoWritersAndAKill(t *testing.T) {
	const otherWriter = "SLUICE_TEST_DELTA_WRITER" // gives the second process the container's folder
	const allRows = 2 * filesPerPartition * rowsPerFile
	l := newLake(t, "delta", "table")
	if dir := os.Getenv(otherWriter); dir != "" {
		l.dir = dir
		writePartition(l, 1, func() { fmt.Println() })
		return
	}
	delta := deltaRS(t)

	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	other.Env = append(os.Environ(), otherWriter+"="+l.dir)
	progress, err := other.StdoutPipe()
	check(t, err)
	check(t, other.Start())
	bufio.NewScanner(progress).Scan() // wait for its first file
	written := 0
	writePartition(l, 0, func() {
		written++
		if written == 5 {
			_ = other.Process.Kill()
		}
	})
	_ = other.Wait()
	writePartition(l, 1, func() {})
	sinktest.Expect(t, delta("read", l.path("table")), sinktest.Rows(0, allRows))

	// With the commits cleaned up, only the checkpoint says what has been written.
	delta("compact", l.path("table"))
	commits, err := filepath.Glob(l.path("table/_delta_log/*.json"))
	check(t, err)
	slices.Sort(commits)
	for _, name := range commits[:len(commits)-1] {
		check(t, os.Remove(name))
	}
	writePartition(l, 1, func() {})
	withNewColumn := strings.Replace(sinktest.Row(allRows), "{", `{"late":1,`, 1)
	sinktest.NewBatch(1000, withNewColumn).WriteTo(t, l.open())
	sinktest.Expect(t, delta("read", l.path("table")), sinktest.Rows(0, allRows+1))
}

func TestDeltaRefusesATableWithRulesOfItsOwn(t *testing.T) {
	const commit = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"x","schemaString":"{\"type\":\"struct\",\"fields\":[]}","partitionColumns":["day"]}}`
	l := newLake(t, "delta", "table")
	check(t, os.MkdirAll(l.path("table/_delta_log"), 0o750))
	check(t, os.WriteFile(l.path("table/_delta_log/00000000000000000000.json"), []byte(commit), 0o600))

	batch := sinktest.NewBatch(0, sinktest.Row(0))
	err := l.open().Write(t.Context(), &batch.Batch)
	waitsForSetup := errors.Is(err, sink.ErrSetup) && strings.Contains(err.Error(), "partition columns")
	if !waitsForSetup || len(batch.Rejected) > 0 {
		t.Errorf("got %v and the rejections %v", err, batch.Rejected)
	}
}
