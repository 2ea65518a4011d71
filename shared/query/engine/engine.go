// Package engine runs a planned query: rows and watermarks in, rows out.
//
// It has no clock, I/O or goroutines, so the same input always gives the same
// rows. A statement runs in two stages. A [Lane] takes the events of one
// partition as far as they can go without state. A [Merge] puts what the lanes
// cut in time order, and runs the rest. Input rows borrow the batch's bytes: an
// operator copies what it keeps. Start at [Compile].
package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sluice/shared/query/diag"
	"sluice/shared/query/plan"
	"sluice/shared/query/shape"
	"sluice/shared/query/syntax"
	"sluice/shared/query/udf"
	"sluice/shared/query/value"
)

// Levels lists the compatibility levels.
var Levels = []string{"1.0", "1.1", "1.2"}

// Options is what the compiler knows of the job around a query.
type Options struct {
	Compatibility string            // 1.0, 1.1 or 1.2, which is the default
	References    []string          // the sources that are reference data
	UDFs          map[string]string // name to JavaScript source
	Time          TimePolicy
	// SystemColumns says that events come from a hub, and IoTHubs names the
	// inputs whose * has the IoTHub record too.
	SystemColumns bool
	IoTHubs       []string
	// Lone checks a query that has no job: a joined source with no time bound is
	// reference data, and an unknown user function is only a warning.
	Lone bool
	// CountRows makes lanes and merges count the rows that leave each operator.
	CountRows bool
}

// A TimePolicy says what becomes of an event whose TIMESTAMP BY is late or out
// of order. If it is not Enabled, times are taken as they are.
type TimePolicy struct {
	Enabled     bool
	LateArrival time.Duration // below 0: unlimited
	OutOfOrder  time.Duration
	Drop        bool // rather than adjust
}

// A Program is a compiled query. It does not change, so goroutines can share it.
type Program struct {
	Inputs     []*Input
	References []*Reference
	Statements []*Statement
	Warnings   diag.List
	Steps      []string // the names that WITH gives

	options Options
	scripts map[string]*udf.Script
}

// An Input is a stream that the query reads.
type Input struct {
	Name   string
	Pos    diag.Pos // where the query first names it
	Shape  *shape.Shape
	Fields []Field
	// ReadsMetadata says that an Event needs its Offset, PartitionKey, Properties and System.
	ReadsMetadata bool
}

// A Field is a part of the payload that the query asks for by name.
type Field struct {
	Path []string
	Pos  diag.Pos
	// Guess says that the name at Pos has no source, and could be another input's field too.
	Guess bool

	slot    int
	element *shape.Shape // if the path leads through an array that APPLY expands
	within  int          // the slot in each element
}

// In reports whether an event has the field.
func (f Field) In(slots []value.Value) bool {
	if f.element == nil {
		return !slots[f.slot].IsMissing()
	}
	for element := range slices.Chunk(slots[f.slot].Items(), f.element.Width()) {
		if !element[f.within].IsMissing() {
			return true
		}
	}
	return false
}

func (in *Input) addField(f Field, c *plan.Column) {
	for _, pos := range c.Guesses {
		guess := f
		guess.Pos, guess.Guess = pos, true
		in.Fields = append(in.Fields, guess)
	}
	same := func(other Field) bool { return !other.Guess && other.slot == f.slot && other.within == f.within }
	f.Pos = c.Mention
	if f.Pos.Source != nil && !slices.ContainsFunc(in.Fields, same) {
		in.Fields = append(in.Fields, f)
	}
}

// A Statement is one output with all that is upstream of it.
type Statement struct {
	Output             string
	Pos                diag.Pos // of the output's name
	Inputs, References []int
	Columns            []string     // those that are known at compile time
	Kinds              []value.Kind // of Columns; value.Null where only the values tell
	Star               bool         // whether more can appear
	Stateful           bool         // it needs a Merge
	// ReadsClock says that it is stateless, but that its rows can depend on earlier
	// events of the partition, through the out-of-order policy.
	ReadsClock bool
	// Fingerprint covers the stateful steps, all that is upstream of them, their
	// user functions and the time policy. It ignores spelling and the stateless tail.
	Fingerprint string
	// A row stamped t depends on no event stamped before t-Lookback.
	Lookback time.Duration
	// ByArrival lists the Inputs that have no TIMESTAMP BY.
	ByArrival []int

	program  *Program
	plan     *plan.Statement
	ports    []port
	sources  map[*plan.Scan]int // the index of the input or the reference
	slots    map[*plan.Column]int
	elements map[*plan.Apply]*shape.Shape
	views    map[*plan.Join]int
}

