package analytic

import (
	"sluice/shared/query/engine/window"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// NewIsFirst is ISFIRST. The call's Duration is the length of an interval.
func NewIsFirst(*Call) Series { return &interval{end: value.MinTime} }

// interval keeps the end of the last interval that had a row.
type interval struct{ end value.Time }

func (s *interval) Step(c *Call, now value.Time, args []value.Value) (value.Value, bool, error) {
	if args == nil || now <= s.end {
		return value.Int(0), true, nil
	}
	s.end = window.Ceiling(now, c.Duration, 0)
	return value.Int(1), true, nil
}

func (s *interval) Encode(dst []byte) []byte { return wire.AppendInt(dst, s.end) }
func (s *interval) Decode(r *wire.Reader)    { s.end = value.Time(r.Int()) }
func (*interval) Release()                   {}
func (*interval) Size() int                  { return 8 }
