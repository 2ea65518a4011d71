package fake

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// PowerBI is a workspace of push datasets, each with one table. It enforces the
// limits of a request and both rates. It keeps every row, where FIFO would keep 200,000.
type PowerBI struct {
	Server
	// Now is the clock of the rate limits. Set it before the first request.
	Now func() time.Time

	datasets []*dataset
}

type dataset struct {
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	TakesRows bool           `json:"addRowsAPIEnabled"`
	Tables    []datasetTable `json:"tables"`
	rows      []object
	pushes    []push
}

type datasetTable struct {
	Name    string
	Columns []struct{ Name, DataType string }
}

type push struct {
	at   time.Time
	rows int
}

const pushKey = "not-a-real-push-key"

// NewPowerBI starts an empty workspace.
func NewPowerBI() *PowerBI {
	p := &PowerBI{Now: time.Now}
	p.start(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/rows") }, p.serve)
	return p
}

// AddDataset makes a dataset as a person would in the portal, and returns its
// push URL. Each column is "name:type".
func (p *PowerBI) AddDataset(name, table string, columns ...string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	made := datasetTable{Name: table}
	for _, column := range columns {
		name, kind, _ := strings.Cut(column, ":")
		made.Columns = append(made.Columns, struct{ Name, DataType string }{name, kind})
	}
	d := &dataset{ID: strconv.Itoa(len(p.datasets)), Name: name, TakesRows: true, Tables: []datasetTable{made}}
	p.datasets = append(p.datasets, d)
	return p.URL + "/beta/tenant/datasets/" + d.ID + "/rows?key=" + pushKey
}

// Rows returns those of the oldest dataset.
func (p *PowerBI) Rows() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.datasets) == 0 {
		return nil
	}
	return linesOf(p.datasets[0].rows)
}

func (p *PowerBI) serve(r *http.Request, body []byte) reply {
	byKey := r.URL.Query().Get("key") == pushKey
	if !byKey && !hasToken(r, "https://analysis.windows.net/powerbi/api/.default") {
		return failure(http.StatusUnauthorized, "no valid token")
	}
	_, rest, _ := strings.Cut(r.URL.Path, "/datasets")
	path := strings.Split(rest, "/")[1:]
	switch {
	case len(path) == 0 && r.Method == http.MethodGet:
		return reply{http.StatusOK, map[string]any{"value": p.datasets}}
	case len(path) == 0:
		d := &dataset{ID: strconv.Itoa(len(p.datasets)), TakesRows: true}
		if json.Unmarshal(body, d) != nil || len(d.Tables) != 1 || len(d.Tables[0].Columns) > 75 {
			return failure(http.StatusBadRequest, "a table has at most 75 columns")
		}
		p.datasets = append(p.datasets, d)
		return reply{http.StatusCreated, d}
	}
	i := slices.IndexFunc(p.datasets, func(d *dataset) bool { return d.ID == path[0] && (byKey || d.Tables[0].Name == path[2]) })
	if i < 0 {
		return failure(http.StatusNotFound, "the dataset or table is not found")
	}
	d := p.datasets[i]
	var request struct{ Rows []object }
	var target any = &request
	if byKey {
		target = &request.Rows
	} else if r.Method == http.MethodPut {
		target = &d.Tables[0]
	}
	if json.Unmarshal(body, target) != nil {
		return failure(http.StatusBadRequest, "the body is not valid")
	}
	if len(body) > 16_000_000 || len(request.Rows) > 10_000 {
		return failure(http.StatusRequestEntityTooLarge, "the request is too large")
	}
	return d.push(request.Rows, p.Now())
}

func (d *dataset) push(rows []object, now time.Time) reply {
	lastMinute, lastHour := 1, len(rows)
	for _, earlier := range d.pushes {
		if now.Sub(earlier.at) < time.Minute {
			lastMinute++
		}
		if now.Sub(earlier.at) < time.Hour {
			lastHour += earlier.rows
		}
	}
	if lastMinute > 120 || lastHour > 1_000_000 {
		return failure(http.StatusTooManyRequests, "the rate is over the limit")
	}
	d.pushes = append(d.pushes, push{now, len(rows)})
	for _, row := range rows {
		for name, cell := range row {
			i := slices.IndexFunc(d.Tables[0].Columns, func(c struct{ Name, DataType string }) bool { return strings.EqualFold(c.Name, name) })
			if i < 0 {
				return failure(http.StatusNotFound, "Column '%s' was not found in the table", name)
			}
			if !fitsPowerBI(d.Tables[0].Columns[i].DataType, cell) {
				return failure(http.StatusBadRequest, "the value of %s does not suit its type", name)
			}
		}
	}
	d.rows = append(d.rows, rows...)
	return reply{http.StatusOK, nil}
}

func fitsPowerBI(dataType string, cell json.RawMessage) bool {
	var text string
	target := map[string]any{"Int64": new(int64), "Double": new(float64), "Boolean": new(bool), "DateTime": new(time.Time), "String": &text}[dataType]
	return json.Unmarshal(cell, target) == nil && len(utf16.Encode([]rune(text))) <= 4000
}
