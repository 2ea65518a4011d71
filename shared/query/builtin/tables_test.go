package builtin

import (
	"slices"
	"testing"

	"sluice/shared/query/engine/window"
)

func TestEveryStatefulEntryIsComplete(t *testing.T) {
	for _, f := range slices.Concat(aggregateFunctions, analyticFunctions) {
		s := f.Stateful
		hasCode := s.Series != nil
		if f.Group == Aggregate {
			hasCode = s.Aggregate != nil
		}
		if !hasCode || s.Yields == nil || f.Doc == "" {
			t.Errorf("%s lacks its constructor, its Yields or its Doc", f.Name)
		}
		for i := 1; i < len(s.Arguments); i++ {
			if s.Arguments[i-1].Optional && !s.Arguments[i].Optional {
				t.Errorf("%s needs an argument after an optional one", f.Name)
			}
		}
	}
}

func TestEveryWindowIsComplete(t *testing.T) {
	codes := map[string]bool{"": true}
	for _, w := range Windows {
		if LookupWindow(w.Name) != w || LookupWindow(w.ShortName) != w || codes[w.Code] {
			t.Errorf("%s needs two names and a Code of its own", w.Name)
		}
		codes[w.Code] = true
		if w.Doc == "" || w.Params == "" || w.Lookback == nil {
			t.Errorf("%s lacks its Doc, its Params or its Lookback", w.Name)
		}
		_, addsPartials := w.Operator(window.Lengths{}, new(window.Groups)).(window.PartialAdder)
		if w.TakesPartials && !addsPartials {
			t.Errorf("the operator of %s cannot take partial aggregates", w.Name)
		}
	}
}
