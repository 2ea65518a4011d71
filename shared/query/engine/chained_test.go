package engine_test

import (
	"errors"
	"testing"
	"time"

	"sluice/shared/query/engine"
	"sluice/shared/query/shape"
	"sluice/shared/query/value"
)

func compileWith(t *testing.T, query string, policy engine.TimePolicy) *engine.Program {
	t.Helper()
	policy.Enabled = true
	program, err := engine.Compile("query.asaql", query, engine.Options{Time: policy, SystemColumns: true})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestWhichRowsKeepTheirWritersTime(t *testing.T) {
	const window = " FROM i GROUP BY TumblingWindow(minute, 1)"
	keeps, own := engine.Link{KeepsTime: true}, engine.Link{}
	reader := compileWith(t, "SELECT * FROM m TIMESTAMP BY T", engine.TimePolicy{}).Statements[0]
	for writer, want := range map[string]engine.Link{
		"SELECT System.Timestamp() AS t" + window:                      keeps,
		"SELECT DATEADD(minute, -1, System.Timestamp()) AS t" + window: {KeepsTime: true, Offset: -60e7},
		"SELECT DATEADD(minute, 1, System.Timestamp()) AS t" + window:  own,
		"SELECT DATEADD(month, -1, System.Timestamp()) AS t" + window:  own,
		"SELECT MAX(t) AS t" + window:                                  own,
		"SELECT * FROM i TIMESTAMP BY t":                               keeps,
		"SELECT * FROM i TIMESTAMP BY other":                           own,
		"SELECT * FROM i":                                              own,
		"SELECT i.inner.* FROM i TIMESTAMP BY t":                       own,
		"SELECT CAST(at AS datetime) AS t FROM i TIMESTAMP BY at":      keeps,
		"WITH s AS (SELECT * FROM i TIMESTAMP BY t) SELECT * FROM s":   keeps,
		"SELECT t FROM i TIMESTAMP BY t UNION SELECT t FROM j":         own,
		"WITH s AS (SELECT System.Timestamp() AS t" + window + ") " +
			"SELECT t FROM s GROUP BY t, TumblingWindow(hour, 1)": own,
		"SELECT a.t FROM i a TIMESTAMP BY t JOIN j b TIMESTAMP BY t " +
			"ON DATEDIFF(second, a, b) BETWEEN 0 AND 5": own,
	} {
		writers := compileWith(t, writer, engine.TimePolicy{}).Statements
		if got := reader.LinkFrom(0, writers); got != want {
			t.Errorf("%s gives %+v, want %+v", writer, got, want)
		}
	}

	tolerant := compileWith(t, "SELECT * FROM m TIMESTAMP BY t", engine.TimePolicy{LateArrival: time.Hour})
	writers := compileWith(t, "SELECT * FROM i TIMESTAMP BY t", engine.TimePolicy{}).Statements
	if got := tolerant.Statements[0].LinkFrom(0, writers); got != own {
		t.Errorf("a reader that tolerates more than its writer gets %+v", got)
	}
}

// A follower is a lane on an input that another job writes. Its times are in seconds after 2027 began.
type follower struct {
	*engine.Lane
	t     *testing.T
	shape *shape.Shape
}

func atSecond(n int) value.Time {
	return value.TimeOf(time.Date(2027, 1, 1, 0, 0, n, 0, time.UTC))
}

func newFollower(t *testing.T, policy engine.TimePolicy, link engine.Link) follower {
	program := compileWith(t, "SELECT t FROM m TIMESTAMP BY t", policy)
	f := follower{program.Statements[0].NewLane(0, nil), t, program.Inputs[0].Shape}
	f.Follow(link)
	return f
}

// wantStamp pushes an event, through a stored clock. written is 0 for another producer's.
func (f follower) wantStamp(own, written, arrival, want int) {
	f.t.Helper()
	slots := make([]value.Value, f.shape.Width())
	record := value.RecordOf([]value.Value{value.Text("t"), value.Instant(atSecond(own))})
	event := engine.Event{Arrival: atSecond(arrival)}
	if written != 0 {
		event.Written = atSecond(written)
	}
	var rows engine.Rows
	err := errors.Join(f.SetClock(f.Clock()), f.shape.Project(record, slots), f.Push(slots, &event, &rows))
	if err != nil || rows.Times[0] != atSecond(want) {
		f.t.Fatalf("the event of second %d is stamped %v, %v; want second %d", own, rows.Times, err, want)
	}
}

func (f follower) wantWatermark(passed, want int) {
	f.t.Helper()
	f.WritersPassed(atSecond(passed))
	if f.Watermark() != atSecond(want) {
		f.t.Fatalf("with the writers at %d, the watermark is %v, want %d", passed, f.Watermark().Std(), want)
	}
}

func TestAWrittenRowIsNeitherLateNorOutOfOrder(t *testing.T) {
	f := newFollower(t, engine.TimePolicy{LateArrival: 5 * time.Second}, engine.Link{KeepsTime: true})
	f.wantStamp(30, 30, 900, 30)
	f.wantStamp(10, 10, 901, 10)
	f.wantWatermark(20, 20)
	f.wantStamp(15, 15, 902, 20) // as a replayed dead letter is
}

func TestAnotherProducersEventsHoldTheWatermarkToo(t *testing.T) {
	f := newFollower(t, engine.TimePolicy{LateArrival: 5 * time.Second}, engine.Link{KeepsTime: true})
	f.wantStamp(1, 0, 100, 95)
	f.wantWatermark(200, 95)
}

func TestARowWithATimeOfItsOwnIsLateByItsWritersTime(t *testing.T) {
	f := newFollower(t, engine.TimePolicy{LateArrival: 5 * time.Second}, engine.Link{})
	f.wantStamp(29, 30, 900, 29)
	f.wantStamp(8, 10, 901, 8)
	f.wantStamp(1, 40, 902, 35)
	f.wantWatermark(50, 45)
}

func TestWithNoLateLimitTheNewestRowMovesTimeOnceTheWritersHavePassedIt(t *testing.T) {
	f := newFollower(t, engine.TimePolicy{LateArrival: -1}, engine.Link{})
	f.wantStamp(30, 1000, 1000, 30)
	f.WritersPassed(atSecond(1001))
	f.wantStamp(10, 1001, 1001, 10)
	f.wantWatermark(1010, 30)
}

func TestTheWatermarkDoesNotFallWhenAWriterComesOrGoes(t *testing.T) {
	f := newFollower(t, engine.TimePolicy{}, engine.Link{KeepsTime: true})
	f.wantWatermark(50, 50)
	alone := compileWith(t, "SELECT t FROM m TIMESTAMP BY t", engine.TimePolicy{}).Statements[0].NewLane(0, nil)
	err := errors.Join(alone.SetClock(f.Clock()), f.SetClock(alone.Clock()))
	if err != nil || alone.Watermark() != atSecond(50) || f.Watermark() != atSecond(50) {
		t.Errorf("got %d and %d, %v", alone.Watermark(), f.Watermark(), err)
	}
}

func TestAStoredClockOfAChainKeepsItsMeaning(t *testing.T) {
	// The version, then ordered, floor, the watermark, the writers' watermark, five more times, and mixed.
	const stored = "\x02\x02\x04\x06\x08\x0a\x0c\x0e\x10\x12\x00"
	f := newFollower(t, engine.TimePolicy{}, engine.Link{KeepsTime: true})
	if err := f.SetClock([]byte(stored)); err != nil || string(f.Clock()) != stored || f.Watermark() != 3 {
		t.Fatalf("got %q at %d, %v", f.Clock(), f.Watermark(), err)
	}
	f.WritersPassed(0)
	if f.Watermark() != 4 {
		t.Errorf("the writers' watermark was read as %d", f.Watermark())
	}
}
