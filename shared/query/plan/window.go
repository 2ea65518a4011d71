package plan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

const (
	second value.Time = value.TicksPerSecond
	day               = 24 * 60 * 60 * second

	// MaxDuration is the longest window, join bound or LIMIT DURATION.
	MaxDuration = 7 * day
	// MaxHops limits the windows that one event is in, and so the rows that it causes.
	MaxHops = 1_000_000
)

var units = map[string]value.Time{
	"day": day, "dd": day, "d": day,
	"hour": 3600 * second, "hh": 3600 * second,
	"minute": 60 * second, "mi": 60 * second, "n": 60 * second,
	"second": second, "ss": second, "s": second,
	"millisecond": second / 1e3, "ms": second / 1e3,
	"microsecond": second / 1e6, "mcs": second / 1e6,
}

func (p *planner) unit(x syntax.Expr) value.Time {
	name, _ := word(x)
	for _, spelling := range []string{fold(name), strings.TrimSuffix(fold(name), "s")} {
		if ticks, ok := units[spelling]; ok && (spelling == fold(name) || len(spelling) > 2) {
			return ticks
		}
	}
	err := p.errors.Addf(x.Span(), "%s is not a unit of time here", x.Span().Excerpt()).
		Hint("use day, hour, minute, second, millisecond or microsecond")
	if len(name) > 3 {
		err.Suggest(name, slices.Sorted(maps.Keys(units)))
	}
	return second
}

// number returns the value of a numeric literal, or of arithmetic on whole ones.
func number(x syntax.Expr) (float64, bool) {
	switch x := x.(type) {
	case *syntax.Literal:
		f, err := strconv.ParseFloat(x.Text, 64)
		return f, err == nil && x.Kind == syntax.Number
	case *syntax.Operation:
		a, ok := number(x.Args[0])
		if len(x.Args) != 2 {
			return -a, ok && x.Op == syntax.Subtract
		}
		b, alsoOK := number(x.Args[1])
		result, known := map[syntax.Op]float64{syntax.Add: a + b, syntax.Subtract: a - b, syntax.Multiply: a * b}[x.Op]
		return result, ok && alsoOK && known
	}
	return 0, false
}

// length returns n units. Only an offset may be zero or less.
func (p *planner) length(unit, n syntax.Expr, isOffset bool) value.Time {
	ticks := p.unit(unit)
	count, ok := number(n)
	switch {
	case !ok || count != float64(int64(count)) || count <= 0 && !isOffset:
		p.errors.Addf(n.Span(), "a length of time must be a whole number above 0, written in the query")
	case max(count, -count) > float64(MaxDuration/ticks):
		p.errors.Addf(n.Span(), "a length of time can be at most 7 days")
	default:
		return value.Time(count) * ticks
	}
	return second
}

// duration reads a call such as DURATION(minute, 5).
func (p *planner) duration(x syntax.Expr, name string) value.Time {
	call, ok := x.(*syntax.Call)
	if !ok || !call.Name.Is(name) || len(call.Args) != 2 {
		p.errors.Addf(x.Span(), "expected %s(unit, length)", name)
		return second
	}
	return p.length(call.Args[0], call.Args[1], name == "Offset")
}

// windowParts names the lengths that each window takes. An Offset is optional.
var windowParts = map[WindowKind][]string{
	Tumbling: {"Duration", "Offset"},
	Hopping:  {"Duration", "Hop", "Offset"},
	Sliding:  {"Duration"},
	Session:  {"Timeout", "MaxDuration"},
}

func windowKind(x *syntax.Call) WindowKind {
	return WindowKind(strings.TrimSuffix(fold(x.Name.Name), "window"))
}

func isWindow(x *syntax.Call) bool {
	return x.Prefix.Name == "" && (windowParts[windowKind(x)] != nil || x.Name.Is("Windows"))
}

func snapshotWindow() *Window { return &Window{Kind: Tumbling, Size: 1, Hop: 1} }

// windows reads a window, or Windows() of several.
func (s *scope) windows(x *syntax.Call) (windows []*Window) {
	if !x.Name.Is("Windows") {
		return []*Window{s.window(x)}
	}
	var ids []string
	for _, arg := range x.Args {
		var id value.Value
		if named, ok := arg.(*syntax.Call); ok && named.Name.Is("Window") && len(named.Args) == 2 {
			name, _ := word(named.Args[0])
			s.spend(len(ids))
			if name == "" || containsName(ids, name) {
				s.errors.Addf(named.Args[0].Span(), "each window needs a name of its own, in single quotes")
			}
			id, ids, arg = value.Text(name), append(ids, name), named.Args[1]
		}
		w := snapshotWindow()
		if call, ok := arg.(*syntax.Call); ok && isWindow(call) && !call.Name.Is("Windows") {
			w = s.window(call)
		} else if e := s.bind(arg); e.Op != Timestamp && e.Op != invalid {
			s.errors.Addf(arg.Span(), "expected a window")
		}
		w.ID, windows = id, append(windows, w)
		s.nodes++ // each runs as an operator
	}
	if len(windows) == 0 || len(ids) > 0 && len(ids) < len(windows) {
		s.errors.Addf(x.Pos, "Windows needs one or more windows, all named or none")
	}
	return windows
}

func (s *scope) window(x *syntax.Call) *Window {
	w := &Window{Kind: windowKind(x)}
	parts, args := windowParts[w.Kind], x.Args
	required := len(parts)
	if parts[required-1] == "Offset" {
		required--
	}
	var unit syntax.Expr
	if len(args) > 0 {
		if _, long := args[0].(*syntax.Call); !long {
			unit, args = args[0], args[1:]
		}
	}
	if len(args) < required || len(args) > len(parts) {
		s.errors.Addf(x.Pos, "%s cannot take %s", x.Name.Name, countOf(len(x.Args), "argument")).
			Hint("write %s(unit, %s)", x.Name.Name, strings.ToLower(strings.Join(parts[:required], ", ")))
		return snapshotWindow()
	}
	fields := map[string]*value.Time{"Duration": &w.Size, "MaxDuration": &w.Size, "Hop": &w.Hop, "Offset": &w.Offset, "Timeout": &w.Timeout}
	for i, arg := range args {
		if unit != nil {
			*fields[parts[i]] = s.length(unit, arg, parts[i] == "Offset")
		} else {
			*fields[parts[i]] = s.duration(arg, parts[i])
		}
	}
	switch {
	case w.Kind == Tumbling || w.Hop == w.Size:
		w.Kind, w.Hop = Tumbling, w.Size
	case w.Kind == Hopping && w.Size/w.Hop > MaxHops:
		s.errors.Addf(x.Pos, "a window can be at most %d times as long as its hop", MaxHops)
	case w.Kind == Session:
		w.Partition = slices.Clone(s.partition)
	}
	if over := x.Over; over != nil {
		if w.Kind != Session || over.OrderBy != nil || over.Limit != nil || over.When != nil {
			s.errors.Add(diag.Errorf(over.Pos, "only a session window takes OVER, and only with PARTITION BY"))
		}
		w.Partition = append(w.Partition, s.bindAll(over.PartitionBy)...)
	}
	return w
}

func countOf(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
