package handlers

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/runtime/stream"
)

func spilledEvents(request []byte, runBytes int) (events []stream.Event, err error) {
	spilled, err := newSpill(bytes.NewReader(request), true)
	if err != nil {
		return nil, err
	}
	defer spilled.close()
	for len(events) < len(spilled.batch.Events) {
		run, err := spilled.run(len(events), runBytes)
		if err != nil {
			return nil, err
		}
		events = append(events, stream.Clone(run.Events)...)
	}
	return events, nil
}

func FuzzASpilledRequestHasTheSameEvents(f *testing.F) {
	request := hostPayload(f, "eventhub-binary")
	f.Add(request, 1)
	f.Add(request, 1<<20)
	f.Add(request[:300], 1)
	const metadata = `},"Metadata":{"PartitionContext":{"PartitionId":"0"},"SequenceNumberArray":"[1,2,3]",` +
		`"EnqueuedTimeUtcArray":"[\"2026-01-02T03:04:05\",\"2026-01-02T03:04:05\",\"2026-01-02T03:04:05\"]"}}`
	long := strings.Repeat("QUJD", spillBuffer/2)
	for _, bodies := range []string{
		`"[\"YQ==\",\"\",\"` + long + `\"]"`,
		`"[\"YQ==\",\"Pz8\/\",\"Yg==\"]"`,
		`"[\"YQ==\", \"Yg==\", \"Yw==\"]"`,
		`["YQ==","Yg==","Yw=="]`,
		`"[\"YQ==\",\"{}\",\"Yg==\"]"`,
	} {
		f.Add([]byte(`{"Data":{"events":`+bodies+metadata), 4)
	}
	f.Fuzz(func(t *testing.T, request []byte, runBytes int) {
		got, err := spilledEvents(request, runBytes)
		held, refusal := new(Envelope).Decode(request, true)
		if refusal != nil || bytes.Count(request, []byte(bindingName)) > 1 {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		same := func(a, b stream.Event) bool { return reflect.DeepEqual(a, b) }
		if want := stream.Clone(held.Events); !slices.EqualFunc(want, got, same) {
			t.Errorf("got %.100v, want %.100v", got, want)
		}
	})
}

func TestASpillRefusesWhatIsCutShortOrNotBase64(t *testing.T) {
	request := hostPayload(t, "eventhub-binary")
	notBase64 := bytes.Replace(request, []byte(`[\"`), []byte(`[\"!!!!`), 1)
	for _, bad := range [][]byte{nil, request[:40], request[:len(request)/2], notBase64} {
		if events, err := spilledEvents(bad, 1); err == nil {
			t.Errorf("%.60q gave %d events", bad, len(events))
		}
	}
}

func TestOnlyTheSameBatchIsResumed(t *testing.T) {
	events := make([]stream.Event, 5)
	for i := range events {
		events[i].Sequence = int64(i)
	}
	var r resumes
	r.note("f/0", events[:3])
	got := []int{r.doneOf("f/0", events), r.doneOf("f/1", events), r.doneOf("f/0", events[1:]), r.doneOf("f/0", nil)}
	if diff := cmp.Diff([]int{3, 0, 0, 0}, got); diff != "" {
		t.Error(diff)
	}
}
