package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/shared/query/value"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/stream"
	"sluice/shared/testkit/stagetest"
)

// These tests run on a fake clock, where a call that waits for something that
// hangs is a deadlock, and not just slow.

// start runs the rig's job with deliveries in the background, as a handler does.
func start(t *testing.T, r *stagetest.Rig) *pipeline.Pipeline {
	group := instance.NewGroup()
	t.Cleanup(func() {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		group.Stop(now)
	})

	config := pipeline.Config{
		Name:       "j",
		Deployment: "1",
		Program:    r.Job.Program,
		Inputs:     r.Job.Inputs,
		Store:      r.Store,
		Start:      value.MinTime,
		Instance:   "a",
		Background: group.Go,
		Tuning:     r.Tuning,
		Now:        r.Now,
		Log:        slog.New(slog.DiscardHandler),
	}
	for _, f := range r.Job.Flows {
		config.Outputs = append(config.Outputs, f.Output)
	}
	return pipeline.New(config)
}

// send gives a partition one event. It fails unless the batch is done without
// waiting for anything.
func send(r *stagetest.Rig, p *pipeline.Pipeline, partition int, body string) {
	r.T.Helper()
	done := make(chan error, 1)
	batch := &stream.Batch{Partition: strconv.Itoa(partition), Events: r.Send(partition, body)}
	go func() { done <- p.Process(r.T.Context(), 0, batch) }()
	synctest.Wait()
	select {
	case err := <-done:
		r.Must(err)
	default:
		r.T.Fatalf("the batch %s is waiting", body)
	}
}

// slow returns a sink whose writes wait until it is opened.
func slow() (_ *stagetest.Sink, open func()) {
	gate := make(chan struct{})
	s := stagetest.Cursor()
	s.Before = func(ctx context.Context) error {
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s, func() {
		close(gate)
		synctest.Wait()
	}
}

func TestASlowOutputDelaysNoDirectRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := stagetest.Idempotent()
		webhook, open := slow()
		r := stagetest.New(t, "SELECT v INTO a FROM i SELECT v INTO b FROM i", table, webhook)
		p := start(t, r)
		send(r, p, 0, `{"v":1}`)
		send(r, p, 0, `{"v":2}`)
		table.Want(t, `{"v":1}`, `{"v":2}`)

		open()
		webhook.Want(t, `{"v":1}`, `{"v":2}`)
	})
}

func TestASlowOutputDelaysNeitherTheMergeNorAnotherOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := stagetest.Idempotent()
		webhook, open := slow()
		r := stagetest.New(t, `
			SELECT COUNT(*) AS n INTO a FROM i GROUP BY TumblingWindow(minute, 1)
			SELECT COUNT(*) AS n INTO b FROM i GROUP BY TumblingWindow(minute, 1)`, table, webhook)
		p := start(t, r)
		for range 4 {
			r.Skip(time.Minute + time.Second)
			send(r, p, 0, "{}")
		}
		table.Want(t, `{"n":1}`, `{"n":1}`)

		for range 2 {
			r.Skip(time.Minute)
			r.Must(p.Tick(t.Context()))
		}
		synctest.Wait()
		all := slices.Repeat([]string{`{"n":1}`}, 4)
		table.Want(t, all...)

		open()
		webhook.Want(t, all...)
	})
}

func TestAHungStoreDelaysNoDirectRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := stagetest.Idempotent()
		r := stagetest.New(t, "SELECT v INTO a FROM i", table)
		hanging := &stagetest.HangingStore{Store: r.Store}
		r.Store = hanging
		p := start(t, r)
		send(r, p, 0, `{"v":1}`)

		// Both the tick and a heartbeat are now stuck in the store.
		hanging.Hangs.Store(true)
		r.Skip(r.Tuning.Heartbeat)
		go p.Tick(t.Context()) //nolint:errcheck // it ends with the test
		send(r, p, 0, `{"v":2}`)
		send(r, p, 0, `{"v":3}`)
		if waiting := hanging.Waiting.Load(); waiting != 2 {
			t.Errorf("%d calls hang", waiting)
		}
		table.Want(t, `{"v":1}`, `{"v":2}`, `{"v":3}`)
	})
}

func TestBatchesTicksAndDeliveriesSideBySideGiveEachRowOnce(t *testing.T) {
	const batches = 200
	copies, totals := stagetest.Cursor(), stagetest.Cursor()
	r := stagetest.New(t, `
		SELECT v INTO a FROM i
		SELECT COUNT(*) AS n INTO b FROM i GROUP BY v, TumblingWindow(second, 5)`, copies, totals)
	r.Tuning.BlockSize, r.Tuning.SnapshotMin = 2, 3
	r.Tuning.MergeEvery, r.Tuning.Claim = 0, time.Hour
	p := start(t, r)

	var work errgroup.Group
	for partition := range 2 {
		work.Go(func() error {
			for i := range batches {
				r.Skip(time.Second)
				events := r.Send(partition, fmt.Sprintf(`{"v":%d}`, partition*batches+i))
				batch := &stream.Batch{Partition: strconv.Itoa(partition), Events: events}
				if err := errors.Join(p.Process(t.Context(), 0, batch), p.Tick(t.Context())); err != nil {
					return err
				}
			}
			return nil
		})
	}
	r.Must(work.Wait())
	for done := false; !done; {
		var err error
		done, err = p.Finish(t.Context())
		r.Must(err)
	}

	distinct := slices.Compact(slices.Sorted(slices.Values(copies.Rows())))
	if len(copies.Rows()) != 2*batches || len(distinct) != 2*batches {
		t.Errorf("%d rows, of which %d differ", len(copies.Rows()), len(distinct))
	}
	totals.Want(t, slices.Repeat([]string{`{"n":1}`}, 2*batches)...)
}

func TestALaneSlowsDownUntilAShardedMergeHasCaughtUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := stagetest.Idempotent()
		r := stagetest.New(t, "SELECT LAG(v) OVER (PARTITION BY v LIMIT DURATION(day, 1)) AS p INTO a FROM i", table)
		r.Tuning.StateBytes = 1000
		r.Tuning.RoundSegments = 4
		p := start(t, r)
		sendToBoth := func(v int) {
			send(r, p, 0, fmt.Sprintf(`{"v":%d}`, v))
			send(r, p, 1, fmt.Sprintf(`{"v":%d}`, -v))
		}
		for v := range 20 {
			r.Skip(r.Tuning.MergeEvery)
			sendToBoth(v)
		}
		// These come faster than merges are due.
		for v := range 10 {
			r.Skip(time.Millisecond)
			sendToBoth(100 + v)
		}

		var returned atomic.Bool
		go func() {
			p.SlowDown(t.Context(), 0, "0")
			returned.Store(true)
		}()
		time.Sleep(time.Second)
		if returned.Load() {
			t.Error("a lane that is five rounds ahead is not held")
		}
		r.Skip(r.Tuning.MergeEvery)
		time.Sleep(time.Second)
		if rows := len(table.Rows()); !returned.Load() || rows != 58 {
			t.Errorf("it has returned: %v, with %d rows", returned.Load(), rows)
		}
	})
}
