package filerun

import (
	"slices"
	"strings"

	"sluice/shared/diag"
	"sluice/shared/engine"
	"sluice/shared/value"
)

// A census finds the fields that a query names and no event has.
type census struct {
	source  *engine.Input
	absent  []engine.Field
	samples []value.Value // the first few events, for the names that they do have
}

const sampleSize = 50

func newCensus(source *engine.Input) *census {
	return &census{source: source, absent: slices.Clone(source.Fields)}
}

func (c *census) see(slots []value.Value) {
	c.absent = slices.DeleteFunc(c.absent, func(f engine.Field) bool { return f.In(slots) })
	if len(c.absent) > 0 && len(c.samples) < sampleSize {
		c.samples = append(c.samples, slots[0].Clone())
	}
}

// warnOfAbsent takes the censuses of one source, each of a part of its events.
func warnOfAbsent(warnings *diag.List, censuses ...*census) {
	var samples []value.Value
	absent := slices.Clone(censuses[0].absent)
	for _, c := range censuses {
		samples = append(samples, c.samples...)
		absent = slices.DeleteFunc(absent, func(f engine.Field) bool {
			return !slices.ContainsFunc(c.absent, func(other engine.Field) bool { return slices.Equal(other.Path, f.Path) })
		})
	}
	if len(samples) == 0 {
		return
	}
	for _, f := range absent {
		warning := warnings.Addf(f.Pos, "no event of %s has the column %s", censuses[0].source.Name, strings.Join(f.Path, "."))
		if strings.HasPrefix(f.Pos.Excerpt(), `"`) {
			warning.Hint("double quotes name a column; write text in single quotes")
		}
		if nearest := nearestPath(f.Path, samples); nearest != "" {
			warning.Hint("did you mean %s?", nearest)
		}
	}
}

// nearestPath mends each name of a path in turn, or returns "".
func nearestPath(path []string, records []value.Value) string {
	var mended []string
	for _, name := range path {
		var known []string
		for _, record := range records {
			for field := range record.Fields() {
				known = append(known, field.Text())
			}
		}
		slices.Sort(known)
		if name = diag.Nearest(name, slices.Compact(known)); name == "" {
			return ""
		}
		var inner []value.Value
		for _, record := range records {
			inner = append(inner, record.Field(name), record.Field(name).Index(0))
		}
		mended, records = append(mended, name), slices.DeleteFunc(inner, value.Value.IsNull)
	}
	return strings.Join(mended, ".")
}
