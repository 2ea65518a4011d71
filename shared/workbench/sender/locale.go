package sender

import (
	"errors"
	"fmt"
	"io"

	"sluice/shared/format"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

// CheckFile returns the error with which [Sender.AddFile] would stop for want of a locale, and sends
// nothing. So a file can be refused whole, and sent later with no event twice.
func (s *Sender) CheckFile(file io.Reader, saved format.Options) error {
	reader := format.NewReader(file, new(shape.Shape), saved)
	for s.LacksLocale != "" {
		slots, err := reader.Next()
		if _, isBad := errors.AsType[*format.BadEvent](err); isBad {
			continue
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		event := slots[shape.WholeSlot]
		if event.Notation() == 0 { // all the events of a file have the same
			return nil
		}
		if err := s.checkEvent(event, reader.Line()); err != nil {
			return err
		}
	}
	return nil
}

// checkEvent looks at every string of an event, at any depth.
func (s *Sender) checkEvent(v value.Value, line int) error {
	if s.LacksLocale == "" || v.Notation() == 0 {
		return nil
	}
	if v.RestsOnNotation() {
		const text = "line %d: %s can be read in two ways, and the job %s will not see the rest of the file; " +
			"set locale in its job.yaml, such as de-DE or en-US"
		return fmt.Errorf(text, line, v.Brief(), s.LacksLocale)
	}
	for _, item := range v.Elements() {
		if err := s.checkEvent(item, line); err != nil {
			return err
		}
	}
	for _, field := range v.Fields() {
		if err := s.checkEvent(field, line); err != nil {
			return err
		}
	}
	return nil
}
