package console

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"sluice/shared/app"
	"sluice/shared/app/job"
	"sluice/shared/query/value"
)

const (
	tableRows  = 8
	linePoints = 24
	bars       = 8
)

type dashboardData struct {
	Cards, Panels []tileData
	Default       bool // the job has no dashboard of its own
}

type tileData struct {
	Title, Note string
	Number      string
	Chart       template.HTML
	Grid        grid
	Empty       string // why there is nothing to show
}

func (c *Console) dashboard(r *http.Request, j *app.Job) (any, error) {
	data, tiles := dashboardData{Default: len(j.Dashboard) == 0}, slices.Clone(j.Dashboard)
	for _, out := range j.Outputs {
		for i := 0; data.Default && i < 3; i++ {
			kind := []string{job.TileCard, job.TileLine, job.TileTable}[i]
			tile := job.Tile{Type: kind, Output: out.Name, Aggregate: "count", Last: 2 * time.Minute}
			title := []string{"Rows in ", "Rows over time in ", "Latest in "}[i] + out.Name
			tiles = append(tiles, job.Entry[job.Tile]{Name: title, Config: tile})
		}
	}
	for _, entry := range tiles {
		output := c.Tap.of(j.Name, entry.Config.Output)
		output.seed(func(yield func([]byte) error) error { return j.Rows(r.Context(), entry.Config.Output, yield) })
		tile, err := draw(entry.Config, output, time.Now())
		if err != nil {
			return nil, fmt.Errorf("tile %s: %w", entry.Name, err)
		}
		tile.Title = entry.Name
		if entry.Config.Type == job.TileCard {
			data.Cards = append(data.Cards, tile)
		} else {
			data.Panels = append(data.Panels, tile)
		}
	}
	return data, nil
}

// A summary is an aggregate in the making.
type summary struct{ count, sum, low, high, last float64 }

func (s *summary) add(y float64) {
	if s.count == 0 {
		s.low, s.high = y, y
	}
	s.count++
	s.sum += y
	s.low = min(s.low, y)
	s.high = max(s.high, y)
	s.last = y
}

// of is NaN where there is no answer.
func (s *summary) of(aggregate string) float64 {
	if s.count == 0 && aggregate != "count" {
		return math.NaN()
	}
	return map[string]float64{
		"count": s.count,
		"sum":   s.sum,
		"avg":   s.sum / s.count,
		"min":   s.low,
		"max":   s.high,
		"last":  s.last,
	}[aggregate]
}

// A point is what a tile takes from one row.
type point struct {
	x    value.Value
	y    float64
	time time.Time
}

func draw(tile job.Tile, output *tapped, now time.Time) (data tileData, err error) {
	data.Note, data.Empty = tile.Output, "No row has reached "+tile.Output+" yet."
	if tile.Type == job.TileTable {
		var rows []value.Value
		for _, row := range output.newest(tableRows) {
			rows = append(rows, value.RawComposite(value.Record, row.data, false))
		}
		data.Grid = gridOf(rows).rounded()
		return data, nil
	}

	rows, seconds := output.since(now.Add(-tile.Last))
	points, written := pointsOf(tile, rows), int64(0)
	for _, s := range seconds {
		written += s.rows
	}
	data.Note += ", last " + strings.NewReplacer("m0s", "m", "h0m0s", "h").Replace(tile.Last.String())
	// The tap counts every row, though it keeps only some.
	exact := tile.Aggregate == "count" && tile.X == "" && tile.Y == ""
	if written > int64(len(rows)) && !exact {
		sampled := formatNumber(float64(len(rows)))
		data.Note += ", from a sample of " + sampled + " rows in " + formatNumber(float64(written))
	}
	if len(rows) > 0 && len(points) == 0 {
		data.Empty = "No row of " + tile.Output + " has a number in " + tile.Y + "."
	}
	switch {
	case tile.Type == job.TileCard && exact:
		data.Number = formatNumber(float64(written))
	case len(points) == 0:
	case tile.Type == job.TileCard:
		var all summary
		for _, p := range points {
			all.add(p.y)
		}
		data.Number = formatNumber(all.of(tile.Aggregate))
	case tile.Type == job.TileBar:
		data.Chart, err = barChart(ranking(tile, points))
	case exact:
		data.Chart, err = lineChart(timeline(tile, nil, seconds, now))
	default:
		data.Chart, err = lineChart(timeline(tile, points, nil, now))
	}
	return data, err
}

func pointsOf(tile job.Tile, rows []tappedRow) (points []point) {
	for _, row := range rows {
		record := value.RawComposite(value.Record, row.data, false)
		p := point{x: record.Field(tile.X), time: row.time.Std()}
		if at, err := p.x.To(value.Datetime); err == nil && !at.IsNull() {
			p.time = at.Time().Std()
		}
		if tile.Y != "" {
			y, err := record.Field(tile.Y).To(value.Float)
			if err != nil || y.IsNull() {
				continue
			}
			p.y = y.Float()
		}
		points = append(points, p)
	}
	return points
}

// timeline cuts the tile's span into even steps. It ends now, unless the rows' own times are elsewhere.
func timeline(tile job.Tile, points []point, seconds []second, end time.Time) (labels []string, values []float64) {
	if len(points) > 0 {
		newest := slices.MaxFunc(points, func(a, b point) int { return a.time.Compare(b.time) }).time
		if newest.After(end) || end.Sub(newest) > tile.Last {
			end = newest
		}
	}
	step := max((tile.Last / linePoints).Round(time.Second), time.Second)
	steps := make([]summary, (tile.Last+step-1)/step)
	start := end.Truncate(step).Add(-time.Duration(len(steps)-1) * step)
	at := func(t time.Time) *summary {
		if i := int(t.Sub(start) / step); !t.Before(start) && i < len(steps) {
			return &steps[i]
		}
		return new(summary)
	}
	for _, p := range points {
		at(p.time).add(p.y)
	}
	for _, s := range seconds {
		at(time.Unix(s.at, 0)).count += float64(s.rows)
	}
	for i, s := range steps {
		labels = append(labels, start.Add(time.Duration(i)*step).UTC().Format(time.TimeOnly))
		values = append(values, s.of(tile.Aggregate))
	}
	return labels, values
}

// ranking gives the largest bars, the largest first.
func ranking(tile job.Tile, points []point) (labels []string, values []float64) {
	groups := map[string]*summary{}
	for _, p := range points {
		label := "null"
		if !p.x.IsNull() {
			label = string(p.x.AppendText(nil))
		}
		if groups[label] == nil {
			groups[label] = new(summary)
			labels = append(labels, label)
		}
		groups[label].add(p.y)
	}
	totals := map[string]float64{}
	for label, s := range groups {
		totals[label] = s.of(tile.Aggregate)
	}
	largestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), cmp.Compare(a, b)) }
	slices.SortFunc(labels, largestFirst)
	labels = labels[:min(len(labels), bars)]
	for _, label := range labels {
		values = append(values, totals[label])
	}
	return labels, values
}
