package job

import (
	"strings"
	"testing"
)

func TestNoMistakeShowsAPastedSecret(t *testing.T) {
	const head = "inputs: {in: {hub: h}}\noutputs:\n"
	for config, want := range map[string]string{
		head + "  out:\n    type: sql\n    connection: Server=s;Password=hunter2":        "name of an app setting",
		head + "  out: {type: http, connection: 'https://host/hunter2'}":                 "name of an app setting",
		head + "  out: {connection: 'postgres://u:hunter2@h/d', type: postgress}":        "unknown output type",
		head + "  out: {type: sql, connection: Server=tcp:s,1433;Password=hunter2}":      "unknown key",
		head + "  out:\n    type: sql\n    connectionString: hunter2":                    "unknown key",
		head + "  out:\n    type: sql\n    password: hunter2":                            "unknown key",
		head + "  out:\n    type: http\n    url: https://host/api?code=hunter2":          "unknown key",
		head + "  out:\n    type: sql\n    connection: Server=s; Password: hunter2":      "not allowed",
		head + "  out: {type: blob, container: 'AccountName=a;AccountKey=hunter2'}":      "the container",
		head + "  out: {type: sql, connection: Mine, mode: upsret}":                      "Mine, mode: upsret}",
		"inputs: {in: {hub: h, connection: 'Endpoint=sb://hunter2/'}}\noutputs: {o: {}}": "name of an app setting",
	} {
		_, err := Parse("a", "", config)
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q and no secret", err, want)
		}
	}
}
