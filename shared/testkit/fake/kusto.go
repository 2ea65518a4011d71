package fake

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

// Kusto is streaming ingestion into one table. Like the service, it silently
// drops fields that the mapping lacks, and values over 1 MB.
type Kusto struct {
	Server
	mappings map[string][]kustoColumn // by table/name
	rows     []object
}

type kustoColumn struct {
	Column     string
	Properties struct{ Path string }
}

// NewKusto starts a cluster with no table.
func NewKusto() *Kusto {
	k := &Kusto{mappings: map[string][]kustoColumn{}}
	k.start(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/ingest/") }, k.serve)
	return k
}

var kustoMapping = regexp.MustCompile("(?s)table \\['([^']+)'\\] ingestion json mapping '([^']+)'(?: ```(.*?)```)?")

// Run takes the mapping from a script of commands.
func (k *Kusto) Run(script string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var columns []kustoColumn
	match := kustoMapping.FindStringSubmatch(script)
	err := json.Unmarshal([]byte(match[3]), &columns)
	k.mappings[match[1]+"/"+match[2]] = columns
	return err
}

// Rows returns the table's.
func (k *Kusto) Rows() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return linesOf(k.rows)
}

func (k *Kusto) serve(r *http.Request, body []byte) reply {
	if !hasToken(r, "https://kusto.kusto.windows.net/.default") {
		return failure(http.StatusUnauthorized, "no valid token")
	}
	name := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:] + "/" + r.URL.Query().Get("mappingName")
	if r.URL.Path == "/v1/rest/mgmt" {
		match := kustoMapping.FindStringSubmatch(string(body))
		name, body = match[1]+"/"+match[2], nil
	} else if r.URL.Query().Get("streamFormat") != "Json" {
		return failure(http.StatusBadRequest, "the fake takes only Json")
	}
	mapping, exists := k.mappings[name]
	if !exists {
		return failure(http.StatusBadRequest, "BadRequest_MappingReferenceWasNotFound")
	}
	if len(body) > 4<<20 {
		return failure(http.StatusRequestEntityTooLarge, "the request is over 4 MB")
	}
	var rows []object
	for line := range bytes.Lines(body) {
		var sent object
		if json.Unmarshal(line, &sent) != nil {
			return failure(http.StatusBadRequest, "Stream_WrongFormat")
		}
		sent["$"] = line
		row := object{}
		for _, column := range mapping {
			if cell := sent[strings.TrimSuffix(strings.TrimPrefix(column.Properties.Path, "$['"), "']")]; len(cell) <= 1<<20+2 {
				row[column.Column] = cell
			}
		}
		rows = append(rows, row)
	}
	k.rows = append(k.rows, rows...)
	return reply{http.StatusOK, nil}
}
