package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sluice/shared/testkit/apptest"
)

func TestTheDemoRunsFromAnyFolder(t *testing.T) {
	out := newShell(t).run("demo", "--once")
	for _, want := range []string{
		`EventHubs-DB \(sql\): 100 rows`,
		`40 rows, by lang`,
		`(?m)^en +16$`,
		`live \(\w+\): 30 rows`,
		`(?m)^NULL +1 +5 `,
		`[1-9] Avro files`,
	} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("the output lacks %s:\n%s", want, out)
		}
	}
}

func TestExitCodesAndMessages(t *testing.T) {
	s := newShell(t)
	apptest.WriteFiles(t, s.dir, map[string]string{
		"good/functions/j/job.yaml":    "inputs: {i: {hub: h}}\noutputs: {o: {type: sql, table: t}}",
		"good/functions/j/query.asaql": "SELECT v INTO o FROM i",
		"bad/functions/j/job.yaml":     "inputs: {i: {hub: h}}\noutputs: {o: {type: sql, table: t}}",
		"bad/functions/j/query.asaql":  "SELECT v,\n  UPER(v) INTO o FROM i",
		"bad/functions/k/job.yaml":     "inputs:\n  i:\n    hubb: h",
		"events/1.json":                `{"v":1}`,
		"events/2.json":                `{"v":2}`,
		"lone.asaql":                   "SELECT udf.f(s.v) AS v FROM s JOIN r ON s.k = r.k",
	})
	s.env = []string{"FUNCTIONS_CUSTOMHANDLER_PORT=" + freePort(t)}
	for _, c := range []outcome{
		{"check --app good", 0, ""},
		{"check --app bad", 1, filepath.FromSlash("j/query.asaql") + ":2:3: unknown function UPER"},
		{"check --app bad", 1, filepath.FromSlash("k/job.yaml") + ":3:5: unknown key hubb"},
		{"check lone.asaql", 0, "udf.f"},
		{"check --app good --against good", 0, "j/o has no state"},
		{"check", 1, "there is no folder functions"},
		{"rows --app good j", 2, "--help"},
		{"rows --app good j oo", 1, `no output "oo"`},
		{"nonsense", 2, "unknown command"},
		{"help nonsense", 2, "unknown command"},
		{"completion nonsense", 2, "unknown command"},
		{"send --app good h events nothing.json", 1, "sent 0 events"},
		{"send --app good h events", 0, "sent 2 events"},
		{"tail --app good h --from start --exit", 0, `{\"v\":2}`},
		{"deadletters replay --app good j x", 1, `no dead letter "x"`},
		{"serve --app good", 1, "AzureWebJobsStorage"}, // nothing deployed falls back to a disk
	} {
		s.wantOutcome("", c)
	}
}

func TestANewAppWorks(t *testing.T) {
	s := newShell(t)
	apptest.WriteFiles(t, s.dir, map[string]string{".gitignore": "*.log"})
	s.run("init", ".")
	ignored, _ := os.ReadFile(filepath.Join(s.dir, ".gitignore"))
	if string(ignored) != "*.log\n/dist/\n.sluice/\nlocal.settings.json\n" {
		t.Errorf(".gitignore holds %q", ignored)
	}
	s.run("new", "second-job")
	if out := s.run("test"); strings.Count(out, "PASS") != 2 {
		t.Errorf("the tests give:\n%s", out)
	}
	if _, stderr, code := s.try("check"); code != 0 || strings.Contains(stderr, "warning") {
		t.Errorf("check: exit %d, %s", code, stderr)
	}
	for _, args := range [][]string{
		{"init", "."},
		{"new", "readings"},
		{"new", "READINGS"},
		{"new", "../outside"},
		{"new", "tick"},
	} {
		if _, _, code := s.try(args...); code != 1 {
			t.Errorf("sluice %v: exit %d", args, code)
		}
	}
	s.run("check") // a refusal leaves nothing behind
}

func TestEveryCommandHasAnExample(t *testing.T) {
	s := newShell(t)
	_, list, _ := strings.Cut(s.run("--help"), "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		name := strings.Fields(line)[0]
		if name != "help" && name != "completion" && !strings.Contains(s.run(name, "--help"), "Examples:") {
			t.Errorf("%s has no example", name)
		}
	}
	if !strings.Contains(s.run("__complete", "dep"), "deploy") {
		t.Error("the shell cannot complete a command")
	}
}
