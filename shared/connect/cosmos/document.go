// Package cosmos writes rows to Cosmos DB for NoSQL as documents.
//
// [Service] holds the row checks, which the embedded form shares, and
// [Client.Container] is the way to the real service.
package cosmos

import (
	"fmt"
	"slices"
	"strings"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// The service's limits.
const (
	maxDocumentBytes = 2_000_000 // 2 MiB, less room for the request around it
	maxDepth         = 128
	maxIDBytes       = 1023
	maxKeyBytes      = 2048
)

// originField holds the stamp of a document that has an id of its own.
const originField = "_sluice"

// Config describes one output.
type Config struct {
	Output       string // "job/output"
	Database     string
	Container    string
	PartitionKey []string // one to three top-level fields
	DocumentID   string   // the column that becomes the id; empty to use any column called id
	Selected     sink.Selection
}

// Service returns the checks that make a document of a row.
func Service(c Config) sink.Service {
	service := sink.Service{Output: c.Output, Traits: sink.Traits{Delivery: sink.Idempotent}, Encode: c.encode}
	keys := slices.DeleteFunc(slices.Clone(c.PartitionKey), func(key string) bool { return key == "id" })
	service.Fault = c.Selected.Require("the partition key of "+c.Container, keys...)
	if c.DocumentID != "" && service.Fault == nil {
		service.Fault = c.Selected.Require("the documentId", c.DocumentID)
	}
	return service
}

func (c *Config) encode(row *sink.Row, item *sink.Item) error {
	var keys [3]value.Value
	var ownID, namedID value.Value
	document := append(make([]byte, 0, len(row.Data)+64), '{')
	for key, v := range row.Record().Fields() {
		name := key.Text()
		if c.DocumentID != "" && value.SameName(name, c.DocumentID) {
			namedID = v
		}
		level := sink.IndexOf(c.PartitionKey, name)
		switch {
		case name == "id":
			ownID = v
		case name == originField:
		case level >= 0 && c.PartitionKey[level] != "id":
			if !keys[level].IsNull() && keys[level].String() != v.String() {
				return fmt.Errorf("the partition key %s is given twice, as %s and %s", name, keys[level].Brief(), v.Brief())
			}
			keys[level] = v
		default:
			start := len(document)
			document = sink.AppendField(document, name, v)
			if v.Kind() == value.String {
				continue
			}
			var depth int
			document, depth = sink.QuoteIntegers(document, start, sink.IsInexactInteger)
			if depth > maxDepth {
				return fmt.Errorf("column %s nests %d deep, and the limit of Cosmos DB is %d", name, depth, maxDepth)
			}
		}
	}
	id, err := c.identify(ownID, namedID, item)
	if err != nil {
		return err
	}
	document = sink.AppendField(document, "id", value.Text(id))

	// The group is the key as the service's header spells it. Like ASA, we
	// make each part a string.
	group := append(make([]byte, 0, 48), '[')
	for level, name := range c.PartitionKey {
		text := id
		if name != "id" {
			text, err = sink.KeyText(name, keys[level])
			if err != nil {
				return err
			}
			document = sink.AppendField(document, name, value.Text(text))
		}
		if len(text) > maxKeyBytes {
			return fmt.Errorf("the partition key %s has %d bytes, and the limit is %d", name, len(text), maxKeyBytes)
		}
		group = append(value.AppendQuoted(group, text), ',')
	}
	group[len(group)-1] = ']'
	item.Group, item.Data = string(group), append(document, '}')
	if len(item.Data) > maxDocumentBytes {
		return fmt.Errorf("the document has %d bytes, and the limit of Cosmos DB is %d", len(item.Data), maxDocumentBytes)
	}
	return nil
}

// identify returns the document's id, and makes the item keyed if the id is the row's own.
func (c *Config) identify(ownID, namedID value.Value, item *sink.Item) (string, error) {
	column, v := c.DocumentID, namedID
	if column == "" {
		if ownID.IsNull() {
			return item.ID, nil
		}
		column, v = "id", ownID
	}
	id, err := sink.KeyText(column, v)
	switch {
	case err != nil:
		return "", err
	case id == "" || len(id) > maxIDBytes:
		return "", fmt.Errorf("column %s has %d bytes, and a Cosmos DB id has 1 to %d", column, len(id), maxIDBytes)
	case strings.ContainsAny(id, `/\?#`) || strings.HasSuffix(id, " "):
		return "", fmt.Errorf(`column %s holds %s, and a Cosmos DB id cannot have / \ ? # or end in a space`, column, v.Brief())
	case c.DocumentID != "" && !ownID.IsNull() && string(ownID.AppendText(nil)) != id:
		return "", fmt.Errorf("column id holds %s, which the documentId %s would overwrite; rename it in the query", ownID.Brief(), column)
	}
	item.Key = id
	return id, nil
}
