//go:build unix

package sinktest_test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sluice/shared/fake"
	"sluice/shared/sink"
	"sluice/shared/sink/sinktest"
)

const (
	speedColumns = ", columns: {id: bigint, lang: nvarchar(8), created: datetime2, likes: int, user: nvarchar(max), text: nvarchar(1000)}"
	speedBatch   = 2500
	speedLanes   = 4
)

// languages has each language as often as it is among a hundred tweets.
var languages = func() (all []string) {
	for language, share := range map[string]int{"en": 35, "ja": 18, "es": 11, "pt": 8, "ar": 7, "ko": 5, "fr": 4, "tr": 3, "th": 3, "ru": 3, "de": 2, "hi": 1} {
		all = append(all, strings.Fields(strings.Repeat(language+" ", share))...)
	}
	return all
}()

// tweets returns rows of 1 KB.
func tweets(count int) (rows []string) {
	words := strings.Fields(`morning coffee train 今日 天気 mañana \"quoted\" line\nbreak river weekend music garden really think 😀 &amp;`)
	for range count {
		row := fmt.Sprintf(`{"id":%d,"lang":%q,"created":"2026-01-02T03:04:05.678Z","likes":%d,"user":{"id":%d,"name":"Someone","followers":%d,"verified":false,"tags":["a","b"]},"text":"`,
			1<<60+rand.Int64N(1<<59), languages[rand.IntN(100)], rand.IntN(1000), rand.Int64N(1<<60), rand.IntN(1e6))
		for len(row) < 1015 {
			row += words[rand.IntN(len(words))] + " "
		}
		rows = append(rows, row+`"}`)
	}
	return rows
}

// TestServeFakes is the other process of BenchmarkSinks, so that the fakes' work is not counted.
func TestServeFakes(t *testing.T) {
	needs(t, "SLUICE_TEST_SERVE_FAKES")
	sql, cosmos := fake.NewSQLServer(), fake.NewCosmos("lang")
	sql.Latency, sql.Forget, cosmos.Latency, cosmos.Forget = 10*time.Millisecond, true, 10*time.Millisecond, true
	check(t, sql.Run(newOutput(t, "type: sql"+speedColumns, nil).definition()))
	fmt.Printf("%s\n%s\n", sql.ConnectionString(), cosmos.ConnectionString())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func startFakes(b *testing.B) settings {
	fakes := exec.CommandContext(b.Context(), os.Args[0], "-test.run=TestServeFakes")
	fakes.Env = append(os.Environ(), "SLUICE_TEST_SERVE_FAKES=1")
	_, _ = fakes.StdinPipe()
	out, _ := fakes.StdoutPipe()
	check(b, fakes.Start())
	s, lines := settings{}, bufio.NewScanner(out)
	for _, name := range []string{"Sql", "Cosmos"} {
		lines.Scan()
		s[name] = lines.Text()
	}
	return s
}

func usage() (cpu time.Duration, peakMB float64) {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
	if peakMB = float64(u.Maxrss) / 1024; runtime.GOOS == "darwin" {
		peakMB /= 1024
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), peakMB
}

// BenchmarkSinks writes batches from four partitions at once. The peak is the
// process's, so run one case at a time to read it.
func BenchmarkSinks(b *testing.B) {
	fakes := startFakes(b)
	for _, c := range []struct {
		name, keys string
		settings   settings
	}{
		{"sql", "type: sql", fakes},
		{"cosmos", "type: cosmos, partitionKey: lang", fakes},
		{"embedded-sql", "type: sql", nil},
		{"embedded-cosmos", "type: cosmos, partitionKey: lang", nil},
		{"json", "type: blob, container: lake", nil},
		{"csv", "type: blob, container: lake, format: csv", nil},
		{"avro", "type: blob, container: lake, format: avro", nil},
		{"parquet", "type: blob, container: lake, format: parquet", nil},
		{"delta", "type: blob, container: lake, format: delta, path: t", nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			out := newOutput(b, c.keys, c.settings).open()
			var batches []*sinktest.Batch
			for lane := range speedLanes {
				batches = append(batches, sinktest.NewBatch(0, tweets(speedBatch)...))
				batches[lane].Stream = fmt.Sprint("hub/", lane)
			}
			before, _ := usage()
			for b.Loop() {
				var lanes sync.WaitGroup
				for _, batch := range batches {
					lanes.Go(func() { writeNext(b, out, batch) })
				}
				lanes.Wait()
			}
			after, peak := usage()
			rows := float64(b.N * speedLanes * speedBatch)
			b.ReportMetric(rows/b.Elapsed().Seconds(), "rows/s")
			b.ReportMetric(rows/(after-before).Seconds(), "rows/cpu-s")
			b.ReportMetric(peak, "peak-MB")
		})
	}
}

func writeNext(b *testing.B, out sink.Sink, batch *sinktest.Batch) {
	batch.File.Number++
	for i := range batch.Rows {
		batch.Rows[i].At.Sequence += speedBatch
		batch.Rows[i].Origin.Sequence += speedBatch
	}
	if batch.WriteTo(b, out); len(batch.Rejected) > 0 {
		b.Error(batch.Rejected[0])
	}
}
