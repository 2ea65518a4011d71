package jsonscan

import (
	"sync"

	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

var parsers = sync.Pool{New: func() any { return &Scanner{wanted: new(shape.Shape)} }}

// Parse checks one JSON value of any kind, and returns it in memory of its own.
// Its error is an *[Error].
func Parse(text []byte) (value.Value, error) {
	s := parsers.Get().(*Scanner)
	defer parsers.Put(s)
	s.Load(append(s.text[:0], text...))
	s.depth = 0
	s.spaced = false

	v, end := s.value(0, &s.root.start, nil)
	if end == Failed {
		return value.Value{}, s.Err()
	}
	end = SkipSpace(s.text, end)
	if end != s.end() {
		s.Expect(end, "nothing more")
		return value.Value{}, s.Err()
	}
	return v.Clone(), nil
}
