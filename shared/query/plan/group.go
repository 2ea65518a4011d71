package plan

import (
	"slices"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
)

// A grouping is a Group whose aggregates are still being found.
type grouping struct {
	*Group
	results map[*Column]bool // the columns that exist after it
}

// addKey gives the operator one more key, and returns the column that holds it.
func (o *Group) addKey(name string, key *Expr) *Column {
	c := &Column{Name: name, Kind: key.Kind}
	o.Keys = append(o.Keys, key)
	o.KeyColumns = append(o.KeyColumns, c)
	return c
}

func (s *scope) groupBy(items []syntax.Expr) {
	s.context = context{clause: "GROUP BY", allowsAnalytics: true}
	keys, windows := s.keysAndWindows(items)
	windowID := &Column{Name: "Id"}
	g := &grouping{
		Group:   &Group{Windows: windows, WindowID: windowID},
		results: map[*Column]bool{windowID: true},
	}
	for _, key := range append(keys, s.partition...) {
		isRepeat := slices.ContainsFunc(g.Keys, func(other *Expr) bool { return s.same(key, other) })
		if !isRepeat {
			c := g.addKey(key.Pos.Excerpt(), key)
			g.results[c] = true
		}
	}
	s.group = g
	s.top = s.node(g.Group, s.top)
}

// keysAndWindows binds the items of GROUP BY. With no window, System.Timestamp() must stand for one.
func (s *scope) keysAndWindows(items []syntax.Expr) (keys []*Expr, windows []*Window) {
	for _, item := range items {
		call, isCall := item.(*syntax.Call)
		switch {
		case !isCall || !isWindow(call):
			keys = append(keys, s.bind(item))
		case windows != nil:
			s.errors.Addf(call.Pos, "GROUP BY takes one window").Hint("for several at once, wrap them in Windows(...)")
		default:
			windows = s.windows(call)
		}
	}
	if windows != nil {
		return keys, windows
	}
	if !slices.ContainsFunc(keys, mayBeSnapshot) {
		all := items[0].Span().To(items[len(items)-1].Span())
		s.errors.Addf(all, "GROUP BY needs a window, because a stream has no end").
			Hint("add one, such as TumblingWindow(minute, 1)")
	}
	keys = slices.DeleteFunc(keys, func(e *Expr) bool { return e.Op == Timestamp })
	return keys, []*Window{snapshotWindow()}
}

// seesGroup reports whether the current expression is evaluated after a GROUP BY.
func (s *scope) seesGroup() bool { return s.group != nil && s.allowsAggregates }

// asGroupKey returns e as a key of the group, or as a field of one. If it is
// neither, it returns nil.
func (s *scope) asGroupKey(e *Expr) *Expr {
	if e.Op == Timestamp { // after the group, this is the end of the window
		return nil
	}
	if i := slices.IndexFunc(s.group.Keys, func(key *Expr) bool { return s.same(key, e) }); i >= 0 {
		return at(e.Pos, read(s.group.KeyColumns[i]))
	}
	if e.Op != Read || e.Column.parent == nil {
		return nil
	}
	record := s.asGroupKey(read(e.Column.parent))
	if record == nil {
		return nil
	}
	name := e.Column.Name
	if path := e.Column.Path; path != nil {
		name = path[len(path)-1]
	}
	return at(e.Pos, s.field(record, name))
}

// afterGroup restates an expression in the columns that exist after GROUP BY, if there is one.
func (s *scope) afterGroup(whole *Expr) *Expr {
	if s.group == nil {
		return whole
	}
	pos := whole.Pos // of the last part that has a position
	return s.rewrite(whole, func(e *Expr) *Expr {
		if e.Pos.Source != nil {
			pos = e.Pos
		}
		if key := s.asGroupKey(e); key != nil {
			return key
		}
		if e.Op == quoted && s.asGroupKey(e.Args[0]) == nil {
			return e.Args[1] // no column has that name here, so it is the text
		}
		if e.Op == Read && !s.group.results[e.Column] {
			return s.fail(s.notGrouped(e.Column, pos))
		}
		return nil
	})
}

func (s *scope) notGrouped(c *Column, pos diag.Pos) *diag.Error {
	if slices.ContainsFunc(s.analytics, func(a *Analytic) bool { return a.Column == c }) {
		return diag.Errorf(pos, "an analytic function cannot stand beside GROUP BY, which comes after it").
			Hint("do the two in separate steps of a WITH")
	}
	return diag.Errorf(pos, "%s is neither in GROUP BY nor inside an aggregate", pos.Excerpt()).
		Hint("add it to GROUP BY, or take one value of it, as with MAX or TopOne")
}
