package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/shared/query/value"
)

// A teller puts a plan into words: for a person, or if exact for a fingerprint.
type teller struct {
	exact   bool
	scripts map[string]string
}

// String describes the node's own operator in a line.
func (n *Node) String() string { return n.Op.describe(&teller{}) }

func (t *teller) expr(e *Expr) string {
	switch {
	case e == nil:
		return ""
	case !t.exact && e.Pos.Source != nil:
		return e.Pos.Excerpt()
	case e.Op == Read && t.exact:
		return e.Column.key
	case e.Op == Read:
		return e.Column.Name
	case e.Op == Constant:
		return e.Value.String()
	case e.Op == Record && !t.exact:
		return "*"
	case !t.exact:
		return fmt.Sprintf("%s(%s)", e.Op, t.list(e.Args))
	}
	name := fold(e.Name)
	if e.Op == Script {
		name = t.scripts[e.Name]
	}
	return digest(string(e.Op), name, e.Kind.String(), e.Value.String(), fmt.Sprintf("%q", e.Names), t.list(e.Args))
}

func (t *teller) list(exprs []*Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = t.expr(e)
	}
	return strings.Join(texts, ", ")
}

// clause returns nothing if there is nothing to say.
func clause(name, text string) string {
	if text == "" {
		return ""
	}
	return " " + name + " " + text
}

func (t *teller) call(a *Aggregate) string {
	if !t.exact {
		return a.Pos.Excerpt()
	}
	return fmt.Sprint(a.Function, a.Distinct, t.list(a.Args), a.Descending, a.Constants, t.scripts[a.Script])
}

// define gives each column of op a key, and sorts what op keeps in its state by key.
func (t *teller) define(op Operator, origin string) {
	switch op := op.(type) {
	case *Scan, *Apply:
		if apply, ok := op.(*Apply); ok {
			origin += apply.describe(t)
		}
		for _, c := range op.columns() {
			c.key = digest(origin, c.Metadata, pathKey(c.Path), fmt.Sprint(c.Kind, c.Expand != nil))
		}
	case *Compute:
		for i, c := range op.Columns {
			c.key = digest(origin, t.expr(op.Exprs[i]))
		}
	case *Union:
		for i, c := range op.Columns {
			c.key = origin
			for _, arm := range op.Arms {
				c.key = digest(c.key, t.expr(arm[i]))
			}
		}
	case *Analytic:
		op.Column.key = digest(origin, op.describe(t))
	case *Match:
		for _, tracker := range op.Trackers {
			tracker.Column.key = digest(origin, tracker.Function, fmt.Sprint(tracker.Variable), t.expr(tracker.Arg))
		}
		slices.SortFunc(op.Trackers, func(a, b *Tracker) int { return cmp.Compare(a.Column.key, b.Column.key) })
	case *Group:
		t.defineGroup(op, origin)
	}
}

func (t *teller) defineGroup(g *Group, origin string) {
	exprs := map[*Column]*Expr{}
	for i, c := range g.KeyColumns {
		c.key, exprs[c] = digest(origin, "key", t.expr(g.Keys[i])), g.Keys[i]
	}
	slices.SortStableFunc(g.KeyColumns, func(a, b *Column) int { return cmp.Compare(a.key, b.key) })
	for i, c := range g.KeyColumns {
		g.Keys[i] = exprs[c]
	}
	for _, a := range g.Aggregates {
		a.Column.key = digest(origin, t.call(a))
	}
	slices.SortStableFunc(g.Aggregates, func(a, b *Aggregate) int { return cmp.Compare(a.Column.key, b.Column.key) })
	if g.WindowID != nil {
		g.WindowID.key = digest(origin, "window")
	}
}

func spanOf(ticks value.Time) time.Duration { return time.Duration(ticks) * 100 }

func (o *Scan) describe(t *teller) string {
	var names []string
	for _, c := range o.Columns {
		switch {
		case t.exact && c.Declared: // these decide which events are set aside
			names = append(names, c.key)
		case t.exact:
		case c.Path == nil && c.Metadata == "":
			names = append(names, "*")
		case c.Mention.Source != nil || c.Declared || c.Metadata != "":
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	verb, name := "read ", o.Source.Name
	if o.Reference {
		verb = "load "
	}
	if t.exact {
		name = fold(name)
	}
	return verb + name + clause("for", strings.Join(slices.Compact(names), ", ")) +
		clause("timestamp by", t.expr(o.Timestamp)) + clause("over", t.list(o.Over))
}

func (o *Substream) describe(t *teller) string { return "order by time within " + t.list(o.Keys) }

func (o *Step) describe(*teller) string {
	if o.Output {
		return "write " + o.Name
	}
	return "step " + o.Name
}

func (o *Compute) describe(t *teller) string { return "compute " + t.list(o.Exprs) }

func (o *Filter) describe(t *teller) string { return "filter " + t.expr(o.Condition) }

func (o *Apply) describe(t *teller) string {
	kind, what := "cross", "elements"
	if o.Outer {
		kind = "outer"
	}
	if o.Properties {
		what = "properties"
	}
	return fmt.Sprintf("%s apply the %s of %s", kind, what, t.expr(o.Arg))
}

func (*Union) describe(*teller) string { return "union" }

func (o *Join) describe(t *teller) string {
	text := fmt.Sprintf("join streams %v to %v apart", spanOf(o.Low), spanOf(o.High))
	if o.Reference != nil {
		text = "join reference data"
	}
	if o.Outer {
		text = "left " + text
	}
	if o.RightKeys == nil {
		return text + ", trying every row" + clause("for", t.expr(o.Condition))
	}
	return text + ", looking up " + t.list(o.RightKeys) + clause("for", t.expr(o.Condition))
}

func (w *Window) describe(t *teller) string {
	text := fmt.Sprintf("%s %v", w.Kind, spanOf(w.Size))
	switch {
	case w.Size == 1:
		text = "snapshot"
	case w.Kind == Hopping:
		text += fmt.Sprint(" every ", spanOf(w.Hop))
	case w.Kind == Session:
		text += fmt.Sprint(" timeout ", spanOf(w.Timeout)) + clause("for each", t.list(w.Partition))
	}
	if w.Offset != 0 {
		text += fmt.Sprint(" offset ", spanOf(w.Offset))
	}
	return text + clause("named", w.ID.Text())
}

func (o *Group) describe(t *teller) string {
	var windows, calls []string
	for _, w := range o.Windows {
		windows = append(windows, w.describe(t))
	}
	for _, a := range o.Aggregates {
		calls = append(calls, t.call(a))
	}
	return "window " + strings.Join(windows, " and ") + clause("by", t.list(o.Keys)) + clause("for", strings.Join(calls, ", "))
}

func (o *Analytic) describe(t *teller) string {
	if !t.exact {
		return "analytic " + t.call(&o.Aggregate)
	}
	return digest(t.call(&o.Aggregate), t.list(o.Partition), fmt.Sprint(o.Duration), t.expr(o.When), t.expr(o.Default))
}

func (o *Match) describe(t *teller) string {
	text := fmt.Sprintf("match %s within %v", strings.Join(o.Variables, ", "), spanOf(o.Duration)) + clause("for each", t.list(o.Partition))
	if t.exact {
		text += fmt.Sprint(o.States) + t.list(o.Defines)
		for _, tracker := range o.Trackers {
			text += tracker.Column.key
		}
	}
	return text
}
