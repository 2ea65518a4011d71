package sender

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sluice/shared/connect/eventhub/hub"
	"sluice/shared/format"
)

type channelHub struct {
	hub.Hub
	bodies chan string
}

func (h channelHub) Send(_ context.Context, _ hub.Route, messages []hub.Message) error {
	for _, m := range messages {
		h.bodies <- string(m.Body)
	}
	return nil
}

func TestEventsAreSentWhileThePipeIsOpen(t *testing.T) {
	type step struct{ write, want string }
	for name, c := range map[string]struct {
		format   format.Format
		steps    []step
		badLines []int
	}{
		"lines": {steps: []step{
			{"{\"a\":1}\n{\"a\"", `{"a":1}`}, {":2}\r\n", `{"a":2}`}, {"hello\n{'a':3}\n", `hello {"a":3}`},
		}, badLines: []int{3}},
		"indented":   {steps: []step{{"{\n  \"a\": 1\n}\n{\n", `{"a":1}`}, {"  \"a\": 2\n}\n", `{"a":2}`}}},
		"unindented": {steps: []step{{"{\"a\":[\n{\"b\":1}\n", ""}, {"]}\n{\"a\":2}\n", `{"a":[{"b":1}]} {"a":2}`}}},
		"text":       {format: format.PlainText, steps: []step{{"one\ntw", "one"}, {"o\n", "two"}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			h, done := channelHub{bodies: make(chan string, 10)}, make(chan error, 1)
			r, w := io.Pipe()
			defer w.Close()
			var badLines []int
			go func() {
				noteLine := func(bad *format.BadEvent) { badLines = append(badLines, bad.Line) }
				done <- (&Sender{Hub: h}).AddStream(ctx, r, format.Options{Format: c.format}, noteLine)
			}()
			for _, step := range c.steps {
				_, _ = io.WriteString(w, step.write)
				if step.want == "" {
					time.Sleep(2 * streamWait)
				}
				for want := range strings.FieldsSeq(step.want) {
					if got := <-h.bodies; got != want {
						t.Fatalf("sent %s, want %s", got, want)
					}
				}
			}
			interrupt()
			if !errors.Is(<-done, context.Canceled) || !slices.Equal(badLines, c.badLines) {
				t.Errorf("bad lines %v, want %v and an end by the context", badLines, c.badLines)
			}
		})
	}
}

func TestALongStreamReadsAsAFileDoes(t *testing.T) {
	const event, count = `{"a":"1"}`, 2 * batchBytes / 5
	for name, text := range map[string]string{
		"lines": strings.Repeat(event+"\n", count),
		"array": "[\n" + strings.Repeat(event+",\n", count-1) + event + "\n]",
		"csv":   "a,\n" + strings.Repeat("1,\n", count),
	} {
		h := channelHub{bodies: make(chan string, count+1)}
		s := &Sender{Hub: h}
		fail := func(bad *format.BadEvent) { t.Fatal(name, bad) }
		err := s.AddStream(t.Context(), strings.NewReader(text), format.Options{}, fail)
		if err != nil || s.Flush(t.Context()) != nil {
			t.Fatal(name, err)
		}
		close(h.bodies)
		got := map[string]int{}
		for body := range h.bodies {
			got[body]++
		}
		if diff := cmp.Diff(map[string]int{event: count}, got); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestAPackedFileIsNotPackedAgain(t *testing.T) {
	once, _ := Compress([]byte("a,b\n1,2\n"), format.Gzip)
	if twice, err := Compress(once, format.Gzip); err != nil || !slices.Equal(once, twice) {
		t.Errorf("got %q, %v", twice, err)
	}
}

func TestTextThatOnlyItsFileExplainsNeedsALocale(t *testing.T) {
	for file, refused := range map[string]string{
		"a;b\n40.000;0,5\n":                       `line 2: "40.000"`,
		"a;b\n1;2\n40.000;3\n":                    `line 3: "40.000"`,
		"a,b\n\"1,500\",0.5\n":                    `line 2: "1,500"`,
		"a,b\n25/07/2024,1\n06/07/2024,2\n":       `line 3: "06/07/2024"`,
		`{"a":{"b":["40.000"]},"c":"14.03.2026"}`: `line 1: "40.000"`,
		"a,b\n40.000,0.5\n":                       "",
		"a;b\n1.234,5;25.07.2024\n":               "",
		"a,b\n06/07/2024,1\n":                     "", // the job's own error is the same as that of a query
	} {
		s := Sender{LacksLocale: "orders"}
		for _, err := range []error{
			s.CheckFile(strings.NewReader(file), format.Options{}),
			s.AddFile(t.Context(), strings.NewReader(file), format.Options{}, nil),
		} {
			if (err != nil) != (refused != "") || err != nil && !strings.HasPrefix(err.Error(), refused) {
				t.Errorf("%q: got %v, want %s", file, err, refused)
			}
		}
		if err := new(Sender).AddFile(t.Context(), strings.NewReader(file), format.Options{}, nil); err != nil {
			t.Errorf("%q, for jobs that set a locale: %v", file, err)
		}
	}
}
