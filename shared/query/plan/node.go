package plan

import (
	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// A Node is an operator with its inputs.
type Node struct {
	Op     Operator
	Inputs []*Node
	ID     int
	// Live lists the columns, written here or below, that are read above. Its
	// order does not depend on how the query is spelt.
	Live []*Column
	// Merged says that the node, or one below it, has state, and so needs all
	// partitions in time order. Other nodes run in the lanes.
	Merged bool

	signature string
}

// An Operator is one of the types below.
type Operator interface {
	// columns returns what the operator writes.
	columns() []*Column
	// reads returns the expressions that it evaluates.
	reads() []*Expr
	// describe says all that decides its rows, but for how its columns are defined.
	describe(t *teller) string
}

type (
	// A Scan reads the events of an input, or the rows of reference data.
	Scan struct {
		Source    syntax.Ident
		Reference bool
		Columns   []*Column
		Timestamp *Expr   // nil: the arrival time
		Over      []*Expr // the keys of TIMESTAMP BY ... OVER

		byName map[string]*Column
	}

	// A Substream applies the out-of-order policy to each key of its Scan.
	Substream struct{ Keys []*Expr }

	// A Step marks the end of a WITH step or of the statement. It changes no row.
	Step struct {
		Name   string
		Output bool
	}

	// A Compute gives each of its columns the value of an expression.
	Compute struct {
		Columns []*Column
		Exprs   []*Expr
	}

	// A Filter keeps the rows whose condition is true.
	Filter struct{ Condition *Expr }

	// An Apply gives a row for each element of an array, or property of a record.
	// A column's Path is within the element, and its Metadata marks the index or name.
	Apply struct {
		Pos               diag.Pos
		Properties, Outer bool
		Arg               *Expr
		Columns           []*Column
	}

	// A Union passes on the rows of all its inputs. Arms[i][j] is the value of
	// column j in the rows of input i.
	Union struct {
		Columns []*Column
		Arms    [][]*Expr
	}

	// A Join pairs rows of its two inputs. Rows that pass Condition have equal keys.
	Join struct {
		Outer               bool
		LeftKeys, RightKeys []*Expr
		Condition           *Expr
		// Reference is the scan below the right input, if that is reference data.
		// Otherwise the right row's time less the left's lies from Low to High.
		Reference *Scan
		Low, High value.Time
	}

	// A Group gives a row for each group of each window.
	Group struct {
		Windows    []*Window
		WindowID   *Column // nil if it is not read
		Keys       []*Expr
		KeyColumns []*Column
		Aggregates []*Aggregate
	}

	// An Analytic adds a column that depends on the earlier rows of its partition.
	Analytic struct {
		Aggregate // the call, whether or not it is one of an aggregate function
		Partition []*Expr
		Duration  value.Time
		When      *Expr // or nil
		Default   *Expr // or nil
	}

	// A Match is MATCH_RECOGNIZE. States[0] is the start, which takes no event.
	Match struct {
		Pos       diag.Pos
		Partition []*Expr
		Duration  value.Time
		States    []State
		Variables []string
		Defines   []*Expr // for each variable; nil matches any event
		Trackers  []*Tracker
	}
)

// WindowKind is the way in which a window cuts time.
type WindowKind string

// The kinds of window. A snapshot is a tumbling window of one tick.
const (
	Tumbling WindowKind = "tumbling"
	Hopping  WindowKind = "hopping"
	Sliding  WindowKind = "sliding"
	Session  WindowKind = "session"
)

// A Window has a Size, which for a session is the maximum duration.
type Window struct {
	Kind                       WindowKind
	Size, Hop, Offset, Timeout value.Time
	Partition                  []*Expr // of a session
	ID                         value.Value
}

// An Aggregate is one call of an aggregate or analytic function.
type Aggregate struct {
	Pos      diag.Pos
	Function string // as the function table spells it, or UserAggregate
	Distinct bool
	// Args holds the value, if there is one, and then the keys of ORDER BY.
	Args       []*Expr
	Descending []bool
	Constants  []value.Value // the arguments that must be literals
	Script     string        // the name of a user aggregate
	Column     *Column
}

// UserAggregate is the Function of a call of uda.name. Its Args are the value and its time.
const UserAggregate = "uda"

// A State of a pattern is reached by taking an event as its variable.
type State struct {
	Variable int   // -1 for the dot
	Next     []int // most preferred first
	Final    bool
}

// A Tracker follows the events that a match has bound to one variable.
type Tracker struct {
	Function string // FIRST, LAST, MIN, MAX, or CLASSIFIER, which follows all events
	Variable int
	Arg      *Expr
	Column   *Column
	Decides  bool // DEFINE reads it
}

func (p *planner) node(op Operator, inputs ...*Node) *Node {
	p.nodes++
	p.spend(1)
	return &Node{Op: op, Inputs: inputs}
}

// insertAbove puts op between n and whatever reads n.
func (p *planner) insertAbove(n *Node, op Operator) {
	*n = *p.node(op, &Node{Op: n.Op, Inputs: n.Inputs})
}

// Walk visits the nodes below n, and then n.
func (n *Node) Walk(visit func(*Node)) {
	for _, input := range n.Inputs {
		input.Walk(visit)
	}
	visit(n)
}

// Stateful reports whether the node's own operator keeps anything between rows.
func (n *Node) Stateful() bool {
	switch op := n.Op.(type) {
	case *Group, *Analytic, *Match, *Substream:
		return true
	case *Join:
		return op.Reference == nil
	}
	return false
}

// Lookback returns how far before its own time a row's events can lie.
func (n *Node) Lookback() value.Time {
	var below, own value.Time
	for _, input := range n.Inputs {
		below = max(below, input.Lookback())
	}
	switch op := n.Op.(type) {
	case *Join:
		own = max(op.High, -op.Low, 0)
	case *Analytic:
		own = op.Duration
	case *Match:
		own = op.Duration
	case *Group:
		for _, w := range op.Windows {
			own = max(own, w.Size)
			if w.Kind == Session {
				own = max(own, 2*w.Size+w.Timeout)
			}
		}
	}
	return below + own
}

func (o *Scan) columns() []*Column     { return o.Columns }
func (*Substream) columns() []*Column  { return nil }
func (*Step) columns() []*Column       { return nil }
func (o *Compute) columns() []*Column  { return o.Columns }
func (*Filter) columns() []*Column     { return nil }
func (o *Apply) columns() []*Column    { return o.Columns }
func (o *Union) columns() []*Column    { return o.Columns }
func (*Join) columns() []*Column       { return nil }
func (o *Analytic) columns() []*Column { return []*Column{o.Column} }

func (o *Group) columns() []*Column {
	columns := append([]*Column{}, o.KeyColumns...)
	for _, a := range o.Aggregates {
		columns = append(columns, a.Column)
	}
	if o.WindowID != nil {
		columns = append(columns, o.WindowID)
	}
	return columns
}

func (o *Match) columns() (columns []*Column) {
	for _, t := range o.Trackers {
		columns = append(columns, t.Column)
	}
	return columns
}

func (o *Scan) reads() []*Expr      { return gather(o.Over, one(o.Timestamp)) }
func (o *Substream) reads() []*Expr { return o.Keys }
func (*Step) reads() []*Expr        { return nil }
func (o *Compute) reads() []*Expr   { return o.Exprs }
func (o *Filter) reads() []*Expr    { return one(o.Condition) }
func (o *Apply) reads() []*Expr     { return one(o.Arg) }
func (o *Union) reads() []*Expr     { return gather(o.Arms...) }
func (o *Join) reads() []*Expr      { return gather(o.LeftKeys, o.RightKeys, one(o.Condition)) }
func (o *Analytic) reads() []*Expr  { return gather(o.Args, o.Partition, one(o.When), one(o.Default)) }

func (o *Group) reads() []*Expr {
	lists := [][]*Expr{o.Keys}
	for _, a := range o.Aggregates {
		lists = append(lists, a.Args)
	}
	for _, w := range o.Windows {
		lists = append(lists, w.Partition)
	}
	return gather(lists...)
}

func (o *Match) reads() []*Expr {
	lists := [][]*Expr{o.Partition, o.Defines}
	for _, t := range o.Trackers {
		lists = append(lists, one(t.Arg))
	}
	return gather(lists...)
}

func one(e *Expr) []*Expr { return []*Expr{e} }

// gather joins lists, leaving out the expressions that are absent.
func gather(lists ...[]*Expr) (all []*Expr) {
	for _, list := range lists {
		for _, e := range list {
			if e != nil {
				all = append(all, e)
			}
		}
	}
	return all
}

// ReadsTime reports whether any expression is System.Timestamp().
func (s *Statement) ReadsTime() (found bool) {
	for _, n := range s.Nodes {
		for _, e := range n.Op.reads() {
			e.Walk(func(e *Expr) { found = found || e.Op == Timestamp })
		}
	}
	return found
}
