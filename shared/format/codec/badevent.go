package codec

import (
	"errors"
	"fmt"

	"sluice/shared/query/jsonscan"
)

// A BadEvent is input that is not an event. A reader can carry on after one.
type BadEvent struct {
	Line, Column int // from 1; 0 where the format has none
	Cause        string
	Text         []byte // what the reader skipped, valid until its next call
}

func (e *BadEvent) Error() string {
	switch {
	case e.Line == 0:
		return e.Cause
	case e.Column == 0:
		return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// EncodingFault returns the cause for a [BadEvent] whose text is not UTF-8, or "" for good text.
func EncodingFault(text []byte) string {
	if fault, ok := errors.AsType[*jsonscan.Error](jsonscan.CheckEncoding(text)); ok {
		return fault.Cause
	}
	return ""
}
