package lane

import (
	"strings"
	"testing"

	"sluice/shared/runtime/flow"
)

func input(name, connection string) flow.Input {
	return flow.Input{Name: name, HubName: "h", Connection: connection}
}

func TestAnInputKeepsItsLanesWhateverIsAddedOrRenamed(t *testing.T) {
	west, east := input("west", "West"), input("east", "East")
	moved := input("new", "New")
	moved.Namespace = "one"
	wasThere := west
	wasThere.Namespace = "one"

	for name, c := range map[string]struct {
		before, after []flow.Input
		want          string
	}{
		"two from the start":       {nil, []flow.Input{west, east}, "h@west h"},
		"one is added":             {[]flow.Input{west}, []flow.Input{east, west}, "h@east h"},
		"the first is removed":     {[]flow.Input{west, east}, []flow.Input{west}, "h@west"},
		"one replaces the other":   {[]flow.Input{west}, []flow.Input{east}, "h@east"},
		"it is renamed":            {[]flow.Input{west}, []flow.Input{input("w", "West")}, "h"},
		"its setting is renamed":   {[]flow.Input{west}, []flow.Input{input("west", "W")}, "h"},
		"both, on one namespace":   {[]flow.Input{wasThere}, []flow.Input{moved}, "h"},
		"its hub gets a new input": {[]flow.Input{west}, []flow.Input{input("also", "West"), west}, "h@also h"},
	} {
		var names []string
		for _, source := range assign(assign(nil, c.before), c.after) {
			names = append(names, source.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
