package fake

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Cosmos is one container of Cosmos DB for NoSQL: transactional batches, and
// the query for documents by id. It checks no signature and charges no units.
type Cosmos struct {
	Server
	// These are set before the first request.
	UniqueKey string // a field that must differ within a partition
	Forget    bool   // batches succeed unread, for measuring a client

	partitionKey []string
	partitions   map[string]map[string]object // by key, then id
	inBatch      []int
	etags        int
}

// NewCosmos starts an account whose every container has this partition key.
func NewCosmos(partitionKey ...string) *Cosmos {
	c := &Cosmos{partitionKey: partitionKey, partitions: map[string]map[string]object{}}
	c.start(func(r *http.Request) bool { return r.Header.Get("x-ms-cosmos-is-batch-request") != "" }, c.serve)
	return c
}

// ConnectionString returns the account's.
func (c *Cosmos) ConnectionString() string {
	return "AccountEndpoint=" + c.URL + ";AccountKey=dGVzdA==;"
}

// FailInBatch gives the last operation of each of the next batches a status, inside a 207.
func (c *Cosmos) FailInBatch(statuses ...int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inBatch = append(c.inBatch, statuses...)
}

// Rows returns the documents.
func (c *Cosmos) Rows() (rows []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, partition := range c.partitions {
		rows = append(rows, linesOf(slices.Collect(maps.Values(partition)))...)
	}
	return rows
}

func (c *Cosmos) serve(r *http.Request, body []byte) reply {
	if r.URL.Path == "/" {
		here := []map[string]string{{"name": "here", "databaseAccountEndpoint": c.URL}}
		return reply{http.StatusOK, map[string]any{"id": "fake", "writableLocations": here, "readableLocations": here}}
	}
	if r.Header.Get("Authorization") == "" {
		return failure(http.StatusUnauthorized, "no authorization")
	}
	if r.Method == http.MethodGet {
		var paths []string
		for _, name := range c.partitionKey {
			paths = append(paths, "/"+name)
		}
		return reply{http.StatusOK, map[string]any{"id": "fake", "_rid": "AAAAAAAAAAA=", "partitionKey": map[string]any{"paths": paths, "version": 2}}}
	}
	header := r.Header.Get("x-ms-documentdb-partitionkey")
	var key []string
	if json.Unmarshal([]byte(header), &key) != nil || len(key) != len(c.partitionKey) || strings.ContainsFunc(header, func(r rune) bool { return r > '~' }) {
		return failure(http.StatusBadRequest, "partition key %s is invalid", header)
	}
	if r.Header.Get("x-ms-cosmos-is-batch-request") == "" {
		return c.query(c.partitions[strings.Join(key, "\x00")], body)
	}
	if len(body) > 2<<20 {
		return failure(http.StatusRequestEntityTooLarge, "request size is too large")
	}
	if c.Forget {
		return reply{http.StatusOK, slices.Repeat([]result{{StatusCode: http.StatusCreated, ETag: `"0"`, RequestCharge: 7}}, bytes.Count(body, []byte(`{"operationType":`)))}
	}
	return c.batch(key, body)
}

func (c *Cosmos) query(partition map[string]object, body []byte) reply {
	var query struct {
		Query      string
		Parameters []struct{ Value []string }
	}
	if json.Unmarshal(body, &query) != nil || !strings.HasSuffix(query.Query, "ARRAY_CONTAINS(@ids, c.id)") {
		return failure(http.StatusBadRequest, "the fake does not know this query")
	}
	found := []object{}
	for id, document := range partition {
		if slices.Contains(query.Parameters[0].Value, id) {
			found = append(found, document)
		}
	}
	return reply{http.StatusOK, map[string]any{"Documents": found}}
}

type operation struct {
	OperationType, IfMatch string
	ResourceBody           object
}

type result struct {
	StatusCode    int     `json:"statusCode"`
	ETag          string  `json:"eTag,omitempty"`
	RequestCharge float64 `json:"requestCharge"`
}

func (c *Cosmos) batch(key []string, body []byte) reply {
	var operations []operation
	if json.Unmarshal(body, &operations) != nil || len(operations) == 0 || len(operations) > 100 {
		return failure(http.StatusBadRequest, "a batch has 1 to 100 operations")
	}
	staged, results := map[string]object{}, make([]result, len(operations))
	maps.Copy(staged, c.partitions[strings.Join(key, "\x00")])
	for i, op := range operations {
		status := c.apply(staged, key, op)
		if i == len(operations)-1 && len(c.inBatch) > 0 {
			status, c.inBatch = c.inBatch[0], c.inBatch[1:]
		}
		if status >= 300 {
			results = slices.Repeat([]result{{StatusCode: http.StatusFailedDependency}}, len(operations))
			results[i].StatusCode = status
			return reply{http.StatusMultiStatus, results}
		}
		results[i].StatusCode = status
	}
	c.partitions[strings.Join(key, "\x00")] = staged
	return reply{http.StatusOK, results}
}

func (c *Cosmos) apply(partition map[string]object, key []string, op operation) int {
	document := op.ResourceBody
	id, _ := document.text("id")
	if id == "" || len(id) > 1023 || strings.ContainsAny(id, `/\`) {
		return http.StatusBadRequest
	}
	if _, isText := document.text("ttl"); isText {
		return http.StatusBadRequest
	}
	for level, name := range c.partitionKey {
		if text, isText := document.text(name); !isText || text != key[level] || len(text) > 2048 {
			return http.StatusBadRequest
		}
	}
	old, exists := partition[id]
	if etag, _ := old.text("_etag"); op.IfMatch != "" && op.IfMatch != etag {
		return http.StatusPreconditionFailed
	}
	if exists && op.OperationType == "Create" {
		return http.StatusConflict
	}
	for otherID, other := range partition {
		if c.UniqueKey != "" && otherID != id && bytes.Equal(other[c.UniqueKey], document[c.UniqueKey]) {
			return http.StatusConflict
		}
	}
	// Numbers are doubles, at any depth.
	for name, field := range document {
		var rounded any
		_ = json.Unmarshal(field, &rounded)
		document[name], _ = json.Marshal(rounded)
	}
	c.etags++
	document["_etag"], partition[id] = json.RawMessage(strconv.Quote(strconv.Quote(strconv.Itoa(c.etags)))), document
	return http.StatusCreated
}
