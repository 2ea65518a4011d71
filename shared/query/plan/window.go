package plan

import (
	"cmp"
	"slices"
	"strings"

	"sluice/shared/query/builtin"
	"sluice/shared/query/engine/window"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

// isWindow reports whether a call is a window, or Windows(...) of several.
func isWindow(x *syntax.Call) bool {
	return x.Prefix.Name == "" && (builtin.LookupWindow(x.Name.Name) != nil || isWindowList(x))
}

func isWindowList(x *syntax.Call) bool { return x.Name.Is("Windows") }

// snapshotWindow gathers the rows that have one timestamp.
func snapshotWindow() *Window {
	return &Window{Kind: builtin.Tumbling, Lengths: window.Lengths{Size: 1, Hop: 1}}
}

// mayBeSnapshot reports whether e is System.Timestamp(), or has an error that hides what it is.
func mayBeSnapshot(e *Expr) bool { return e.Op == Timestamp || e.Op == invalid }

// windows reads a window, or Windows(...) of several.
func (s *scope) windows(x *syntax.Call) (windows []*Window) {
	if !isWindowList(x) {
		return []*Window{s.window(x)}
	}
	var names []string
	for _, arg := range x.Args {
		var id value.Value
		named, isCall := arg.(*syntax.Call)
		if isCall && named.Name.Is("Window") && len(named.Args) == 2 {
			name, _ := word(named.Args[0])
			s.spend(len(names))
			if name == "" || containsName(names, name) {
				s.errors.Addf(named.Args[0].Span(), "each window needs a name of its own, in single quotes")
			}
			names = append(names, name)
			id = value.Text(name)
			arg = named.Args[1]
		}
		w := s.listedWindow(arg)
		w.ID = id
		windows = append(windows, w)
		s.nodes++ // each runs as an operator
	}
	partlyNamed := len(names) > 0 && len(names) < len(windows)
	if len(windows) == 0 || partlyNamed {
		s.errors.Addf(x.Pos, "Windows needs one or more windows, all named or none")
	}
	return windows
}

// listedWindow reads an argument of Windows(...): a window or System.Timestamp().
func (s *scope) listedWindow(x syntax.Expr) *Window {
	if call, ok := x.(*syntax.Call); ok && isWindow(call) && !isWindowList(call) {
		return s.window(call)
	}
	bound := s.bind(x)
	if !mayBeSnapshot(bound) {
		s.errors.Addf(x.Span(), "expected a window")
	}
	return snapshotWindow()
}

// window reads one window, as its entry describes it.
func (s *scope) window(x *syntax.Call) *Window {
	kind := builtin.LookupWindow(x.Name.Name)
	lengths, ok := s.windowLengths(x, kind)
	if !ok {
		return snapshotWindow()
	}
	if kind.Simplify != nil {
		kind = cmp.Or(kind.Simplify(lengths), kind)
	}
	if kind.Check != nil {
		if err := kind.Check(lengths); err != nil {
			s.errors.Addf(x.Pos, "%v", err)
		}
	}
	w := &Window{Kind: kind, Lengths: lengths}
	if kind.Partitioned {
		w.Partition = slices.Clone(s.partition)
	}
	if over := x.Over; over != nil {
		onlyPartitions := over.OrderBy == nil && over.Limit == nil && over.When == nil
		if !kind.Partitioned || !onlyPartitions {
			s.errors.Addf(over.Pos, "only a %s window takes OVER, and only with PARTITION BY", partitionedWindows())
		}
		w.Partition = append(w.Partition, s.bindAll(over.PartitionBy)...)
	}
	return w
}

// windowLengths reads the arguments of a window: (second, 10, 5), or (Duration(second, 10), Hop(second, 5)).
func (s *scope) windowLengths(x *syntax.Call, kind *builtin.Window) (lengths window.Lengths, ok bool) {
	var unit syntax.Expr
	args := x.Args
	if len(args) > 0 {
		if _, isCall := args[0].(*syntax.Call); !isCall {
			unit, args = args[0], args[1:]
		}
	}
	required := kind.Required()
	if len(args) < len(required) || len(args) > len(kind.Lengths) {
		usage := strings.ToLower(strings.Join(required, ", "))
		s.errors.Add(wrongArgumentCount(x, x.Name.Name).Hint("write %s(unit, %s)", x.Name.Name, usage))
		return lengths, false
	}
	for i, arg := range args {
		wanted := kind.Lengths[i]
		if unit != nil {
			wanted.Set(&lengths, s.length(unit, arg, sign(wanted.Signed)))
		} else {
			wanted.Set(&lengths, s.namedLength(arg, wanted.Name, sign(wanted.Signed)))
		}
	}
	return lengths, true
}

func partitionedWindows() string {
	var names []string
	for _, w := range builtin.Windows {
		if w.Partitioned {
			names = append(names, strings.ToLower(w.ShortName))
		}
	}
	return listChoices(names)
}
