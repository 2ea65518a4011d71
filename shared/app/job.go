package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"sluice/shared/app/job"
	"sluice/shared/format"
	"sluice/shared/query/shape"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/reference"
	"sluice/shared/runtime/sink"
)

// A Job is a compiled job with its pipeline.
type Job struct {
	*Compiled
	Pipeline *pipeline.Pipeline
	Tables   reference.Set // its reference data

	app      *App
	identity string // of all its files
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
		Instance: a.Instance, Tuning: pipeline.Deployed, Room: room, Now: a.Now, Observer: a.Observer, Log: a.Log.With("job", c.Name),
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
	return slices.ContainsFunc(j.Inputs, func(in job.Entry[job.Input]) bool { return j.app.Services.Embedded(in.Config.Connection) })
}

// connect gives config its services.
func (j *Job) connect(config *pipeline.Config) (err error) {
	services := j.app.Services
	if j.onLaptop() && !services.Embedded(services.StateConnection()) {
		// That account may hold a deployed app's state, which these events must not touch.
		config.Store, err = services.Container(services.StateConnection(), stateContainer+"-local")
	} else {
		config.Store, err = services.Store()
	}
	if err != nil {
		return err
	}
	references, files, err := j.references(config)
	if err != nil {
		return err
	}
	config.References, j.Tables = references, references
	j.identity = digest([]any{j.Job, j.Query, j.UDFs, files})

	for i := range j.Program.Inputs {
		entry := j.Input(i)
		in, again := entry.Config, entry.Config
		again.ConsumerGroup = in.RebuildGroup()
		input := pipeline.Input{
			Name: entry.Name, HubName: in.Hub, Format: in.Codec(), Partitions: in.Partitions, Retention: in.Retention(),
			Reset: fmt.Sprintf("az storage blob delete-batch --auth-mode login --account-name <the app's storage account> "+
				"--source azure-webjobs-eventhub --pattern '*/%s/%s/checkpoint/*'", in.Hub, strings.ToLower(in.ConsumerGroup)),
		}
		input.Hub, err = services.Hub(again)
		if err != nil {
			return fmt.Errorf("input %s: %w", entry.Name, err)
		}
		if in.Capture != nil {
			input.Capture, err = services.CaptureSink(in)
			if err != nil {
				return fmt.Errorf("capture of input %s: %w", entry.Name, err)
			}
			j.sinks = append(j.sinks, input.Capture)
		}
		config.Inputs = append(config.Inputs, input)
	}
	for _, statement := range j.Program.Statements {
		entry := j.Output(statement)
		s, err := j.SinkInto(entry.Name, "")
		if err != nil {
			return err
		}
		j.sinks = append(j.sinks, s)
		config.Outputs = append(config.Outputs, pipeline.Output{
			Name: entry.Name, Type: entry.Config.Type, Sink: s, Stop: entry.Config.OnError == job.OnErrorStop, Fingerprint: j.Fingerprint(statement),
		})
	}
	return nil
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

// SinkInto returns a new sink for an output, with another destination unless
// that is empty. The caller closes it.
func (j *Job) SinkInto(output, destination string) (sink.Sink, error) {
	for _, statement := range j.Program.Statements {
		if out := j.Output(statement); strings.EqualFold(out.Name, output) {
			var err error
			if destination != "" {
				out.Config, err = out.Config.Into(out.Name, destination)
				if err != nil {
					return nil, err
				}
			}
			return j.app.Services.Sink(j.Name, out.Name, out.Config, statement.Columns, statement.Star)
		}
	}
	return nil, unknown("output", output, j.Outputs.Names())
}

// Rows yields what an embedded output holds.
func (j *Job) Rows(ctx context.Context, output string, yield func(row []byte) error) error {
	return j.RowsIn(ctx, output, "", yield)
}

// RowsIn is Rows for another destination of the output.
func (j *Job) RowsIn(ctx context.Context, output, destination string, yield func(row []byte) error) error {
	s, err := j.SinkInto(output, destination)
	if err != nil {
		return err
	}
	defer s.Close()
	reader, ok := s.(sink.Reader)
	if !ok {
		return fmt.Errorf("output %s is not an embedded one that keeps its rows; read it with the service's own tools", output)
	}
	return reader.Read(ctx, yield)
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
