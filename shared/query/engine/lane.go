package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"sluice/shared/query/plan"
	"sluice/shared/query/udf"
	"sluice/shared/query/value"
	"sluice/shared/query/wire"
)

// An Event says where some slots came from.
type Event struct {
	Source    string // the hub
	Partition int
	Sequence  int64
	Part      int // its index within its body
	Arrival   value.Time

	// These are needed only if the input ReadsMetadata.
	Offset, PartitionKey string
	Properties, System   []byte // JSON objects
}

// Rows is what a stateless statement gives.
type Rows struct {
	Lines []byte // compact JSON objects, each ending in a newline
	Ends  []int  // the offset after each newline
	Times []value.Time
}

// A Lane runs the events of one input as far as they can go without state. It
// serves one goroutine, and SetClock moves it from one partition to another.
type Lane struct {
	*machine
	scans     []laneScan
	timestamp *timestamp // nil: the arrival time
	clock     clock
	outlets   []outlet
	earliest  value.Time
	body      int64 // the sequence number of the body in hand
	rowBytes  int   // made of it

	event *Event
	out   *Rows
	calls uint64 // of user functions, for this event
}

type laneScan struct {
	scanner
	metadata []func(*Event)
	start    push
}

// An outlet gathers the rows that reach a port. Those of an event count only once
// all of it has run.
type outlet interface {
	commit()
	rollback()
	// cut appends what was committed, and forgets it.
	cut(dst []byte) []byte
}

// NewLane returns a lane for one of the statement's Inputs.
func (s *Statement) NewLane(input int, tables Tables) *Lane {
	l := &Lane{machine: s.newMachine(tables), clock: clock{TimePolicy: s.program.options.Time}, earliest: value.MaxTime}
	l.clock.reset()
	l.scriptEnv = func() udf.Env {
		l.calls++
		return udf.Env{Now: l.event.Arrival, Seed: mix(l.event.seed(), l.calls)}
	}
	own := func(n *plan.Node, next push) bool {
		scan, ok := n.Op.(*plan.Scan)
		if ok && s.sources[scan] == input {
			l.addScan(scan, l.counted(n, next))
		}
		return ok
	}
	if !s.Stateful {
		l.connect(s.plan.Root, l.writeRow(), own)
	}
	for i, p := range s.ports {
		outlet, next := l.outlet(i, p)
		before := len(l.scans)
		l.connect(p.node, next, own)
		if len(l.scans) > before {
			l.outlets = append(l.outlets, outlet)
		}
	}
	l.clock.byArrival = l.timestamp == nil
	return l
}

func (l *Lane) addScan(scan *plan.Scan, start push) {
	s := laneScan{scanner: l.scanner(scan), start: start}
	for _, c := range scan.Columns {
		if get, register := metadata[c.Metadata], l.register(c); get != nil {
			s.metadata = append(s.metadata, func(e *Event) { *register = get(e) })
		}
	}
	l.scans = append(l.scans, s)
	if scan.Timestamp != nil && l.timestamp == nil {
		l.timestamp = &timestamp{scan: scan, time: l.expr(scan.Timestamp), keys: l.exprs(scan.Over)}
		l.clock.byKey = len(scan.Over) > 0
	}
}

func (l *Lane) writeRow() push {
	write := l.rowWriter()
	return func() (err error) {
		out, start := l.out, len(l.out.Lines)
		out.Lines, err = write(out.Lines)
		if err != nil {
			return err
		}
		out.Lines = append(out.Lines, '\n')
		out.Ends, out.Times = append(out.Ends, len(out.Lines)), append(out.Times, l.now)
		return l.spend(len(out.Lines) - start)
	}
}

// MaxRowBytes limits the rows that a statement makes of one body. APPLY can
// repeat a long field in each of very many rows.
const MaxRowBytes = 64 << 20

var errRowBytes = fmt.Errorf("the rows made of one body come to more than %d MB", MaxRowBytes>>20)

func (l *Lane) spend(size int) error {
	l.rowBytes += size
	if l.rowBytes > MaxRowBytes {
		return errRowBytes
	}
	return nil
}

// A timestamp is a TIMESTAMP BY.
type timestamp struct {
	scan   *plan.Scan
	time   expr
	keys   *exprs
	parser value.TimeParser
}

func (ts *timestamp) get() (value.Time, error) {
	if len(ts.keys.list) > 0 {
		if err := ts.checkKeys(); err != nil {
			return 0, err
		}
	}
	v, err := ts.time.get()
	switch {
	case err != nil:
		return 0, err
	case v.Kind() == value.String:
		var t value.Time
		t, err = ts.parser.Parse(v.Text())
		if err == nil {
			return t, nil
		}
	case v.Kind() == value.Datetime:
		return v.Time(), nil
	case v.IsNull():
		err = errors.New("the event has no value for TIMESTAMP BY")
	case v.IsNumber():
		err = fmt.Errorf("the number %s is not a time; for epoch time write DATEADD(millisecond, ..., '1970-01-01')", v.Brief())
	default:
		_, err = v.To(value.Datetime)
	}
	return 0, failure(ts.scan.Timestamp.Pos, err)
}

