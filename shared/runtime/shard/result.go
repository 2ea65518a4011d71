package shard

import (
	"context"
	"time"

	"sluice/shared/query/engine"
	"sluice/shared/query/keygroup"
	"sluice/shared/runtime/instance"
	"sluice/shared/runtime/state"
)

// A result is all that a task has stored. It has several parts if the shard outgrew the instance and was halved.
type result struct {
	Parts []state.Part  `json:"parts"`
	Runs  []run         `json:"runs,omitempty"`
	Busy  time.Duration `json:"busy"` // how long its operators ran
}

// A run is the messages from one part to one shard, in order.
type run struct {
	Stage  int            `json:"stage"`
	Shard  int            `json:"shard"`
	Blocks []state.Extent `json:"blocks"`
}

// resultsBefore returns the results of a flow's stages before one.
func (w *worker) resultsBefore(ctx context.Context, flow, stage int) ([]*result, error) {
	var tasks []task
	for earlier, shards := range w.round.Flows[flow].Shards[:stage] {
		for shard := range shards {
			tasks = append(tasks, task{flow, earlier, shard})
		}
	}
	results := make([]*result, len(tasks))
	var unread []int
	for i, t := range tasks {
		results[i] = w.results[t]
		if results[i] == nil {
			unread = append(unread, i)
		}
	}
	err := instance.Each(w.Instance, unread, func(i int) error {
		return w.getJSON(ctx, w.resultName(w.round, tasks[i]), &results[i])
	})
	if err != nil {
		return nil, err
	}
	for i, t := range tasks {
		w.results[t] = results[i]
	}
	return results, nil
}

// runsTo returns the runs that some results hold for a shard.
func runsTo(results []*result, stage, shard int) (runs []run) {
	for _, r := range results {
		for _, candidate := range r.Runs {
			if candidate.Stage == stage && candidate.Shard == shard {
				runs = append(runs, candidate)
			}
		}
	}
	return runs
}

// An Outcome is what all the tasks of a round have made.
type Outcome struct {
	Parts []state.Part
	Busy  time.Duration

	worker *worker
	runs   [][]run // to each flow's output
}

func (w *worker) close(ctx context.Context, closeRound func(*Outcome) error) error {
	outcome := &Outcome{worker: w}
	for i, f := range w.round.Flows {
		outputStage := len(f.Shards)
		results, err := w.resultsBefore(ctx, i, outputStage)
		if err != nil {
			return err
		}
		for _, r := range results {
			outcome.Parts = append(outcome.Parts, r.Parts...)
			outcome.Busy += r.Busy
		}
		outcome.runs = append(outcome.runs, runsTo(results, outputStage, 0))
	}
	return closeRound(outcome)
}

// EachRow gives take the messages that hold a flow's rows, in the order of a whole merge.
func (o *Outcome) EachRow(ctx context.Context, flow int, take func(*engine.Message) error) error {
	return o.worker.readMessages(ctx, o.runs[flow], keygroup.All, take)
}
