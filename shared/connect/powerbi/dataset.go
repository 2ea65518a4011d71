package powerbi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"sluice/shared/connect/kit/rest"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

type transport struct {
	client  *rest.Client
	config  Config
	label   string
	pushURL bool

	// mu also keeps this instance to one request at a time: a dataset allows five.
	mu      sync.Mutex
	dataset string // its id, once found
	rowIDs  choice
	// outdated means that the table lacks a column. It is redefined only then,
	// since that drops whatever else a person has added to it.
	outdated bool
}

// A choice is whether the table has the column for a row's id. One that ASA or
// a person made does not, and the API cannot list a table's columns.
type choice int

const (
	untried choice = iota
	with
	without
)

// New returns the transport to a dataset, which the first rows create if it is
// missing. If client's URL is a dataset's push URL, rows go straight to it.
func New(client *rest.Client, config Config) sink.Transport {
	return &transport{
		client: client, config: config, label: "Power BI dataset " + config.Dataset,
		pushURL: strings.HasSuffix(client.URL.Path, "/rows"),
	}
}

func (*transport) Limits() sink.Limits {
	return sink.Limits{Items: requestRows, Bytes: requestBytes, Overhead: sink.RowIDBytes}
}

func (t *transport) Check(ctx context.Context) error {
	if t.pushURL {
		return rest.Classify(t.label, t.post(ctx, nil, false))
	}
	_, err := t.find(ctx)
	return err
}

func (t *transport) Send(ctx context.Context, items []sink.Item) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.pushURL && t.dataset == "" {
		if err := t.open(ctx, items); err != nil {
			return err
		}
	}
	err := t.post(ctx, items, t.rowIDs != without)
	if status := rest.Status(err); t.rowIDs == untried && (status == http.StatusBadRequest || status == http.StatusNotFound) {
		if err = t.post(ctx, items, false); err == nil {
			t.rowIDs = without
		}
	} else if err == nil && t.rowIDs == untried {
		t.rowIDs = with
	}

	status := rest.Status(err)
	lacksColumn := (status == http.StatusBadRequest || status == http.StatusNotFound) &&
		strings.Contains(err.Error(), "Column") && strings.Contains(err.Error(), "not found")
	switch {
	case lacksColumn && t.config.Selected.Star && len(t.config.Columns) == 0:
		return rest.Classify(t.label, err, status) // only some rows may have it
	case lacksColumn || status == http.StatusNotFound:
		t.dataset, t.rowIDs, t.outdated = "", untried, lacksColumn
		return rest.Classify(t.label, err)
	}
	return rest.Classify(t.label, err, http.StatusBadRequest)
}

func (t *transport) post(ctx context.Context, items []sink.Item, withIDs bool) error {
	request := rest.Request{Method: http.MethodPost}
	if t.pushURL {
		request.Body = sink.AppendArray(nil, items, withIDs)
	} else {
		request.Path = t.path(t.dataset, "tables", t.config.Table, "rows")
		request.Body = append(sink.AppendArray([]byte(`{"rows":`), items, withIDs), '}')
	}
	_, err := t.client.Do(ctx, request)
	return err
}

func (t *transport) path(parts ...string) []string {
	path := []string{"v1.0", "myorg"}
	if t.config.Workspace != "" {
		path = append(path, "groups", t.config.Workspace)
	}
	return append(append(path, "datasets"), parts...)
}

type dataset struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	CreatedDate string `json:"createdDate"`
	TakesRows   bool   `json:"addRowsAPIEnabled"`
}

// find returns the dataset's id, or "". Names need not be unique, so if two
// instances made it at once, both take the older.
func (t *transport) find(ctx context.Context) (string, error) {
	body, err := t.client.Do(ctx, rest.Request{Method: http.MethodGet, Path: t.path()})
	if status := rest.Status(err); t.config.Workspace == "" && status >= 400 && status <= 404 {
		err = fmt.Errorf("%w; an identity has no workspace of its own, so give the output a workspace", err)
	}
	var listed struct{ Value []dataset }
	if err == nil {
		err = json.Unmarshal(body, &listed)
	}
	found := slices.DeleteFunc(listed.Value, func(d dataset) bool { return d.Name != t.config.Dataset || !d.TakesRows })
	if err != nil || len(found) == 0 {
		return "", rest.Classify(t.label, err)
	}
	return slices.MinFunc(found, func(a, b dataset) int {
		return cmp.Or(cmp.Compare(a.CreatedDate, b.CreatedDate), cmp.Compare(a.ID, b.ID))
	}).ID, nil
}

// open finds or creates the dataset. It never replaces one, since reports hang on its id.
func (t *transport) open(ctx context.Context, items []sink.Item) error {
	id, err := t.find(ctx)
	switch {
	case err != nil:
	case id == "":
		// FIFO keeps the table under 250,000 rows, past which only 120 requests an hour are allowed.
		err = t.call(ctx, rest.Request{Method: http.MethodPost, Path: t.path(), Query: url.Values{"defaultRetentionPolicy": {"basicFIFO"}}},
			map[string]any{"name": t.config.Dataset, "defaultMode": "PushStreaming", "tables": []table{t.table(items)}})
		if err == nil {
			id, err = t.find(ctx)
		}
		if err == nil && id == "" {
			err = errors.New(t.label + " was created, and is not listed yet")
		}
	case t.outdated && len(t.config.Columns) > 0:
		err = t.call(ctx, rest.Request{Method: http.MethodPut, Path: t.path(id, "tables", t.config.Table)}, t.table(nil))
	}
	if err == nil {
		t.dataset, t.outdated = id, false
	}
	return err
}

func (t *transport) call(ctx context.Context, request rest.Request, body any) (err error) {
	request.Body, err = json.Marshal(body)
	if err == nil {
		_, err = t.client.Do(ctx, request)
	}
	return rest.Classify(t.label, err)
}

type table struct {
	Name    string   `json:"name"`
	Columns []column `json:"columns"`
}

type column struct {
	Name     string `json:"name"`
	DataType string `json:"dataType"`
}

// table returns the declared columns, or else those of the first rows.
func (t *transport) table(items []sink.Item) table {
	var names, types []string
	for _, declared := range t.config.Columns {
		names, types = append(names, declared.Name), append(types, dataType(declared.Type))
	}
	for i := 0; len(t.config.Columns) == 0 && i < len(items); i++ {
		for key, v := range value.RawComposite(value.Record, items[i].Data, false).Fields() {
			place := sink.IndexOf(names, key.Text())
			if place < 0 {
				place, names, types = len(names), append(names, key.Text()), append(types, "")
			}
			if guess := guessType(v); types[place] == "" {
				types[place] = guess
			} else if guess != "" && guess != types[place] {
				types[place] = "String"
			}
		}
	}
	made := table{Name: t.config.Table}
	for i, name := range names[:min(len(names), maxColumns)] {
		if name != sink.RowIDColumn {
			made.Columns = append(made.Columns, column{name, cmp.Or(types[i], "String")})
		}
	}
	made.Columns = append(made.Columns, column{sink.RowIDColumn, "String"})
	return made
}

// guessType takes every number for a Double: an average of 5 may be 5.5 next time.
func guessType(v value.Value) string {
	switch v.Kind() {
	case value.Null:
		return ""
	case value.Bit:
		return "Boolean"
	case value.Bigint, value.Float:
		return "Double"
	}
	if _, err := value.ParseTime(v.Text()); err == nil && strings.HasSuffix(v.Text(), "Z") {
		return "DateTime"
	}
	return "String"
}
