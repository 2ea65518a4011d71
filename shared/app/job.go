package app

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"sluice/shared/app/job"
	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/shape"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/reference"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
)

// A Job is a compiled job with its pipeline.
type Job struct {
	*Compiled
	Pipeline *pipeline.Pipeline
	Tables   reference.Set // its reference data

	app      *App
	identity string // changes when any of the job's files does; it is not stored
	sinks    []sink.Sink

	mu       sync.Mutex
	pacers   map[string]Pacer // by function and partition
	settling *time.Timer      // nil unless one is waiting
	stopped  bool
}

func (a *App) newJob(c *Compiled) (*Job, error) {
	j := &Job{Compiled: c, app: a, pacers: map[string]Pacer{}}
	config := pipeline.Config{
		Name: c.Name, Deployment: c.Deployment(), Program: c.Program, Policy: EngineOptions(c.Job).Time,
		Start: c.Start.Time(), StartNow: c.Start == job.StartNow,
		Instance: a.Instance, Tuning: pipeline.Deployed, Room: room,
		Now: a.Now, Observer: a.Observer, Log: a.Log.With("job", c.Name),
	}
	if j.onLaptop() {
		config.Tuning = pipeline.Local
	} else {
		config.Guest = a.Guest && !a.Services.Embedded(a.Services.StateConnection())
	}
	if err := j.connect(&config); err != nil {
		return nil, errors.Join(err, j.close())
	}
	j.Pipeline = pipeline.New(config)
	return j, nil
}

// onLaptop reports whether any of the job's events come from an embedded hub.
func (j *Job) onLaptop() bool {
	isEmbedded := func(in job.Entry[job.Input]) bool { return j.app.Services.Embedded(in.Config.Connection) }
	return slices.ContainsFunc(j.Inputs, isEmbedded)
}

// connect gives config its services.
func (j *Job) connect(config *pipeline.Config) (err error) {
	config.Store, err = j.openStore()
	if err != nil {
		return err
	}
	references, files, err := j.references(config)
	if err != nil {
		return err
	}
	config.References = references
	j.Tables = references
	j.identity = digest([]any{j.Job, files})

	for i := range j.Program.Inputs {
		input, err := j.openInput(j.Input(i))
		if err != nil {
			return err
		}
		config.Inputs = append(config.Inputs, input)
	}
	for _, statement := range j.Program.Statements {
		output, err := j.openOutput(statement)
		if err != nil {
			return err
		}
		config.Outputs = append(config.Outputs, output)
	}
	return nil
}

func (j *Job) openStore() (store.Store, error) {
	services := j.app.Services
	if j.onLaptop() && !services.Embedded(services.StateConnection()) {
		// That account may hold a deployed app's state, which a laptop's events must not touch.
		return services.Container(services.StateConnection(), stateContainer+"-local")
	}
	return services.Store()
}

func (j *Job) openInput(entry job.Entry[job.Input]) (pipeline.Input, error) {
	in := entry.Config
	source, err := j.app.Services.Source(in)
	if err != nil {
		return pipeline.Input{}, fmt.Errorf("input %s: %w", entry.Name, err)
	}
	described := in.Source.Stream()
	input := pipeline.Input{
		Name:       entry.Name,
		HubName:    described.Name,
		Hub:        source,
		Format:     in.Codec(),
		Partitions: described.Partitions,
		Retention:  described.Retention,
		Reset:      described.Reset,
		Positions:  described.Positions,
	}
	if in.Capture != nil {
		input.Capture, err = j.app.Services.CaptureSink(in)
		if err != nil {
			return pipeline.Input{}, fmt.Errorf("capture of input %s: %w", entry.Name, err)
		}
		j.sinks = append(j.sinks, input.Capture)
	}
	return input, nil
}

func (j *Job) openOutput(statement *engine.Statement) (pipeline.Output, error) {
	out := j.Output(statement)
	s, err := j.app.Services.Sink(out)
	if err != nil {
		return pipeline.Output{}, err
	}
	j.sinks = append(j.sinks, s)
	return pipeline.Output{
		Name:        out.Name,
		Type:        out.Config.Type,
		Sink:        s,
		Stop:        out.Config.OnError == job.OnErrorStop,
		Fingerprint: j.Fingerprint(statement),
	}, nil
}

// Letters returns the job's dead letters.
func (j *Job) Letters() deadletter.Box { return pipeline.Letters(j.Pipeline.Store, j.Name) }

// LetterText returns a dead letter's event or row, for a person to read.
func (j *Job) LetterText(l *deadletter.Letter) string {
	var saved format.Options
	if i := j.Inputs.Index(l.Input); i >= 0 {
		saved = j.Inputs[i].Config.Codec()
	}
	text := format.NewDecoder(new(shape.Shape), saved).Readable(l.Content())
	if !utf8.Valid(text) {
		return fmt.Sprintf("(%d bytes that are not text)", len(text))
	}
	return string(text)
}

func (j *Job) stop() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stopped = true
	if j.settling != nil {
		j.settling.Stop()
	}
}

func (j *Job) close() error {
	j.stop()
	var errs []error
	for _, s := range j.sinks {
		errs = append(errs, s.Close())
	}
	return errors.Join(errs...)
}

// Services returns the services of the job's app.
func (j *Job) Services() *Services { return j.app.Services }
