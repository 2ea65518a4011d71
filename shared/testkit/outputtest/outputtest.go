// Package outputtest opens an output from its keys in job.yaml, as an app does, and holds the
// suites that every sink connector runs beside that of package sinktest. Start at [New].
package outputtest

import (
	"strings"
	"testing"

	"sluice/shared/app"
	"sluice/shared/app/job"
	"sluice/shared/connect"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
	"sluice/shared/testkit/fake"
	"sluice/shared/testkit/sinktest"
	"sluice/shared/testkit/testenv"
)

// Declared is added to an output's keys to declare the columns of the suite's rows.
const Declared = ", columns: " + sinktest.Columns

// Rows that outputs must reject.
const (
	NotANumber = `{"k":"bad","g":"en","n":"many"}` // if the columns are Declared
	NoKey      = `{"k":"bad"}`                     // if the partition key is g
)

// RowOfSize returns a row with one string of that many bytes.
func RowOfSize(bytes int) string { return `{"s":"` + strings.Repeat("x", bytes) + `"}` }

// Settings are app settings by name.
type Settings map[string]string

// An Output is the one output of a job of its own. Changes to its fields apply to the next Open.
type Output struct {
	app.Output
	Settings Settings // nil for the embedded form
	DataDir  string
	// Keyed says that a row replaces the one with the same k.
	Keyed bool

	t      testing.TB
	tokens fake.Credential
}

func parse(keys string) (*job.Job, error) {
	return job.Parse(testenv.UniqueName(), "", "inputs: {in: {hub: h}}\noutputs:\n  out: {"+keys+"}\n")
}

// New returns an output called out, of a query that selects *. keys are written as in a YAML flow mapping.
func New(t testing.TB, keys string, settings Settings) *Output {
	t.Helper()
	parsed, err := parse(keys)
	testenv.Must(t, err)
	o := &Output{Settings: settings, DataDir: t.TempDir(), t: t}
	o.Name = "out"
	o.Config = parsed.Outputs[0].Config
	o.ID = parsed.Name + "/out"
	o.Selected.Star = true
	return o
}

// Select makes the query select just these columns, of unknown kinds.
func (o *Output) Select(names ...string) {
	o.Selected = sink.Selection{}
	for _, name := range names {
		o.Selected.Columns = append(o.Selected.Columns, value.Column{Name: name})
	}
}

// Services returns new services, as another instance of the app would have.
func (o *Output) Services() *app.Services {
	services := app.NewServices(app.ServicesOptions{
		Settings:   func(name string) string { return o.Settings[name] },
		Local:      o.Settings == nil,
		DataDir:    o.DataDir,
		Credential: &o.tokens,
	})
	o.t.Cleanup(func() { services.Close() })
	return services
}

// Open returns a new sink on new services.
func (o *Output) Open() sink.Sink {
	o.t.Helper()
	s, err := o.Services().Sink(o.Output)
	testenv.Must(o.t, err)
	return s
}

// Rows returns what the output holds, if its sink is a [sink.Reader].
func (o *Output) Rows() []string { return sinktest.ReadAll(o.t, o.Open()) }

// Definition returns the script that makes the output's table.
func (o *Output) Definition() string {
	_, script := o.Config.Sink.(connect.Definer).Definition(o.Output.Output)
	return script
}

// Subject returns the output for [sinktest.Run]. rows reads its destination, and bad is a row that it must reject.
func (o *Output) Subject(rows func() []string, bad string) sinktest.Subject {
	return sinktest.Subject{Open: o.Open, Rows: rows, Bad: bad, Keyed: o.Keyed}
}

// A Case is one way to set up an output.
type Case struct {
	Keys  string
	Bad   string // a row that the output must reject
	Keyed bool
}

// RunEmbedded puts the embedded form of each case through the suite of package sinktest.
func RunEmbedded(t *testing.T, cases ...Case) {
	for _, c := range cases {
		t.Run(strings.Replace(c.Keys, Declared, ", declared", 1), func(t *testing.T) {
			t.Parallel()
			sinktest.Run(t, func(t *testing.T) sinktest.Subject {
				o := New(t, c.Keys, nil)
				o.Keyed = c.Keyed
				return o.Subject(o.Rows, c.Bad)
			})
		})
	}
}

// ExpectMistakes wants each output, by its keys, to be refused with an error that holds the text.
func ExpectMistakes(t *testing.T, want map[string]string) {
	t.Helper()
	for keys, text := range want {
		if _, err := parse(keys); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: got %v, want %q", keys, err, text)
		}
	}
}
