package engine

import (
	"fmt"

	"sluice/shared/query/diag"
)

// An Error is the failure of an expression on one row.
type Error struct {
	Pos   diag.Pos
	Cause error
}

func (e *Error) Error() string {
	if e.Pos.Source == nil {
		return e.Cause.Error()
	}
	return fmt.Sprintf("%s: %s: %v", e.Pos.Place(), e.Pos.Excerpt(), e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// failure gives a cause its position. It returns nil if there is no cause.
func failure(pos diag.Pos, cause error) error {
	if cause == nil {
		return nil
	}
	return &Error{pos, cause}
}
