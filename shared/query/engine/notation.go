package engine

import (
	"strings"

	"sluice/shared/query/builtin"
	"sluice/shared/query/value"
)

// keepingNotation makes a function that gives text pass on the notation of its arguments.
func keepingNotation(f builtin.Call) builtin.Call {
	return func(args []value.Value) (value.Value, error) {
		var source value.Value
		for _, arg := range args {
			if arg.Notation() != 0 {
				source = arg
				break
			}
		}
		result, err := f(args)
		return inheritNotation(result, source), err
	}
}

// inheritNotation gives text the notation of that from which it was made. If the query has changed
// its points or commas, as with REPLACE, the input's decimal mark says nothing of it.
func inheritNotation(text, source value.Value) value.Value {
	notation := source.Notation()
	if notation == 0 {
		return text
	}
	for _, mark := range []string{".", ","} {
		if strings.Count(text.Text(), mark) != strings.Count(source.Text(), mark) {
			return text.In(notation.Order())
		}
	}
	return text.In(notation)
}
