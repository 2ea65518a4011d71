package app

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/shared/app/job"
	"sluice/shared/query/diag"
	"sluice/shared/query/engine"
)

// A Compiled is a job whose query compiles and agrees with its job.yaml.
type Compiled struct {
	*job.Job
	Program *engine.Program
}

// Load compiles every job of the app in dir. It returns those that are right,
// and the mistakes of the others.
func Load(dir string) ([]*Compiled, error) {
	jobs, err := job.LoadAll(dir)
	errs := []error{err}
	var all []*Compiled
	for _, j := range jobs {
		if compiled, err := Compile(j); err != nil {
			errs = append(errs, err)
		} else {
			all = append(all, compiled)
		}
	}
	return all, errors.Join(errs...)
}

// Jobs returns the jobs without their programs.
func Jobs(compiled []*Compiled) []*job.Job {
	jobs := make([]*job.Job, len(compiled))
	for i, c := range compiled {
		jobs[i] = c.Job
	}
	return jobs
}

// EngineOptions returns the options that a job's query runs under.
func EngineOptions(j *job.Job) engine.Options {
	var iotHubs []string
	for _, in := range j.Inputs {
		if in.Config.IoTHub {
			iotHubs = append(iotHubs, in.Name)
		}
	}
	return engine.Options{
		IoTHubs:       iotHubs,
		Compatibility: j.Compatibility, References: j.References.Names(), UDFs: j.UDFs, SystemColumns: true,
		Time: engine.TimePolicy{
			Enabled: true, LateArrival: time.Duration(j.Time.LateArrival), OutOfOrder: j.Time.OutOfOrder, Drop: j.Time.OnLate == "drop",
		},
	}
}

// Compile compiles one job.
func Compile(j *job.Job) (*Compiled, error) {
	program, err := engine.Compile(j.QueryPath(), j.Query, EngineOptions(j))
	if err != nil {
		return nil, err
	}
	var inputs, outputs []mention
	for _, input := range program.Inputs {
		inputs = append(inputs, mention{input.Name, input.Pos})
	}
	for _, statement := range program.Statements {
		outputs = append(outputs, mention{statement.Output, statement.Pos})
	}
	mistakes := slices.Concat(matchNames(j, "inputs", j.Inputs.Names(), inputs), matchNames(j, "outputs", j.Outputs.Names(), outputs))
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	return &Compiled{j, program}, nil
}

// A mention is a name in the query.
type mention struct {
	name string
	pos  diag.Pos
}

// matchNames reports the names that only one of the query and job.yaml has.
func matchNames(j *job.Job, section string, declared []string, used []mention) (mistakes diag.List) {
	for _, m := range used {
		if !slices.ContainsFunc(declared, func(name string) bool { return strings.EqualFold(name, m.name) }) {
			mistakes.Addf(m.pos, "%s is not one of the %s in %s", m.name, section, job.ConfigFile).
				Hint("it has %s", strings.Join(declared, ", ")).Suggest(m.name, declared)
		}
	}
	if mistakes != nil {
		return mistakes // a misspelt name would be reported twice
	}
	for _, name := range declared {
		if !slices.ContainsFunc(used, func(m mention) bool { return strings.EqualFold(name, m.name) }) {
			mistakes.Addf(j.Pos(section, name), "the query does not use %s", name).Hint("take it out of %s", section)
		}
	}
	return mistakes
}

// Input returns the settings of the program's i-th input.
func (c *Compiled) Input(i int) job.Entry[job.Input] {
	return c.Inputs[c.Inputs.Index(c.Program.Inputs[i].Name)]
}

// Output returns the settings of a statement's output.
func (c *Compiled) Output(s *engine.Statement) job.Entry[job.Output] {
	return c.Outputs[c.Outputs.Index(s.Output)]
}

// Fingerprint covers all that a stateful statement's state depends on.
func (c *Compiled) Fingerprint(s *engine.Statement) string {
	parts := []string{s.Fingerprint}
	for _, i := range s.Inputs {
		in := c.Input(i).Config
		// Segments and snapshots name an input by its index.
		parts = append(parts, fmt.Sprint(i), in.Hub, in.Format, in.Compression, in.Delimiter)
	}
	return digest(parts)
}

// Deployment covers all that decides which rows a job gives, and to which outputs.
func (c *Compiled) Deployment() string {
	parts := []any{c.Query, c.UDFs, c.Time, c.Start, c.Compatibility, c.References}
	for _, in := range c.Inputs {
		parts = append(parts, in.Name, in.Config.Hub, in.Config.Codec(), in.Config.Capture != nil, in.Config.IoTHub)
	}
	for _, s := range c.Program.Statements {
		parts = append(parts, c.Output(s).Config.Type, c.Fingerprint(s))
	}
	return digest(parts)
}

func digest(v any) string {
	data, _ := json.Marshal(v) // only strings, numbers, and maps and lists of them
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}
