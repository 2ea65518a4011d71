package engine

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// A part is one named value of a record, or a record that is spread into it.
type part struct {
	expr
	name   value.Value // NULL for a spread
	prefix []byte      // ,"name":
	probes *exprs      // of a spread; nil if clashes cannot be ruled out cheaply
}

// A spreader picks the fields of spread records that no other field hides.
type spreader struct {
	named, seen keyTable
	several     bool // there is more than one spread
	folded      []byte
}

func (m *machine) parts(e *plan.Expr, rename func(string) string) ([]part, *spreader) {
	parts, s, spreads := make([]part, len(e.Args)), &spreader{}, 0
	for i, arg := range e.Args {
		if arg.Op != plan.Spread {
			name := rename(e.Names[i])
			parts[i] = part{expr: m.expr(arg), name: value.Text(name), prefix: append(value.AppendQuoted([]byte{','}, name), ':')}
			s.named.add(s.fold(name))
			continue
		}
		spreads++
		parts[i].expr = m.expr(arg.Args[0])
		if arg.Name != "" {
			parts[i].probes = m.exprs(arg.Args[1:])
		}
	}
	s.several = spreads > 1
	return parts, s
}

func (s *spreader) fold(name string) []byte {
	s.folded = s.folded[:0]
	for _, r := range strings.TrimSpace(name) {
		s.folded = utf8.AppendRune(s.folded, unicode.ToLower(r))
	}
	return s.folded
}

func (s *spreader) shows(name value.Value) bool {
	key := s.fold(name.Text())
	if s.named.find(key) != nil {
		return false
	}
	if !s.several {
		return true
	}
	_, isNew := s.seen.add(key)
	return isNew
}

// unhidden reports whether all of a spread record is known to show.
func (p *part) unhidden(record value.Value) bool {
	if p.probes == nil || len(p.probes.list) == 0 {
		return p.probes != nil
	}
	probes, err := p.probes.get()
	// A NULL that the query computed looks missing, so only JSON can be probed.
	return err == nil && record.Items() == nil && !slices.ContainsFunc(probes, func(v value.Value) bool { return !v.IsMissing() })
}

func (m *machine) record(e *plan.Expr) func() (value.Value, error) {
	parts, spreader := m.parts(e, func(name string) string { return name })
	return func() (value.Value, error) {
		pairs := make([]value.Value, 0, 2*len(parts))
		spreader.seen.reset()
		for i := range parts {
			v, err := parts[i].get()
			if err != nil {
				return v, err
			}
			if !parts[i].name.IsNull() {
				pairs = append(pairs, parts[i].name, v)
				continue
			}
			for name, field := range v.Fields() {
				if spreader.shows(name) {
					pairs = append(pairs, name, field)
				}
			}
		}
		return value.RecordOf(pairs), nil
	}
}

// rowWriter returns a function that appends the statement's row as JSON.
func (m *machine) rowWriter() func(dst []byte) ([]byte, error) {
	parts, spreader := m.parts(m.plan.Row, m.program.outputName)
	readsDates := m.program.options.Compatibility == "1.0"
	return func(dst []byte) ([]byte, error) {
		// Every field follows a comma, and the first comma then becomes the brace.
		start := len(dst)
		if spreader.several {
			spreader.seen.reset()
		}
		for i := range parts {
			p := &parts[i]
			v, err := p.get()
			switch {
			case err != nil:
				return dst[:start], err
			case p.prefix != nil:
				dst = asOutput(v, readsDates).AppendJSON(append(dst, p.prefix...))
			case v.Kind() != value.Record:
			case !readsDates && p.unhidden(v):
				dst = appendFields(dst, v)
			default:
				dst = spreader.appendShown(dst, v, readsDates)
			}
		}
		if len(dst) == start {
			return append(dst, "{}"...), nil
		}
		dst[start] = '{'
		return append(dst, '}'), nil
	}
}

// appendFields copies a record out as it came, with a comma for its braces.
func appendFields(dst []byte, record value.Value) []byte {
	start := len(dst)
	dst = record.AppendJSON(dst)
	if len(dst)-start == len("{}") {
		return dst[:start]
	}
	dst[start] = ','
	return dst[:len(dst)-1]
}

func (s *spreader) appendShown(dst []byte, record value.Value, readsDates bool) []byte {
	for name, field := range record.Fields() {
		if s.shows(name) {
			dst = asOutput(field, readsDates).AppendJSON(append(name.AppendJSON(append(dst, ',')), ':'))
		}
	}
	return dst
}

func asOutput(v value.Value, readsDates bool) value.Value {
	if readsDates {
		return asDate(v)
	}
	return v
}

// asDate makes a datetime of an ISO 8601 string, as level 1.0 does.
func asDate(v value.Value) value.Value {
	if text := v.Text(); len(text) >= len("2006-01-02T15:04:05") && text[4] == '-' && text[10] == 'T' {
		if t, err := value.ParseTime(text); err == nil {
			return value.Instant(t)
		}
	}
	return v
}
