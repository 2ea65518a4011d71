package job

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/shared/query/value"
)

const minimal = "inputs:\n  in:\n    hub: Customers\noutputs:\n  out:\n    type: discard\n"

func TestDefaults(t *testing.T) {
	j, err := Parse("orders", "", minimal)
	if err != nil {
		t.Fatal(err)
	}
	want := Input{Hub: "customers", Connection: "EventHub", ConsumerGroup: "orders", Format: "json", Compression: "none", Partitions: 4, RetentionDays: 1}
	if got := j.Inputs[0].Config; got != want {
		t.Errorf("input is %+v, want %+v", got, want)
	}
	if want := (TimePolicy{LateArrival: Tolerance(5 * time.Second), OnLate: "adjust"}); j.Time != want || j.Start.Time() != value.MinTime {
		t.Errorf("time is %+v from %q", j.Time, j.Start)
	}
}

func TestSpellings(t *testing.T) {
	j, err := Parse("a", "", "Inputs:\n  x: {HUB: h}\n  y y: {hub: h}\noutputs: {o: {type: discard}}\n"+
		"time: {lateArrival: unlimited, onLate: Drop}\nstart: 2027-01-01T00:00:00Z\ncompatibility: 1.0\n")
	if err != nil {
		t.Fatal(err)
	}
	if j.Function(1) != "a-y_y" || j.Inputs[1].Config.ConsumerGroup != "a-y_y" {
		t.Errorf("the second input is function %s on group %s", j.Function(1), j.Inputs[1].Config.ConsumerGroup)
	}
	if j.Time.LateArrival != Unlimited || j.Time.OnLate != "drop" || j.Compatibility != "1.0" || j.Start.Time().Std().Year() != 2027 {
		t.Errorf("got %+v", j)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "5 s": 5 * time.Second, "00:01:05": 65 * time.Second, "20d": 480 * time.Hour, "1d 12h": 36 * time.Hour} {
		j, err := Parse("a", "", minimal+"time:\n  lateArrival: "+text+"\n  outOfOrder: "+text)
		if err != nil || j.Time.LateArrival != Tolerance(want) || j.Time.OutOfOrder != want {
			t.Errorf("%s gives %+v, %v", text, j, err)
		}
	}
	for _, text := range []string{"5", "01:05", "1d5"} {
		if _, err := Parse("a", "", minimal+"time:\n  outOfOrder: "+text); err == nil || !strings.Contains(err.Error(), "`"+text+"`") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	for config, want := range map[string]string{
		"": "job.yaml:1:1: the file is empty",
		strings.Replace(minimal, "hub:", "hubb:", 1):                      "did you mean hub?",
		strings.Replace(minimal, "    hub", "\thub", 1):                   "job.yaml:3:",
		strings.Replace(minimal, "Customers", "a/b", 1):                   "job.yaml:3:5: a hub's name",
		strings.Replace(minimal, "outputs", "  IN: {hub: b}\noutputs", 1): "IN is there twice",
		minimal + "pace: fast\n":                                          "job.yaml:7:1: expected a duration such as 30s or 5m, not `fast`",
		minimal + "time:\n  onLate: keep\n":                               "job.yaml:8:3: onLate is adjust or drop",
		minimal + "start: yesterday\n":                                    "job.yaml:7:1: start is beginning",
		minimal + "references: {r: {file: ../x.csv}}\n":                   "lies in the job's folder",
		minimal + "references: {r: {}}\n":                                 "a reference has one of",
		"inputs: [a]\n":                                                   "expected names",
	} {
		if _, err := Parse("a", "", config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", config, err, want)
		}
	}
}

func TestAPastedSecretIsNotShown(t *testing.T) {
	_, err := Parse("a", "", strings.Replace(minimal, "outputs", "    connection: Endpoint=sb://x;SharedAccessKey=hunter2\noutputs", 1))
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestJobsMayNotShareAConsumerGroup(t *testing.T) {
	app := t.TempDir()
	for _, name := range []string{"a", "b"} {
		dir := filepath.Join(app, FunctionsDir, name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		for file, text := range map[string]string{ConfigFile: strings.Replace(minimal, "outputs", "    consumerGroup: g\noutputs", 1), QueryFile: ""} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	if _, err := LoadAll(app); err == nil || !strings.Contains(err.Error(), "functions a and b share consumer group g") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(minimal)
	f.Add("inputs: &a {x: *a}\noutputs: {<<: {o: {type: sql, columns: {a: int}}}}\ntime: {lateArrival: 1h}")
	f.Fuzz(func(t *testing.T, config string) {
		if j, err := Parse("a", "", config); err == nil && (len(j.Inputs) == 0 || j.Inputs[0].Config.Hub == "") {
			t.Errorf("accepted a job with no hub")
		} else if err != nil && err.Error() == "" {
			t.Errorf("an error with no text")
		}
	})
}
