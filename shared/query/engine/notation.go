package engine

import (
	"strings"

	"sluice/shared/query/plan"
	"sluice/shared/query/value"
)

// textCall compiles the call of a function that gives text, which keeps the notation of its arguments.
func (ev *evaluator) textCall(e *plan.Expr) computation {
	args := ev.functionArguments(e)
	return func() (value.Value, error) {
		values, err := args.get()
		if err != nil {
			return value.Value{}, err
		}
		var source value.Value
		for i := range values {
			if values[i].Notation() != 0 {
				source = values[i]
				break
			}
		}
		text, err := e.Call(values)
		if source.Notation() != 0 {
			text = inheritNotation(text, source)
		}
		return text, failure(e.Pos, err)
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
