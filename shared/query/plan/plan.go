// Package plan resolves the names of a parsed script, checks it, and gives each
// output a tree of operators.
//
// Rows have no layout. Every value that a statement handles is a [Column] with a
// register of its own, written by one operator and read by those above it. A step
// is planned anew wherever it is used, and a field becomes a column of the scan
// when something asks for it, so a statement decodes and stores only what it
// reads. The package knows nothing of bytes or Azure. Start at [Build].
package plan

import (
	"slices"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// Options is what the planner knows of the job around a query.
type Options struct {
	References []string
	UDFs       map[string]string // name to source
	// Lone says that there is no job: a joined source with no time bound is
	// reference data, and an unknown user function is only a warning.
	Lone bool
	// SystemColumns says that events come from a hub, and IoTHubs names the
	// inputs whose * has the IoTHub record too.
	SystemColumns bool
	IoTHubs       []string
	// TimePolicy says that timestamps can be adjusted.
	TimePolicy bool
}

// A Plan is a checked script.
type Plan struct {
	Statements []*Statement
	Warnings   diag.List
}

// A Statement is one output with all that is upstream of it.
type Statement struct {
	Output syntax.Ident
	Root   *Node
	Row    *Expr   // what is written: a Record over the root's columns
	Nodes  []*Node // inputs before their readers; a node's ID is its index
	// Registers is one more than the greatest Register of any column.
	Registers int
}

// A Column is one value of a row.
type Column struct {
	Name     string
	Kind     value.Kind // value.Null unless every value has one kind
	Register int

	// Of a Scan or an Apply: the field that it holds, or else the metadata.
	Path     []string
	Metadata string
	Declared bool       // by CREATE TABLE: it must be there, and is converted to Kind
	Expand   *Apply     // it holds the array at Path, ready for this Apply
	Mention  diag.Pos   // where the query first names it
	Guesses  []diag.Pos // where a name without its source could mean this field or another

	parent  *Column                 // holds the record of which this is a field
	origins []*Expr                 // what a Union takes it from
	field   func(name string) *Expr // gives a field as a column, where that is possible
	reader  int                     // the least depth of a node that reads it; 0 if none does
	key     string                  // the same for the same value in any spelling of the query
}

// The limits of a plan. A step is copied wherever it is used, so a short script
// could otherwise ask for a plan of any size.
const (
	MaxNodes = 10_000
	maxWork  = 1_000_000
)

type tooLarge struct{}

type planner struct {
	Options
	script   *syntax.Script
	errors   diag.List
	warnings diag.List
	tables   map[string][]declaration
	steps    map[string]int
	used     map[int]bool // steps
	visible  int          // how many steps the query in hand may read
	joining  bool         // the query in hand is the right side of a JOIN
	nodes    int
	work     int
}

// Build plans every statement, and returns all the mistakes that it finds. The
// plan can be run only if there are none.
func Build(script *syntax.Script, o Options) (plan *Plan, errors diag.List) {
	p := &planner{Options: o, script: script, tables: map[string][]declaration{}, steps: map[string]int{}, used: map[int]bool{}}
	plan = &Plan{}
	var at diag.Pos
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case tooLarge:
			p.errors.Addf(at, "the query is too large to plan").
				Hint("a step counts each time that it is read; the limit is %d operators", MaxNodes)
		default:
			panic(failure)
		}
		plan.Warnings, errors = p.warnings, p.errors
	}()
	p.declare()
	outputs := map[string]bool{}
	for _, query := range script.Queries {
		at = query.Arms[0].Pos
		s := p.statement(query)
		if outputs[fold(s.Output.Name)] {
			p.errors.Addf(s.Output.Pos, "two statements write to the output %s", s.Output.Name).
				Hint("join them with UNION, or give each its own INTO")
		}
		outputs[fold(s.Output.Name)] = true
		plan.Statements = append(plan.Statements, s)
	}
	for i, step := range slices.Backward(script.Steps) {
		at = step.Name.Pos
		if !p.used[i] {
			p.joining = true // it may be meant for one
			p.step(i)
		}
	}
	return plan, nil
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return value.SameName(other, name) })
}

// spend bounds the time that planning takes.
func (p *planner) spend(work int) {
	p.work += work
	if p.work > maxWork || p.nodes > MaxNodes {
		panic(tooLarge{})
	}
}

type declaration struct {
	name syntax.Ident
	kind value.Kind
}

func (p *planner) declare() {
	for _, table := range p.script.Tables {
		name := fold(table.Name.Name)
		if p.tables[name] != nil {
			p.errors.Addf(table.Name.Pos, "%s has two CREATE TABLEs", table.Name.Name)
		}
		for _, column := range table.Columns {
			p.tables[name] = append(p.tables[name], declaration{column.Name, p.kind(column.Type)})
		}
	}
	for i, step := range p.script.Steps {
		if _, taken := p.steps[fold(step.Name.Name)]; taken {
			p.errors.Addf(step.Name.Pos, "two steps are named %s", step.Name.Name)
			continue
		}
		p.steps[fold(step.Name.Name)] = i
	}
}

func (p *planner) statement(query *syntax.Query) *Statement {
	s := &Statement{}
	for _, arm := range query.Arms {
		switch {
		case s.Output.Name == "":
			s.Output = arm.Into
		case arm.Into.Name != "" && !arm.Into.Is(s.Output.Name):
			p.errors.Addf(arm.Into.Pos, "a UNION writes to one output, and this one has %s already", s.Output.Name)
		}
	}
	if s.Output.Name == "" {
		s.Output = syntax.Ident{Pos: query.Arms[0].Pos, Name: "output"}
	}
	p.visible = len(p.script.Steps)
	r := p.query(query)
	s.Root, s.Row = p.node(&Step{Name: s.Output.Name, Output: true}, r.node), r.row
	p.shareTimestamps(s.Root)
	if len(p.errors) == 0 {
		p.finish(s)
	}
	return s
}

// step plans a copy of a WITH step.
func (p *planner) step(i int) relation {
	step := p.script.Steps[i]
	p.used[i] = true
	if step.Query == nil {
		return p.unknownRelation()
	}
	defer func(visible int) { p.visible = visible }(p.visible)
	p.visible = i
	r := p.subquery(step.Query)
	r.node = p.node(&Step{Name: step.Name.Name}, r.node)
	if step.Columns == nil {
		return r
	}
	if r.row.Open() || len(step.Columns) != len(r.row.Args) {
		p.errors.Addf(step.Name.Pos, "%s must name exactly the columns that it selects", step.Name.Name)
		return p.unknownRelation()
	}
	r.row = &Expr{Op: Record, Args: r.row.Args}
	for _, name := range step.Columns {
		r.row.Names = append(r.row.Names, name.Name)
	}
	return r
}

func (p *planner) subquery(query *syntax.Query) relation {
	for _, arm := range query.Arms {
		if arm.Into.Name != "" {
			p.errors.Addf(arm.Into.Pos, "INTO is not allowed inside a step").
				Hint("after the steps, write SELECT * INTO [%s] FROM the step", arm.Into.Name)
		}
	}
	return p.query(query)
}
