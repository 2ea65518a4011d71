package engine_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
)

const second = value.Time(value.TicksPerSecond)

// A rig runs the first statement of a query on one partition.
type rig struct {
	*engine.Statement
	t       *testing.T
	decoder *format.Decoder
	lane    *engine.Lane
	merge   *engine.Merge
	rows    engine.Rows
	event   engine.Event
}

func newRig(t *testing.T, query string, o engine.Options) *rig {
	t.Helper()
	program := compile(t, query, o)
	s := program.Statements[0]
	return &rig{Statement: s, t: t, decoder: format.NewDecoder(program.Inputs[0].Shape, format.Options{}), lane: s.NewLane(0, nil), merge: s.NewMerge(nil)}
}

func (r *rig) push(arrival value.Time, body string) error {
	events, err := r.decoder.Decode([]byte(body))
	if err != nil {
		r.t.Fatal(err)
	}
	r.event.Arrival, r.event.Sequence = arrival, r.event.Sequence+1
	return r.lane.Push(events[0], &r.event, &r.rows)
}

func (r *rig) send(arrival value.Time, body string) {
	if err := errors.Join(r.push(arrival, body), r.merge.Add(0, 0, r.lane.Flush(nil))); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) advance(watermark value.Time) string {
	out := &collected{t: r.t, from: value.MinTime, to: watermark}
	r.merge.Advance(watermark, out)
	return strings.Join(strings.Fields(string(out.lines)), " ")
}

func TestSystemColumnsAndMetadata(t *testing.T) {
	r := newRig(t, `SELECT *, IoTHub.ConnectionDeviceId AS device, GetMetadataPropertyValue(s, '[User].[site]') AS site,
		GetMetadataPropertyValue(s, 'EventHub.SequenceNumber') AS n FROM s`, engine.Options{SystemColumns: true})
	r.event = engine.Event{Partition: 3, Properties: []byte(`{"site":"north"}`), System: []byte(`{"iothub-connection-device-id":"d1"}`)}
	if err := errors.Join(r.push(second, `{ "a": [1, 2] }`), r.push(second, `{"partitionid":null,"b":1}`)); err != nil {
		t.Fatal(err)
	}
	const rest = `"EventProcessedUtcTime":"1970-01-01T00:00:01.0000000Z","PartitionId":3,"EventEnqueuedUtcTime":"1970-01-01T00:00:01.0000000Z","device":"d1","site":"north"`
	if want := `{"a":[1,2],` + rest + `,"n":1}` + "\n" + `{"b":1,` + rest + `,"n":2}` + "\n"; string(r.rows.Lines) != want {
		t.Errorf("got\n%swant\n%s", r.rows.Lines, want)
	}
}

func TestLevelOneReadsDates(t *testing.T) {
	for level, want := range map[string]string{"1.0": "2026-01-01T00:00:00.0000000Z", "1.1": "2026-01-01T02:00:00+02:00"} {
		r := newRig(t, "SELECT * FROM s", engine.Options{Compatibility: level})
		if err := r.push(0, `{"t":"2026-01-01T02:00:00+02:00"}`); err != nil || !bytes.Contains(r.rows.Lines, []byte(want)) {
			t.Errorf("level %s gives %s, %v", level, r.rows.Lines, err)
		}
	}
}

