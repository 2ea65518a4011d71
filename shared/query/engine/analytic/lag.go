package analytic

import (
	"unsafe"

	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// NewLag is LAG. Its constant is the offset.
func NewLag(c *Call) Series {
	if c.Constants[0].Int() == 1 {
		return &previous{time: value.MinTime}
	}
	return new(recent)
}

// NewLast is LAST.
func NewLast(*Call) Series { return &last{previous{time: value.MinTime}} }

// previous is LAG with an offset of 1, which needs only one value.
type previous timed[value.Value]

func (s *previous) Step(c *Call, now value.Time, args []value.Value) (value.Value, bool, error) {
	before := *s
	if args != nil {
		*s = previous{now, args[0].Clone()}
	}
	return before.item, before.time >= now-c.Duration, nil
}

func (s *previous) Encode(dst []byte) []byte { return encodeTimed(dst, timed[value.Value](*s)) }
func (s *previous) Decode(r *wire.Reader)    { *s = previous(decodeTimed(r)) }
func (*previous) Release()                   {}
func (s *previous) Size() int                { return timedValueBytes + s.item.Size() }

// last differs from previous in that the current row counts too.
type last struct{ previous }

func (s *last) Step(c *Call, now value.Time, args []value.Value) (value.Value, bool, error) {
	v, found, err := s.previous.Step(c, now, args)
	if args != nil {
		return args[0], true, nil
	}
	return v, found, err
}

// recent is LAG with a greater offset, and keeps that many values.
type recent struct{ values []timed[value.Value] }

func (s *recent) Step(c *Call, now value.Time, args []value.Value) (v value.Value, found bool, _ error) {
	for firstIsExpired(s.values, now, c.Duration) {
		s.values = s.values[1:]
	}
	offset := int(c.Constants[0].Int())
	found = len(s.values) == offset
	if found {
		v = s.values[0].item
	}
	if args != nil {
		if found {
			s.values = s.values[1:]
		}
		s.values = append(s.values, timed[value.Value]{now, args[0].Clone()})
	}
	return v, found, nil
}

func (s *recent) Encode(dst []byte) []byte {
	dst = wire.AppendInt(dst, len(s.values))
	for _, v := range s.values {
		dst = encodeTimed(dst, v)
	}
	return dst
}

func (s *recent) Decode(r *wire.Reader) {
	for range r.Count() {
		s.values = append(s.values, decodeTimed(r))
	}
}

func (*recent) Release() {}

func (s *recent) Size() int {
	size := int(unsafe.Sizeof(*s)) + cap(s.values)*timedValueBytes
	if len(s.values) > 0 {
		size += len(s.values) * s.values[0].item.Size()
	}
	return size
}

func encodeTimed(dst []byte, v timed[value.Value]) []byte {
	dst = wire.AppendInt(dst, v.time)
	return v.item.Encode(dst)
}

func decodeTimed(r *wire.Reader) timed[value.Value] {
	t := value.Time(r.Int())
	return timed[value.Value]{t, value.Read(r).Clone()}
}
