package main

import (
	"fmt"
	"net/http"
	"time"
)

// The last event also goes to a table of its own, which is cheap to watch.
const (
	devQuery = `SELECT CallId, Agent, DurationInSeconds, CreatedAt INTO calls FROM events
		SELECT CallId INTO done FROM events WHERE CallId = 'last'`
	devConfig = `inputs: {events: {hub: events, partitions: 1}}
outputs: {calls: {type: sql, table: Calls}, done: {type: sql, table: Done}}
`
)

func (b *bench) devTable() error {
	const batchSize = 1000
	var batches [][]byte
	g, events := newGenerator(b.seed), b.events(someCalls)
	for sent := 0; sent < events; sent += batchSize {
		batch := make([]object, min(batchSize, events-sent))
		for i := range batch {
			call := g.call()
			if sent+i == events-1 {
				call[1] = "last"
			}
			batch[i] = object{"Body", marshal(call)}
		}
		batches = append(batches, []byte(marshal(batch)))
	}
	dir, err := b.writeApp(devQuery, devConfig, "calls")
	if err != nil {
		return err
	}
	took, err := b.race(func() (time.Duration, error) {
		s, err := b.start(dir, true)
		if err != nil {
			return 0, err
		}
		took, err := b.carry(s, batches, events)
		return took, s.stop(err)
	})
	if err != nil {
		return err
	}
	header("`dev`, from REST batches to an embedded table, by the clock:", "Events", "Thousands a second")
	row(fmt.Sprint(events), rate(events, took[0]))
	return nil
}

func (b *bench) carry(s *server, batches [][]byte, events int) (time.Duration, error) {
	start := time.Now()
	for _, batch := range batches {
		if _, err := s.call(http.MethodPost, "/events/messages", "application/vnd.microsoft.servicebus.json", batch); err != nil {
			return 0, err
		}
	}
	if _, err := b.await(s, "done", 1); err != nil {
		return 0, err
	}
	landed, err := b.await(s, "calls", events)
	return landed.Sub(start), err
}

// await returns the start of the first look that found all of an output's rows.
func (b *bench) await(s *server, output string, want int) (time.Time, error) {
	for ; ; time.Sleep(200 * time.Millisecond) {
		var rows lineCounter
		now := time.Now()
		if _, err := onCores(1, b.sluice, s.flags("rows", "calls", output)...).run(&rows); err != nil || int(rows) == want {
			return now, err
		}
		if now.Sub(s.started) > 5*time.Minute {
			return now, fmt.Errorf("%s has %d rows of %d", output, rows, want)
		}
	}
}
