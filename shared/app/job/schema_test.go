package job

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheSchemaTakesTheShippedJobsAndRefusesSlips(t *testing.T) {
	schema, err := Schema().Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]bool{
		strings.Replace(minimal, "hub:", "hubb:", 1): false, strings.Replace(minimal, "discard", "nowhere", 1): false,
		minimal + "pace: fast": false, minimal + "time: {lateArrival: unlimited}\ncompatibility: 1.1": true,
	}
	paths, _ := filepath.Glob("../../../functions/*/" + ConfigFile)
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		cases[string(text)] = true
	}
	for text, valid := range cases {
		var document map[string]any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(document); (err == nil) != valid || len(paths) == 0 {
			t.Errorf("%s\ngives %v", text, err)
		}
	}
}
