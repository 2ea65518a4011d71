package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/shared/query/value"
	"sluice/shared/runtime/state"
	"sluice/shared/runtime/stream"
)

// A Status is a job as the store and the hubs show it.
type Status struct {
	Job         string            `json:"job"`
	Healthy     bool              `json:"healthy"`
	Deployment  string            `json:"deployment"` // a digest of the files that answered
	Generation  int64             `json:"generation"`
	DeadLetters int               `json:"deadLetters"`
	Problems    []string          `json:"problems"` // each makes the job unhealthy
	Waiting     []string          `json:"waiting"`  // in the normal course of things
	Partitions  []PartitionStatus `json:"partitions"`
	Outputs     []OutputStatus    `json:"outputs"`
}

// A PartitionStatus is one lane.
type PartitionStatus struct {
	Input     string       `json:"input"`
	Hub       string       `json:"hub"`
	Partition string       `json:"partition"`
	Lag       int64        `json:"lag"`                // events in the hub that the job has not taken
	Unread    time.Time    `json:"unread,omitzero"`    // when the oldest of them arrived
	Watermark time.Time    `json:"watermark,omitzero"` // of a job with state
	LastBatch time.Time    `json:"lastBatch,omitzero"`
	Stalled   bool         `json:"stalled"`
	Counts    state.Counts `json:"counts"`
}

// An OutputStatus is one statement or capture.
type OutputStatus struct {
	Name      string    `json:"name"`
	Type      string    `json:"type"`
	Delivered int64     `json:"delivered"` // through a lane or the merge
	Pending   int64     `json:"pending"`
	Watermark time.Time `json:"watermark,omitzero"` // of a statement with state
}

// Status reads the store and the hubs, and writes nothing.
func (p *Pipeline) Status(ctx context.Context) (*Status, error) {
	head, err := p.commits.chain.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	views, err := p.survey(ctx)
	if err != nil {
		return nil, err
	}
	letters, err := p.letters.IDs(ctx)
	if err != nil {
		return nil, err
	}
	faults, err := p.faults.Current(ctx, p.Now())
	if err != nil {
		return nil, err
	}
	generation := &head.Merge.Generation
	s := &Status{Job: p.Name, Deployment: p.Deployment, Generation: generation.Number, DeadLetters: len(letters), Problems: []string{}, Waiting: []string{}}
	if generation.Number > 0 && generation.Deployment != p.Deployment {
		s.Waiting = append(s.Waiting, "these files differ from the deployment that last ran")
	}
	for _, fault := range faults {
		s.Problems = append(s.Problems, fault.Topic+": "+fault.Message)
	}
	for _, v := range views {
		if err := p.partitionStatus(ctx, s, v, generation); err != nil {
			return nil, err
		}
	}
	for _, f := range p.flows {
		p.outputStatus(s, f, head, views)
	}
	s.Healthy = len(s.Problems) == 0
	return s, nil
}

func (p *Pipeline) partitionStatus(ctx context.Context, s *Status, v view, generation *state.Generation) error {
	in, lane := p.Inputs[v.input], v.head.Lane
	status := PartitionStatus{Input: in.Name, Hub: in.HubName, Partition: v.partition, Counts: lane.Counts}
	if lane.LastBatch != 0 {
		status.LastBatch = lane.LastBatch.Std()
	}
	watermark := value.MaxTime
	for _, f := range p.stateful {
		if f.reads(v.input) {
			watermark = min(watermark, progressOf(v.head, flowID(generation, f)).Watermark)
		}
	}
	status.Watermark = shown(watermark)
	if lane.Counts.Missing > 0 {
		s.Waiting = append(s.Waiting, fmt.Sprintf("%s has had gaps in its sequence: %d events were missing from the hub", v.name, lane.Counts.Missing))
	}

	partition, err := in.Hub.Partition(ctx, v.partition)
	if err != nil && !errors.Is(err, stream.ErrNotFound) {
		return fmt.Errorf("ask the hub about %s: %w", v.name, err)
	}
	if err == nil && !partition.Empty && !lane.Mark.Covers(partition.Last) {
		next, recreated := max(lane.Mark.Next, partition.First), partition.Last.Sequence < lane.Mark.Next
		if recreated {
			next = partition.First
		}
		status.Lag, status.Unread = partition.Last.Sequence+1-next, partition.Last.Enqueued.Std()
		if events, err := in.Hub.Read(ctx, v.partition, stream.Start{Sequence: next}, 1); err != nil {
			s.Problems = append(s.Problems, fmt.Sprintf("cannot read %s: %v", v.name, err))
		} else if len(events) > 0 {
			status.Unread = events[0].Enqueued.Std()
		}
		s.Problems = append(s.Problems, p.judge(&status, in, recreated)...)
	}
	s.Partitions = append(s.Partitions, status)
	return nil
}

