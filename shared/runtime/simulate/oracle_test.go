package simulate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/format"
	"sluice/shared/query/engine"
	"sluice/shared/query/value"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/runtime/pipeline"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// An answer is what one statement gives when it is run over all events at once.
type answer struct {
	from, until value.Time // of the rows that count
	rows        []string
	origins     map[string]sink.Origin // of a stateless statement's rows
	failedRows  int
	failed      map[string]bool // events, by source, sequence and part
}

func (a *answer) Row(t value.Time, json []byte) {
	if a.from <= t && t < a.until {
		a.rows = append(a.rows, string(json))
	}
}

func (a *answer) SetAside(t value.Time, _ []byte, _ error) {
	if a.from <= t && t < a.until {
		a.failedRows++
	}
}

// newestOfEachKey returns the rows whose events arrived last, in whichever partition.
func (a *answer) newestOfEachKey() []string {
	// The text of an origin is 16 digits for the source, which settle a tie, and then the age.
	age := func(row string) string {
		text := a.origins[row].Text()
		return text[16:] + text[:16]
	}
	newest := map[string]string{}
	for _, row := range a.rows {
		key := keyOf([]byte(row))
		if rival, found := newest[key]; !found || age(rival) < age(row) {
			newest[key] = row
		}
	}
	return slices.Collect(maps.Values(newest))
}

func eventKey(source string, at stream.Position, part int) string {
	return fmt.Sprint(source, at, part)
}

func (w *world) runAtOnce(program *engine.Program, statement *engine.Statement, a *answer) error {
	a.origins = map[string]sink.Origin{}
	var merge *engine.Merge
	if statement.Stateful {
		merge = statement.NewMerge(nil)
	}
	for _, input := range statement.Inputs {
		name := program.Inputs[input].Name
		decoder := format.NewDecoder(program.Inputs[input].Shape, format.Options{})
		for id, p := range w.hubs[name].partitions {
			lane, source := statement.NewLane(input, nil), name+"/"+strconv.Itoa(id)
			var rows engine.Rows
			var origins []sink.Origin
			for _, e := range p.history {
				parts, err := decoder.Decode(e.Body)
				if err != nil {
					a.failed[eventKey(source, e.Position, 0)] = true
				}
				for part, slots := range parts {
					event := engine.Event{Source: name, Partition: id, Sequence: e.Sequence, Arrival: e.Enqueued}
					event.Part = part
					err := lane.Push(slots, &event, &rows)
					if err != nil && (!w.policy.Drop || !errors.Is(err, engine.ErrDropped)) {
						a.failed[eventKey(source, e.Position, part)] = true
					}
					for len(origins) < len(rows.Ends) {
						origins = append(origins, sink.Origin{Source: source, Position: e.Position, Part: part})
					}
				}
			}
			start := 0
			for i, end := range rows.Ends {
				a.Row(rows.Times[i], rows.Lines[start:end-1])
				a.origins[string(rows.Lines[start:end-1])] = origins[i]
				start = end
			}
			if merge == nil {
				continue
			}
			if payload := lane.Flush(nil); len(payload) > 0 {
				if err := merge.Add(input, id, payload); err != nil {
					return err
				}
			}
		}
	}
	if merge != nil {
		merge.Advance(value.MaxTime, a)
	}
	return nil
}

// answer gives an output's rows: each deployment's, from its takeover to the next.
func (w *world) answer(output int) (*answer, error) {
	a := &answer{from: value.MinTime, until: value.MaxTime, failed: map[string]bool{}}
	if statement := w.versions[w.version].Statements[output]; !statement.Stateful {
		return a, w.runAtOnce(w.versions[w.version], statement, a)
	}
	for i, generation := range w.generations {
		version, _ := strconv.Atoi(generation.Deployment)
		statement := w.versions[version].Statements[output]
		a.from, a.until = generation.Flows[statement.Output].From, value.MaxTime
		if i+1 < len(w.generations) {
			a.until = w.generations[i+1].Flows[statement.Output].From
		}
		if err := w.runAtOnce(w.versions[version], statement, a); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// verify holds every output, and the dead letters, against the answers.
func (w *world) verify(faultless bool) error {
	errs := slices.Clone(w.surprises)
	var letters []*deadletter.Letter
	errs = append(errs, pipeline.Letters(w.store, w.job).Each(w.ctx, func(l *deadletter.Letter) error {
		letters = append(letters, l)
		return nil
	}))
	for i, s := range w.services {
		a, err := w.answer(i)
		if err != nil {
			return err
		}
		if err := w.verifyOutput(s, a, "o"+strconv.Itoa(i), letters); err != nil {
			errs = append(errs, fmt.Errorf("output o%d (%s): %w", i, s.kind, err))
		}
		if faultless && s.repeats > 0 {
			errs = append(errs, fmt.Errorf("output o%d got %d rows again, though no request failed", i, s.repeats))
		}
	}
	if w.capture {
		a := new(answer)
		for _, p := range w.hubs[w.versions[0].Inputs[0].Name].partitions {
			for _, e := range p.history {
				a.rows = append(a.rows, string(stream.AppendEvent(nil, &e)))
			}
		}
		if err := w.verifyOutput(w.captured, a, "", nil); err != nil {
			errs = append(errs, fmt.Errorf("capture: %w", err))
		}
	}
	return errors.Join(errs...)
}

func (w *world) verifyOutput(s *service, a *answer, name string, letters []*deadletter.Letter) error {
	if len(s.faults) > 0 {
		return errors.New(s.faults[0])
	}
	got, failed, failedRows := s.contents(), map[string]bool{}, 0
	for _, l := range letters {
		switch {
		case !slices.Contains(l.Outputs, name):
		case l.Stage == deadletter.Output:
			got = append(got, string(l.Row)) // every row is in its sink or here, and not in both
		case l.Stage == deadletter.Step:
			failedRows++
		default:
			failed[eventKey(l.Input+"/"+l.Partition, l.Position(), l.Part)] = true
		}
	}
	want := a.rows
	if s.kind == keyed {
		want = a.newestOfEachKey()
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(want, got) {
		return fmt.Errorf("rows (-want +got):\n%s", cmp.Diff(want, got))
	}
	// A rebuilt statement skips the events from before its takeover, and an
	// older one those after it, so only one deployment fails on them all.
	if !maps.Equal(a.failed, failed) && len(w.generations) <= 1 {
		return fmt.Errorf("dead letters (-want +got):\n%s", cmp.Diff(a.failed, failed))
	}
	// A merge that is overtaken by a redeploy has already written its letters.
	if failedRows < a.failedRows || failedRows > a.failedRows && len(w.generations) <= 1 {
		return fmt.Errorf("%d rows were set aside, want %d", failedRows, a.failedRows)
	}
	return nil
}
