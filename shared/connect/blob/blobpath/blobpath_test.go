package blobpath

import (
	"io/fs"
	"strings"
	"testing"
	"time"
)

func TestCapture(t *testing.T) {
	p, err := ParseCapture("{EventHub}-{Namespace}/{Year}{Month}{Day}/{Hour}{Minute}{Second}_{PartitionId}")
	if err != nil {
		t.Fatal(err)
	}
	got, err := p.Fill(time.Date(2026, 1, 2, 3, 4, 5, 0, time.FixedZone("", 3600)), "ns", "hub", "7")
	if got != "hub-ns/20260102/020405_7" || err != nil || p.Prefix("ns", "hub") != "hub-ns/" {
		t.Errorf("got %s and %v, with the prefix %s", got, err, p.Prefix("ns", "hub"))
	}
	for _, pattern := range []string{"{Namespace}/{EventHub}", DefaultCapture + "/{Week}"} {
		if _, err := ParseCapture(pattern); err == nil {
			t.Errorf("%s was taken", pattern)
		}
	}
}

// No value makes a path that is invalid, or adds a folder to it.
func FuzzFill(f *testing.F) {
	f.Add("a/{x}/{date}", "../..")
	f.Add(".{x}", ".")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		p, err := Parse(pattern, DefaultDate, DefaultTime)
		if err != nil || len(p.Fields) == 0 {
			return
		}
		plain, _ := p.Fill(time.Time{}, "x")
		path, err := p.Fill(time.Time{}, text)
		sameDepth := strings.Count(path, "/") == strings.Count(plain, "/")
		staysInside := fs.ValidPath(path) && sameDepth && strings.HasPrefix(path, p.Prefix())
		if err == nil && !staysInside {
			t.Errorf("got %q", path)
		}
	})
}
