package job

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sluice/shared/connect"
)

// The types of tile.
const (
	TileTable = "table"
	TileCard  = "card"
	TileLine  = "line"
	TileBar   = "bar"
)

// A Tile is one part of the console's dashboard.
type Tile struct {
	Type      string        `yaml:"type"`
	Output    string        `yaml:"output,omitempty"`
	X         string        `yaml:"x,omitempty"` // a bar's category; a line's time, by default the row's own
	Y         string        `yaml:"y,omitempty"`
	Aggregate string        `yaml:"aggregate,omitempty"`
	Last      time.Duration `yaml:"last,omitempty"`
}

// What a tile can be, and do with the rows in its span.
var (
	TileTypes  = []string{TileTable, TileCard, TileLine, TileBar}
	Aggregates = []string{"count", "sum", "avg", "min", "max", "last"}
)

func (t *Tile) complete(outputs Named[Output], check *connect.Checker) {
	t.Type = strings.ToLower(t.Type)
	if !slices.Contains(TileTypes, t.Type) {
		check.Report("type", "a tile's type is one of %s", strings.Join(TileTypes, ", "))
	}
	if t.Output == "" && len(outputs) == 1 {
		t.Output = outputs[0].Name
	}
	if i := outputs.Index(t.Output); i >= 0 {
		t.Output = outputs[i].Name
	} else {
		check.Report("output", "a tile's output is one of %s", strings.Join(outputs.Names(), ", "))
	}
	t.completeAggregate(check)
	if t.Type == TileBar && t.X == "" {
		check.Report("type", "a bar chart needs x, the column that names each bar")
	}
	t.Last = cmp.Or(t.Last, 5*time.Minute)
	if t.Last < time.Second || t.Last > 24*time.Hour {
		check.Report("last", "last is from 1s to 24h")
	}
}

func (t *Tile) completeAggregate(check *connect.Checker) {
	byDefault := "avg"
	if t.Y == "" {
		byDefault = "count"
	}
	t.Aggregate = cmp.Or(strings.ToLower(t.Aggregate), byDefault)
	if !slices.Contains(Aggregates, t.Aggregate) {
		check.Report("aggregate", "aggregate is one of %s", strings.Join(Aggregates, ", "))
	} else if t.Aggregate != "count" && t.Y == "" {
		check.Report("aggregate", "%s needs y, the column to take it of", t.Aggregate)
	}
}
