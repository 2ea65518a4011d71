package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"sluice/shared/testkit/fake"
)

const tweetTable = `CREATE TABLE [output] (
    [id] bigint,
    [lang] nvarchar(8),
    [created_at] datetime2,
    [favorite_count] int,
    [user] nvarchar(max),
    [text] nvarchar(1100)
);`

// sinkTable times `serve` through the real clients. The fakes run in this
// process, so their work is not counted.
func (b *bench) sinkTable() error {
	header("1-KB events of one partition through `serve`, in thousands:",
		"Output", "A CPU-second", "A second", "Peak MB")
	if err := b.sinkRow("sql", "connection: FakeSql"); err != nil {
		return err
	}
	return b.sinkRow("cosmos", "connection: FakeCosmos, partitionKey: lang")
}

// startFakes starts empty services. A table that kept its marks would drop the next run's rows unread.
func startFakes() (stop func(), err error) {
	const latency = 10 * time.Millisecond
	sql := fake.NewSQLServer()
	sql.Latency = latency
	sql.Forget = true
	cosmos := fake.NewCosmos("lang")
	cosmos.Latency = latency
	cosmos.Forget = true
	stop = func() {
		sql.Close()
		cosmos.Close()
	}
	return stop, errors.Join(
		sql.Run(tweetTable),
		os.Setenv("FakeSql", sql.ConnectionString()),
		os.Setenv("FakeCosmos", cosmos.ConnectionString()),
	)
}

func (b *bench) sinkRow(outputType, keys string) error {
	events := b.events(kilobyteTweets)
	requests, err := b.requests(kilobyteTweets, events, 2500)
	if err != nil {
		return err
	}
	config := oneInput + fmt.Sprintf("outputs: {output: {type: %s, %s}}\n", outputType, keys)
	dir, err := b.writeApp("SELECT * FROM events", config, "job")
	if err != nil {
		return err
	}
	var elapsed time.Duration
	var peak string
	serve := func() (time.Duration, error) {
		stopFakes, err := startFakes()
		defer stopFakes()
		if err != nil {
			return 0, err
		}
		s, err := b.startServe(dir)
		if err != nil {
			return 0, err
		}
		err = s.postAll("job", requests)
		elapsed = time.Since(s.started)
		err = s.stop(cmp.Or(err, s.checkNoDeadLetters()))
		peak = peakMB(s.cmd.ProcessState)
		return cpuTime(s.cmd.ProcessState), err
	}
	took, err := b.race(serve, reading(&elapsed))
	if err != nil {
		return err
	}
	row(outputType, rate(events, took[0]), rate(events, took[1]), peak)
	return nil
}
