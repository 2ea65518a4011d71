package sinktest_test

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"

	"sluice/shared/app"
	"sluice/shared/app/job"
	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/sinktest"
)

type settings map[string]string

// An output is one of a job, opened as the app opens it. With no settings it is embedded.
type output struct {
	t        testing.TB
	job      string
	config   job.Output
	settings settings
	dataDir  string
	selected []string // nil for SELECT *
	tokens   fake.Credential
}

// unique returns a name for something in a service that outlives the test.
func unique() string { return "t" + strings.ToLower(rand.Text()[:12]) }

func parseOutput(keys string) (*job.Job, error) {
	return job.Parse(unique(), "", "inputs: {in: {hub: h}}\noutputs:\n  out: {"+keys+"}\n")
}

func newOutput(t testing.TB, keys string, s settings) *output {
	t.Helper()
	parsed, err := parseOutput(keys)
	check(t, err)
	return &output{t: t, job: parsed.Name, config: parsed.Outputs[0].Config, settings: s, dataDir: t.TempDir()}
}

func (o *output) services() *app.Services {
	services := app.NewServices(app.ServicesOptions{
		Settings: func(name string) string { return o.settings[name] }, Local: o.settings == nil, DataDir: o.dataDir, Credential: &o.tokens,
	})
	o.t.Cleanup(func() { services.Close() })
	return services
}

func (o *output) open() sink.Sink {
	o.t.Helper()
	s, err := o.services().Sink(o.job, "out", o.config, o.selected, o.selected == nil)
	check(o.t, err)
	return s
}

func (o *output) rows() []string { return sinktest.ReadAll(o.t, o.open()) }

func (o *output) definition() string {
	_, script := app.Definition(o.job, "out", o.config, o.selected, o.selected == nil)
	return script
}

func (o *output) subject(rows func() []string, bad string) sinktest.Subject {
	c := o.config
	return sinktest.Subject{Open: o.open, Rows: rows, Bad: bad, Keyed: len(c.Key) > 0 || c.DocumentID != "" || c.RowKey != ""}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// needs returns an environment variable that names a server or checker, or skips the test.
func needs(t testing.TB, variable string) string {
	if os.Getenv(variable) == "" {
		t.Skip(variable + " is not set")
	}
	return os.Getenv(variable)
}

// expectSetup writes a row, and wants the batch to wait with an error that has this text.
func expectSetup(t *testing.T, s sink.Sink, text string) {
	t.Helper()
	b := sinktest.NewBatch(1000, sinktest.Row(0))
	if err := s.Write(t.Context(), &b.Batch); !errors.Is(err, sink.ErrSetup) || !strings.Contains(err.Error(), text) || len(b.Rejected) > 0 {
		t.Errorf("got %v and the rejections %v, want ErrSetup with %q", err, b.Rejected, text)
	}
}

// expectRejected wants each of these rows rejected, for a reason that has its text.
func expectRejected(t *testing.T, b *sinktest.Batch, want map[int]string) {
	t.Helper()
	for _, r := range b.Rejected {
		if text, wanted := want[r.Index]; !wanted || !strings.Contains(r.Reason, text) {
			t.Errorf("row %d was rejected with %q, want %q", r.Index, r.Reason, text)
		}
	}
	if len(b.Rejected) != len(want) {
		t.Errorf("got %d rejections, want %d: %.500v", len(b.Rejected), len(want), b.Rejected)
	}
}

// writeUntilDone offers a batch again after each error, as the host does.
func writeUntilDone(t *testing.T, s sink.Sink, b *sinktest.Batch) {
	t.Helper()
	for tries := 1; ; tries++ {
		err := s.Write(t.Context(), &b.Batch)
		if err == nil {
			return
		}
		if tries == 5 {
			t.Fatal(err)
		}
	}
}
