package job

import (
	"cmp"
	"slices"
	"strings"
	"time"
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

func (t *Tile) complete(j *Job, report reporter) {
	t.Type = strings.ToLower(t.Type)
	if !slices.Contains(TileTypes, t.Type) {
		report("type", "a tile's type is one of %s", strings.Join(TileTypes, ", "))
	}
	if t.Output == "" && len(j.Outputs) == 1 {
		t.Output = j.Outputs[0].Name
	}
	if i := j.Outputs.Index(t.Output); i >= 0 {
		t.Output = j.Outputs[i].Name
	} else {
		report("output", "a tile's output is one of %s", strings.Join(j.Outputs.Names(), ", "))
	}
	byDefault := map[bool]string{true: "count", false: "avg"}[t.Y == ""]
	t.Aggregate = cmp.Or(strings.ToLower(t.Aggregate), byDefault)
	if !slices.Contains(Aggregates, t.Aggregate) {
		report("aggregate", "aggregate is one of %s", strings.Join(Aggregates, ", "))
	} else if t.Aggregate != "count" && t.Y == "" {
		report("aggregate", "%s needs y, the column to take it of", t.Aggregate)
	}
	if t.Type == TileBar && t.X == "" {
		report("type", "a bar chart needs x, the column that names each bar")
	}
	t.Last = cmp.Or(t.Last, 5*time.Minute)
	if t.Last < time.Second || t.Last > 24*time.Hour {
		report("last", "last is from 1s to 24h")
	}
}