func TestAFailureNamesTheExpressionAndTheValue(t *testing.T) {
	err := newRig(t, "SELECT 1 + CAST(v AS bigint) FROM s", engine.Options{}).push(0, `{"v":"many"}`)
	if want := `q:1:12: CAST(v AS bigint): cannot convert the nvarchar(max) "many" to bigint`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAnEventAfterQuietIsMovedUpAndNotDropped(t *testing.T) {
	policy := engine.TimePolicy{Enabled: true, LateArrival: 5 * time.Second, Drop: true}
	r := newRig(t, "SELECT 1 FROM s TIMESTAMP BY DATEADD(s, t, '1970-01-01')", engine.Options{Time: policy})
	r.lane.Quiet(20 * second)
	if err := r.push(12*second, `{"t":11}`); err != nil || r.rows.Times[0] != 15*second || r.lane.Watermark() != 15*second {
		t.Errorf("got %v at %v", err, r.rows.Times)
	}
	if err := r.push(30*second, `{"t":20}`); !errors.Is(err, engine.ErrDropped) {
		t.Errorf("a late event gives %v", err)
	}
	if got, want := r.lane.TakeCounts(), (engine.Counts{Late: 1, OutOfOrder: 1, Dropped: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARowBelowTheWatermarkIsNotLost(t *testing.T) {
	for _, count := range []string{"COUNT(*)", "GetArrayLength(Collect())"} {
		r := newRig(t, "SELECT "+count+" AS n, DATEPART(s, System.Timestamp()) AS s FROM s GROUP BY TumblingWindow(second, 10)", engine.Options{})
		r.advance(15 * second)
		if r.merge.Accepts(10*second) || !r.merge.Accepts(15*second) || r.merge.Accepts(11*second) != (count == "COUNT(*)") {
			t.Errorf("%s: the merge accepts the wrong times", count)
		}
		r.send(3*second, "{}")
		r.send(12*second, "{}")
		if got := r.advance(20*second) + "|" + r.advance(20*second+1); got != `|{"n":2,"s":20}` {
			t.Errorf("%s: got %s", count, got)
		}
	}
}

var statefulQueries = []string{
	"SELECT k, AVG(v) FROM s GROUP BY k, TumblingWindow(second, 5)",
	"SELECT k, MAX(v), COUNT(DISTINCT v) FROM s GROUP BY k, HoppingWindow(second, 10, 2)",
	"SELECT k, Collect(v) FROM s GROUP BY k, SlidingWindow(second, 5)",
	"SELECT k, VAR(v) FROM s GROUP BY k, SessionWindow(second, 2, 10) OVER (PARTITION BY k)",
	"SELECT a.v FROM s a JOIN s b ON a.k = b.k AND DATEDIFF(second, a, b) BETWEEN -5 AND 5",
	"SELECT LAG(v) OVER (PARTITION BY k LIMIT DURATION(second, 5)), SUM(v) OVER (PARTITION BY k LIMIT DURATION(second, 5)) FROM s",
	"SELECT AnomalyDetection_ChangePoint(v, 80, 20) OVER (PARTITION BY k LIMIT DURATION(second, 5)) FROM s",
	"SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY k LIMIT DURATION(second, 5) MEASURES A.v AS v PATTERN (A+ B) DEFINE B AS B.v < 0) m",
	"SELECT v FROM s TIMESTAMP BY EventEnqueuedUtcTime OVER k",
}

var live = engine.Options{SystemColumns: true, Time: engine.TimePolicy{Enabled: true, OutOfOrder: time.Second}}

func TestStateDoesNotGrowWithTime(t *testing.T) {
	for _, query := range statefulQueries {
		r, most := newRig(t, query, live), 0
		for i := range 2000 {
			r.send(value.Time(i)*second, fmt.Sprintf(`{"k":%d,"v":%d.5}`, i/3, i))
			r.advance(r.lane.Watermark())
			most = max(most, len(snapshot(t, r.merge)))
		}
		if most > 1500 {
			t.Errorf("%s holds %d bytes", query, most)
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	other := newRig(t, "SELECT COUNT(*) FROM s GROUP BY SlidingWindow(second, 1)", live)
	for _, query := range statefulQueries {
		r := newRig(t, query, live)
		r.send(second, `{"k":1,"v":1}`)
		r.advance(3 * second)
		if err := r.push(4*second, `{"k":1,"v":2}`); err != nil {
			t.Fatal(err)
		}
		for saved, load := range map[string]func(*engine.Merge, []byte) error{
			string(r.lane.Flush(nil)):    func(m *engine.Merge, b []byte) error { return m.Add(0, 0, b) },
			string(snapshot(t, r.merge)): func(m *engine.Merge, b []byte) error { return m.Restore(bytes.NewReader(b)) },
		} {
			for i := range len(saved) {
				flipped := []byte(saved)
				flipped[i] ^= 0x81
				if load(r.merge, flipped) == nil || i > 0 && load(r.merge, []byte(saved[:i])) == nil {
					t.Errorf("%s: damage at byte %d is not noticed", query, i)
				}
			}
			if load(other.merge, []byte(saved)) == nil || load(r.merge, []byte(saved)) != nil {
				t.Errorf("%s: its own merge must load its state, and no other", query)
			}
		}
	}
}

func TestLanesDoNotAllocate(t *testing.T) {
	for _, query := range []string{
		"SELECT * FROM s WHERE k IS NOT NULL",
		"SELECT k, u.name FROM s WHERE k = 'a' AND u.n > 1 AND k LIKE 'a%'",
		"SELECT k, e.ArrayValue.id FROM s CROSS APPLY GetArrayElements(list) e",
		"SELECT k, COUNT(*), AVG(u.n), MAX(u.n) FROM s TIMESTAMP BY t GROUP BY k, HoppingWindow(second, 30, 10)",
		"SELECT LAG(k) OVER (LIMIT DURATION(second, 1)) FROM s",
	} {
		r := newRig(t, query, live)
		events, err := r.decoder.Decode([]byte(`{"k":"a","t":"1970-01-01T00:00:00Z","u":{"name":"x","n":2},"list":[{"id":1},{"id":2}]}`))
		allocations := testing.AllocsPerRun(1000, func() {
			r.rows = engine.Rows{Lines: r.rows.Lines[:0], Ends: r.rows.Ends[:0], Times: r.rows.Times[:0]}
			err = errors.Join(err, r.lane.Push(events[0], &r.event, &r.rows))
		})
		if allocations > 0 || err != nil {
			t.Errorf("%s: %v allocations for an event, and the error %v", query, allocations, err)
		}
	}
}