// Compile parses, plans and compiles a query. It reports all the mistakes at
// once, as a diag.List.
func Compile(file, query string, o Options) (*Program, error) {
	o.Compatibility = cmp.Or(o.Compatibility, "1.2")
	if !slices.Contains(Levels, o.Compatibility) {
		return nil, fmt.Errorf("unknown compatibility level %q: use 1.0, 1.1 or 1.2", o.Compatibility)
	}
	script, mistakes := syntax.Parse(&diag.Source{Name: file, Text: query})
	planned, more := plan.Build(script, plan.Options{
		References: o.References, UDFs: o.UDFs, Lone: o.Lone,
		SystemColumns: o.SystemColumns, IoTHubs: o.IoTHubs, TimePolicy: o.Time.Enabled,
	})
	mistakes = append(mistakes, more...)
	p := &Program{Warnings: planned.Warnings, options: o, scripts: map[string]*udf.Script{}}
	for _, step := range script.Steps {
		p.Steps = append(p.Steps, step.Name.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(o.UDFs)) {
		var err error
		p.scripts[name], err = udf.Compile(name, o.UDFs[name])
		if err != nil {
			mistakes.Addf(diag.Pos{}, "%v", err)
		}
	}
	if len(mistakes) == 0 {
		for _, s := range planned.Statements {
			p.Statements = append(p.Statements, p.statement(s, &mistakes))
		}
	}
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Program) statement(planned *plan.Statement, mistakes *diag.List) *Statement {
	const longest = value.Time(100 * 365 * 24 * time.Hour / tick)
	policy := p.options.Time
	s := &Statement{
		Output: planned.Output.Name, Pos: planned.Output.Pos, Star: planned.Row.Open(), Stateful: planned.Root.Merged,
		Fingerprint: planned.Fingerprint(fmt.Sprint(policy)),
		Lookback:    time.Duration(min(planned.Root.Lookback(), longest)) * tick,
		program:     p, plan: planned, sources: map[*plan.Scan]int{}, slots: map[*plan.Column]int{},
		elements: map[*plan.Apply]*shape.Shape{}, views: map[*plan.Join]int{},
	}
	for i, name := range planned.Row.Names {
		if name != "" {
			s.Columns = append(s.Columns, p.outputName(name))
			s.Kinds = append(s.Kinds, planned.Row.Args[i].Kind)
		}
	}
	stamped := false
	for _, n := range planned.Nodes {
		switch op := n.Op.(type) {
		case *plan.Scan:
			s.addSource(op)
			stamped = stamped || op.Timestamp != nil
		case *plan.Join:
			if op.Reference != nil {
				r := p.References[s.sources[op.Reference]]
				s.views[op], r.views = len(r.views), append(r.views, view{s, n})
			}
		case *plan.Substream:
			if policy.LateArrival < 0 {
				mistakes.Addf(op.Keys[0].Pos, "TIMESTAMP BY ... OVER needs a limit on late arrival, or time could never advance")
			}
		}
		s.addPorts(n)
	}
	s.ReadsClock = !s.Stateful && policy.Enabled && stamped && (policy.Drop || len(s.References) > 0 || planned.ReadsTime())
	return s
}

const tick = time.Second / value.TicksPerSecond

func (p *Program) outputName(name string) string {
	if p.options.Compatibility == "1.0" {
		return strings.ToLower(name)
	}
	return name
}

func addOnce(list *[]int, n int) {
	if !slices.Contains(*list, n) {
		*list = append(*list, n)
	}
}

// addSource gives the columns of a scan their slots in the decoder's output.
func (s *Statement) addSource(scan *plan.Scan) {
	p := s.program
	first := Input{Name: scan.Source.Name, Pos: scan.Source.Pos, Shape: new(shape.Shape)}
	var source *Input
	if scan.Reference {
		i := slices.IndexFunc(p.References, func(r *Reference) bool { return value.SameName(r.Name, first.Name) })
		if i < 0 {
			i, p.References = len(p.References), append(p.References, &Reference{Input: first})
		}
		s.sources[scan], source = i, &p.References[i].Input
		addOnce(&s.References, i)
	} else {
		i := slices.IndexFunc(p.Inputs, func(in *Input) bool { return value.SameName(in.Name, first.Name) })
		if i < 0 {
			i, p.Inputs = len(p.Inputs), append(p.Inputs, &first)
		}
		s.sources[scan], source = i, p.Inputs[i]
		addOnce(&s.Inputs, i)
		if scan.Timestamp == nil {
			addOnce(&s.ByArrival, i)
		}
	}
	for _, c := range scan.Columns {
		switch {
		case c.Metadata != "":
			source.ReadsMetadata = source.ReadsMetadata || c.Metadata == plan.EventHub || c.Metadata == plan.IoTHub || c.Metadata == plan.User
		case c.Expand != nil:
			s.slots[c], s.elements[c.Expand] = source.Shape.Elements(c.Path...)
			for _, part := range c.Expand.Columns {
				s.slots[part] = s.elements[c.Expand].Slot(part.Path...)
				if part.Path != nil {
					source.addField(Field{Path: slices.Concat(c.Path, part.Path), slot: s.slots[c], element: s.elements[c.Expand], within: s.slots[part]}, part)
				}
			}
		default:
			s.slots[c] = source.Shape.Slot(c.Path...)
		}
		if c.Path != nil {
			source.addField(Field{Path: c.Path, slot: s.slots[c]}, c)
		}
	}
}

// An Operator is a line of a statement's plan.
type Operator struct {
	Text   string
	Step   string // the WITH step that ends here, if any
	Inputs []int
	Merged bool // it runs in the merge, and not in the lanes
}

// Operators returns the plan, inputs before their readers. The RowCounts of
// lanes, merges and tables have the same indexes.
func (s *Statement) Operators() []Operator {
	operators := make([]Operator, len(s.plan.Nodes))
	for i, n := range s.plan.Nodes {
		operators[i] = Operator{Text: n.String(), Merged: n.Merged}
		if step, ok := n.Op.(*plan.Step); ok && !step.Output {
			operators[i].Step = step.Name
		}
		for _, input := range n.Inputs {
			operators[i].Inputs = append(operators[i].Inputs, input.ID)
		}
	}
	return operators
}
