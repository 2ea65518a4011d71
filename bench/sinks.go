package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"sluice/shared/testkit/fake"
)

// kilobyteTweets have the skewed languages of tweets, and the size that ASA's own figures are for.
var kilobyteTweets = input{"kilobyte-tweets.json", 100_000, lines(func(g *generator) object {
	g.now = g.now.Add(time.Millisecond)
	lang, words := g.language()
	tweet := object{
		"id", 1_900_000_000_000_000_000 + g.Int64N(1<<56), "lang", lang, "created_at", g.now.Format(time.RFC3339Nano),
		"favorite_count", g.IntN(900), "user", g.account(), "text", "",
	}
	text := ""
	for size := len(marshal(tweet)); size+len(text) < 1000; {
		text += g.phrase(words, 3, 5) + " "
	}
	tweet[len(tweet)-1] = text
	return tweet
})}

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
	sql, cosmos := fake.NewSQLServer(), fake.NewCosmos("lang")
	defer sql.Close()
	defer cosmos.Close()
	sql.Latency, sql.Forget, cosmos.Latency, cosmos.Forget = 10*time.Millisecond, true, 10*time.Millisecond, true
	n := b.events(kilobyteTweets)
	requests, err := b.requests(kilobyteTweets, n, 2500)
	if err := errors.Join(err, sql.Run(tweetTable), os.Setenv("FakeSql", sql.ConnectionString()), os.Setenv("FakeCosmos", cosmos.ConnectionString())); err != nil {
		return err
	}
	header("1-KB events of one partition through `serve`, in thousands:", "Output", "A CPU-second", "A second", "Peak MB")
	for _, output := range [][2]string{{"sql", "connection: FakeSql"}, {"cosmos", "connection: FakeCosmos, partitionKey: lang"}} {
		dir, err := b.writeApp("SELECT * FROM events", fmt.Sprintf("inputs: {events: {hub: events, partitions: 1}}\noutputs: {output: {type: %s, %s}}\n", output[0], output[1]), "job")
		if err != nil {
			return err
		}
		var elapsed time.Duration
		var peak string
		took, err := b.race(func() (time.Duration, error) {
			s, err := b.start(dir, false)
			if err != nil {
				return 0, err
			}
			err = s.postAll("job", requests)
			elapsed = time.Since(s.started)
			err = s.stop(cmp.Or(err, s.confirm()))
			peak = peakMB(s.cmd.ProcessState)
			return cpuTime(s.cmd.ProcessState), err
		}, func() (time.Duration, error) { return elapsed, nil })
		if err != nil {
			return err
		}
		row(output[0], rate(n, took[0]), rate(n, took[1]), peak)
	}
	return nil
}
