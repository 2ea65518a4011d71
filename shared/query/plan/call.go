package plan

import (
	"maps"
	"slices"
	"strings"

	"sluice/shared/query/builtin"
	"sluice/shared/query/diag"
	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

const clockHint = "a query has no clock; use System.Timestamp() or EventProcessedUtcTime"

// foreignFunctions gives advice on the T-SQL functions that people try.
var foreignFunctions = map[string]string{
	"isnull":     "use COALESCE(x, other), or x IS NULL",
	"iif":        "use CASE WHEN ... THEN ... ELSE ... END",
	"convert":    "use CAST(x AS type)",
	"getdate":    clockHint,
	"getutcdate": clockHint,
	"now":        clockHint,
	"newid":      "GetMetadataPropertyValue(input, 'EventId') gives each event a GUID",
	"lead":       "a stream cannot look ahead; use LAG from the later event, or a JOIN",
	"row_number": "rank within a window with CollectTop or TopOne",
	"length":     "use LEN",
}

func (s *scope) call(x *syntax.Call) *Expr {
	if x.Prefix.Name != "" {
		return s.prefixedCall(x)
	}
	if tracked := s.trackerCall(x); tracked != nil {
		return tracked
	}
	f := builtin.Lookup(x.Name.Name)
	switch {
	case f == nil:
		return s.unknownFunction(x)
	case !f.Takes(len(x.Args)):
		return s.fail(diag.Errorf(x.Pos, "%s cannot take %s", f.Name, countOf(len(x.Args), "argument")).Hint("write %s", f.Signature()))
	case x.Distinct && f.Group != builtin.Aggregate:
		return s.fail(diag.Errorf(x.Pos, "%s cannot take DISTINCT", f.Name))
	case f.Group == builtin.Analytic, f.Group == builtin.Aggregate && x.Over != nil && x.Over.Limit != nil:
		return s.analyticCall(x, f)
	case f.Group == builtin.Aggregate:
		return s.aggregateCall(x, f.Name)
	case x.Over != nil:
		return s.fail(diag.Errorf(x.Over.Pos, "%s cannot take OVER", f.Name))
	case f.Scalar():
		return s.scalarCall(x, f)
	}
	switch f.Name {
	case "COALESCE":
		return &Expr{Op: Coalesce, Args: s.bindAll(x.Args)}
	case "NULLIF":
		return s.bind(&syntax.Case{Pos: x.Pos, Subject: x.Args[0], Whens: x.Args[1:], Thens: []syntax.Expr{&syntax.Literal{Pos: x.Pos}}, Else: x.Args[0]})
	case "GetMetadataPropertyValue":
		return s.metadata(x)
	}
	return s.fail(diag.Errorf(x.Pos, "%s gives rows, and not a value", f.Name).Hint("write FROM ... CROSS APPLY %s(...) AS e", f.Name))
}

func (s *scope) unknownFunction(x *syntax.Call) *Expr {
	err := diag.Errorf(x.Name.Pos, "unknown function %s", x.Name.Name)
	known := []string{"TumblingWindow", "HoppingWindow", "SlidingWindow", "SessionWindow"}
	for _, f := range builtin.All() {
		known = append(known, f.Name)
	}
	switch hint := foreignFunctions[fold(x.Name.Name)]; {
	case isWindow(x):
		err = diag.Errorf(x.Pos, "a window can stand only in GROUP BY").Hint("System.Timestamp() is the end of the window")
	case hint != "":
		err.Hint("%s", hint)
	case s.scriptNamed(x.Name.Name) != "":
		err.Hint("call a user function as udf.%s", x.Name.Name)
	case len(s.errors) < diag.MaxErrors:
		err.Suggest(x.Name.Name, known)
	}
	return s.fail(err)
}

func (s *scope) scalarCall(x *syntax.Call, f *builtin.Function) *Expr {
	e := &Expr{Op: Function, Name: f.Name}
	if f.Result != builtin.Number {
		e.Kind = f.Result
	}
	args := x.Args
	if f.DatePart {
		part, ok := word(args[0])
		if !ok {
			return s.fail(diag.Errorf(args[0].Span(), "%s needs a date part first, such as hour", f.Name))
		}
		e.Args, args = one(constant(args[0].Span(), value.Text(fold(part)))), args[1:]
	}
	if a, b := s.streamPair(x); a != nil {
		if s.elapsed {
			return &Expr{Op: Elapsed, Args: []*Expr{a.time, b.time}, Value: value.Int(int64(s.unit(x.Args[0])))}
		}
		e.Args = append(e.Args, a.time, b.time)
	} else {
		e.Args = append(e.Args, s.bindAll(args)...)
	}
	constants := make([]value.Value, len(e.Args))
	for i, arg := range e.Args {
		if arg.Op == Constant {
			constants[i] = arg.Value
		}
	}
	var err error
	e.Call, err = f.Bind(constants)
	if err != nil {
		return s.fail(diag.Errorf(x.Pos, "%v", err))
	}
	return e
}

// word returns the text of a bare word, or of a string.
func word(x syntax.Expr) (string, bool) {
	switch x := x.(type) {
	case *syntax.Name:
		return x.Name, true
	case *syntax.Literal:
		return x.Text, x.Kind == syntax.String
	}
	return "", false
}

// streamPair returns the two streams of DATEDIFF(unit, a, b), or nils for any other call.
func (s *scope) streamPair(x *syntax.Call) (a, b *source) {
	if !x.Name.Is("DATEDIFF") || len(x.Args) != 3 {
		return nil, nil
	}
	i, j := s.asSource(x.Args[1]), s.asSource(x.Args[2])
	if i < 0 || j < 0 || s.sources[i].time == nil || s.sources[j].time == nil {
		return nil, nil
	}
	s.touch(min(i, j), max(i, j))
	return s.sources[i], s.sources[j]
}

func (s *scope) prefixedCall(x *syntax.Call) *Expr {
	plain := !x.Distinct && x.Over == nil
	switch {
	case x.Prefix.Is("uda"):
		return s.aggregateCall(x, UserAggregate)
	case x.Prefix.Is("udf") && plain:
		return &Expr{Op: Script, Name: s.userFunction(x), Args: s.bindAll(x.Args)}
	case x.Prefix.Is("System") && x.Name.Is("Timestamp") && plain && len(x.Args) == 0:
		return s.timestamp()
	case x.Prefix.Is("System") && x.Name.Is("Window") && plain && len(x.Args) == 0:
		if s.group == nil || !s.aggregates {
			return s.fail(diag.Errorf(x.Pos, "System.Window() needs the select list of a GROUP BY"))
		}
		return s.record([]string{"Id"}, one(read(s.group.WindowID)))
	}
	return s.fail(diag.Errorf(x.Pos, "unknown function %s.%s", x.Prefix.Name, x.Name.Name).
		Hint("the functions with a prefix are udf.name(...), uda.name(...), System.Timestamp() and System.Window()"))
}

// scriptNamed returns the job's spelling of a user function's name, or "".
func (p *planner) scriptNamed(name string) string {
	for _, known := range slices.Sorted(maps.Keys(p.UDFs)) {
		if strings.EqualFold(known, name) {
			return known
		}
	}
	return ""
}

func (s *scope) userFunction(x *syntax.Call) string {
	if name := s.scriptNamed(x.Name.Name); name != "" {
		return name
	}
	list := &s.errors
	if s.Lone {
		list = &s.warnings
	}
	list.Addf(x.Prefix.To(x.Name.Pos), "unknown function %s.%s", x.Prefix.Name, x.Name.Name).
		Hint("put its JavaScript in the job's udf/%s.js, or pass --udf %[1]s=PATH", x.Name.Name).
		Suggest(x.Name.Name, slices.Sorted(maps.Keys(s.UDFs)))
	return x.Name.Name
}

// metadata plans GetMetadataPropertyValue. A file has no metadata but what was
// saved in its events.
func (s *scope) metadata(x *syntax.Call) *Expr {
	name, _ := word(x.Args[0])
	i := s.sourceNamed(name)
	if i < 0 {
		i = slices.IndexFunc(s.sources, func(src *source) bool { return name != "" && value.SameName(src.name, name) })
	}
	if i < 0 || s.sources[i].scan == nil || s.sources[i].scan.Reference {
		return s.fail(diag.Errorf(x.Args[0].Span(), "GetMetadataPropertyValue needs the name of a stream input in FROM"))
	}
	s.touch(i, i)
	text, ok := word(x.Args[1])
	if !ok {
		return s.fail(diag.Errorf(x.Args[1].Span(), "GetMetadataPropertyValue needs a path in quotes, such as '[User].[name]'"))
	}
	scan, path := s.sources[i].scan, splitPath(text)
	own := []string{ProcessedTime, PartitionID, EnqueuedTime, IoTHub, EventHub, User, EventID}
	root := slices.IndexFunc(own, func(name string) bool { return value.SameName(name, path[0]) })
	var e *Expr
	switch {
	case root < 0 && !containsName([]string{"Blob", "BlobName", "BlobLastModifiedUtcTime"}, path[0]):
		return s.fail(diag.Errorf(x.Args[1].Span(), "unknown metadata %s", path[0]).
			Hint("it starts with EventHub, IoTHub, User or EventId").Suggest(path[0], own))
	case root >= 0 && (s.SystemColumns || own[root] == EventID):
		e, path = read(s.scanColumn(scan, nil, own[root])), path[1:]
	default:
		e = read(s.scanColumn(scan, nil, ""))
		if len(path) > 1 && containsName([]string{EventHub, "Blob"}, path[0]) {
			path = path[1:]
		}
	}
	for _, name := range path {
		e = s.field(e, name)
	}
	return e
}

// splitPath splits at dots, but for those within brackets.
func splitPath(text string) (path []string) {
	for more := true; more; {
		var name string
		if inside, after, closed := strings.Cut(text, "]"); closed && strings.HasPrefix(inside, "[") {
			name = inside[1:]
			_, text, more = strings.Cut(after, ".")
		} else {
			name, text, more = strings.Cut(text, ".")
		}
		path = append(path, name)
	}
	return path
}