// judge says what is wrong with a partition that has unread events.
func (p *Pipeline) judge(status *PartitionStatus, in Input, recreated bool) (problems []string) {
	name, age := status.Hub+"/"+status.Partition, p.Now().Sub(status.Unread).Round(time.Second)
	status.Stalled = age >= p.Tuning.StallAfter && p.Now().Sub(status.LastBatch) >= p.Tuning.StallAfter
	if status.Stalled {
		if recreated {
			problems = append(problems, fmt.Sprintf("%s: the hub was recreated, and the trigger's checkpoint is stale; reset it with: %s", name, in.Reset))
		} else {
			problems = append(problems, fmt.Sprintf("%s: the trigger has stalled; %d events have waited for up to %s", name, status.Lag, age))
		}
	}
	if in.Retention > 0 && age >= in.Retention*3/4 {
		problems = append(problems, fmt.Sprintf("%s: the oldest unread event is %s old, and the hub keeps events for %s", name, age, in.Retention))
	}
	return problems
}

// Watch logs the partitions that lag or have stalled, for alerts to find. It
// neither writes nor lists.
func (p *Pipeline) Watch(ctx context.Context) error {
	views, err := p.survey(ctx)
	if err != nil {
		return err
	}
	for _, v := range views {
		var s Status
		if err := p.partitionStatus(ctx, &s, v, &p.commits.chain.Head().Merge.Generation); err != nil {
			return err
		}
		switch status := s.Partitions[0]; {
		case status.Stalled:
			p.Log.Error("trigger stalled", "partition", v.name, "problem", s.Problems[0])
		case status.Lag > 0 && p.Now().Sub(status.Unread) >= p.Tuning.StallAfter:
			p.Log.Warn("partition lags", "partition", v.name, "events", status.Lag, "since", status.Unread)
		}
	}
	return nil
}

func (p *Pipeline) outputStatus(s *Status, f *flow, commit *state.Entry, views []view) {
	status := OutputStatus{Name: f.Name, Type: f.Type}
	heads := []*state.Entry{commit}
	for _, v := range views {
		heads = append(heads, v.head)
	}
	for _, head := range heads {
		queue := head.Queues[f.queue]
		status.Delivered, status.Pending = status.Delivered+queue.Delivered.Rows, status.Pending+queue.Pending()
	}
	if status.Pending > 0 {
		s.Waiting = append(s.Waiting, fmt.Sprintf("%s has rows that are stored and not yet written: %d", f.Name, status.Pending))
	}
	if f.route == merged {
		id := flowID(&commit.Merge.Generation, f)
		watermark, due := watermarkOf(f, id, views), released(&commit.Merge, id).Due
		status.Watermark = shown(watermark)
		for _, v := range views {
			if f.reads(v.input) && progressOf(v.head, id).Watermark == watermark && (due < value.MaxTime || hasUnmerged(&commit.Merge, f, views)) {
				s.Waiting = append(s.Waiting, waitingFor(f, v, watermark, due))
				break
			}
		}
	}
	s.Outputs = append(s.Outputs, status)
}

func waitingFor(f *flow, v view, watermark, due value.Time) string {
	text := fmt.Sprintf("%s waits for %s", f.Name, v.name)
	if due < value.MaxTime && due >= watermark {
		text += " to pass " + due.Std().Format(time.RFC3339)
	}
	if shown(watermark).IsZero() {
		return text + "; it has not been read or shown quiet yet"
	}
	return text + "; it is at " + watermark.Std().Format(time.RFC3339)
}

// shown is the zero time for a watermark that is no date.
func shown(t value.Time) time.Time {
	if t <= value.MinTime/2 || t >= value.MaxTime/2 {
		return time.Time{}
	}
	return t.Std()
}