func (ts *timestamp) checkKeys() error {
	keys, err := ts.keys.get()
	for i, key := range keys {
		if key.IsNull() {
			return failure(ts.scan.Over[i].Pos, errors.New("the event has no value for this key of TIMESTAMP BY ... OVER"))
		}
	}
	return err
}

// Push runs one event. A stateless statement appends its rows to out, and a
// stateful one gathers for Cut. After an error nothing of the event is kept: the
// caller sets it aside. If the time policy dropped it, the error is ErrDropped.
func (l *Lane) Push(slots []value.Value, e *Event, out *Rows) error {
	l.event, l.out, l.calls, l.expanded = e, out, 0, 0
	if err := l.load(slots); err != nil {
		l.clock.quiet(e.Arrival)
		return err
	}
	lines, rows := 0, 0
	if !l.Stateful {
		lines, rows = len(out.Lines), len(out.Ends)
	}
	for i := range l.scans {
		if err := l.scans[i].start(); err != nil {
			for _, o := range l.outlets {
				o.rollback()
			}
			if !l.Stateful {
				out.Lines, out.Ends, out.Times = out.Lines[:lines], out.Ends[:rows], out.Times[:rows]
			}
			return err
		}
	}
	for _, o := range l.outlets {
		o.commit()
	}
	l.clock.accept(l.now)
	l.earliest = min(l.earliest, l.now)
	return nil
}

// load fills the registers of every scan, and stamps the event.
func (l *Lane) load(slots []value.Value) (err error) {
	if l.event.Part == 0 || l.event.Sequence != l.body {
		l.body, l.rowBytes = l.event.Sequence, 0
	}
	for i := range l.scans {
		s := &l.scans[i]
		s.load(slots)
		for _, load := range s.metadata {
			load(l.event)
		}
		if s.declared != nil {
			if err := s.convert(); err != nil {
				return err
			}
		}
	}
	l.now = l.event.Arrival
	if l.timestamp != nil {
		l.now, err = l.timestamp.get()
		if err != nil || !l.clock.Enabled {
			return err
		}
	}
	l.now, err = l.clock.stamp(l.now, l.event.Arrival)
	return err
}

// formatVersion starts every cut, clock and snapshot.
const formatVersion = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers the fingerprint too, so the bytes of another query fail it.
func (s *Statement) checksum(b []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(s.Fingerprint), castagnoli), castagnoli, b)
}

// seal ends the bytes from start with their checksum.
func (s *Statement) seal(dst []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(dst, s.checksum(dst[start:]))
}

// unseal checks bytes that start with the version and end with their checksum.
func (s *Statement) unseal(b []byte) (*wire.Reader, error) {
	end := len(b) - crc32.Size
	switch {
	case end < 1 || binary.LittleEndian.Uint32(b[end:]) != s.checksum(b[:end]):
		return nil, wire.ErrDamaged
	case b[0] != formatVersion:
		return nil, fmt.Errorf("the stored state has format %d, and this version reads %d", b[0], formatVersion)
	}
	return &wire.Reader{Rest: b[1:end]}, nil
}

// Cut appends what the merge needs of the events since the last Cut, or nothing
// if there is none. Any statement with the same Fingerprint can add it.
func (l *Lane) Flush(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, formatVersion)
	for _, o := range l.outlets {
		dst = o.cut(dst)
	}
	l.earliest = value.MaxTime
	if len(dst) == start+1 {
		return dst[:start]
	}
	return l.seal(dst, start)
}

// Earliest returns the least timestamp since the last Cut, or value.MaxTime.
func (l *Lane) Earliest() value.Time { return l.earliest }

// Watermark returns a time below which no later event of the partition is
// stamped. It never falls.
func (l *Lane) Watermark() value.Time { return l.clock.watermark() }

// Quiet says that no event will arrive before a time. One that does anyway is
// moved up to the watermark, and counted as out of order.
func (l *Lane) Quiet(arrival value.Time) { l.clock.quiet(arrival) }

// Clock returns the partition's time-policy state.
func (l *Lane) Clock() []byte {
	return wire.AppendInt(wire.AppendInt([]byte{formatVersion}, l.clock.ordered), l.clock.floor)
}

// SetClock turns the lane to a partition, whose state is nil if it is new. It
// drops whatever was not cut.
func (l *Lane) SetClock(state []byte) error {
	l.Flush(nil)
	l.clock.reset()
	if len(state) == 0 {
		return nil
	}
	r := wire.Reader{Rest: state[1:]}
	ordered, floor := value.Time(r.Int()), value.Time(r.Int())
	if state[0] != formatVersion || r.Err != nil || r.More() {
		return wire.ErrDamaged
	}
	l.clock.ordered, l.clock.floor = ordered, floor
	return nil
}

// TakeCounts returns what the time policy did since the last call.
func (l *Lane) TakeCounts() (counts Counts) {
	counts, l.clock.counts = l.clock.counts, Counts{}
	return counts
}
