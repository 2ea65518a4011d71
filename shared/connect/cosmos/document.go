package cosmos

import (
	"fmt"
	"slices"
	"strings"

	"sluice/shared/connect"
	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// The service's limits.
const (
	maxDocumentBytes = 2_000_000 // 2 MiB, less room for the request around it
	maxDepth         = 128
	maxIDBytes       = 1023
	maxKeyBytes      = 2048
	maxKeyLevels     = 3
)

const (
	idField = "id"
	// originField holds the stamp of a document that has an id of its own.
	originField = "_sluice"
)

// service returns the checks that make a document of a row.
func (c *Config) service(out connect.Output) sink.Service {
	return sink.Service{
		Output: out.ID,
		Traits: sink.Traits{Delivery: sink.Idempotent},
		Fault:  c.admit(out.Selected),
		Encode: c.encode,
	}
}

func (c *Config) admit(selected sink.Selection) error {
	// Every document gets an id, so the query need not select one.
	keys := slices.DeleteFunc(slices.Clone(c.PartitionKey), func(key string) bool { return key == idField })
	if err := selected.Require("the partition key of "+c.Container, keys...); err != nil {
		return err
	}
	if c.DocumentID == "" {
		return nil
	}
	return selected.Require("the documentId", c.DocumentID)
}

// A draft is a document without its id and partition key, and the row's values for those.
type draft struct {
	json    []byte // with no closing brace
	keys    [maxKeyLevels]value.Value
	ownID   value.Value // the column called id
	namedID value.Value // the column that documentId names
}

func (c *Config) encode(row *sink.Row, item *sink.Item) error {
	var d draft
	if err := c.readFields(row, &d); err != nil {
		return err
	}
	id, isOwn, err := c.identify(&d, item.ID)
	if err != nil {
		return err
	}
	if isOwn {
		item.Key = id
	}
	d.json = sink.AppendField(d.json, idField, value.Text(id))
	item.Group, err = c.addPartitionKey(&d, id)
	if err != nil {
		return err
	}
	item.Data = append(d.json, '}')
	if size := len(item.Data); size > maxDocumentBytes {
		return fmt.Errorf("the document has %d bytes, and the limit of Cosmos DB is %d", size, maxDocumentBytes)
	}
	return nil
}

// readFields copies a row into the draft, and sets aside its id and its partition key.
func (c *Config) readFields(row *sink.Row, d *draft) error {
	json := append(make([]byte, 0, len(row.Data)+64), '{')
	for key, v := range row.Fields() {
		name := key.Text()
		if c.DocumentID != "" && value.SameName(name, c.DocumentID) {
			d.namedID = v
		}
		level := sink.IndexOf(c.PartitionKey, name)
		switch {
		case name == idField:
			d.ownID = v
		case name == originField:
			continue // the document gets a stamp of its own
		case level >= 0 && c.PartitionKey[level] != idField:
			if earlier := d.keys[level]; !earlier.IsNull() && earlier.String() != v.String() {
				return fmt.Errorf("the partition key %s is given twice, as %s and %s", name, earlier.Brief(), v.Brief())
			}
			d.keys[level] = v
		case v.Kind() == value.String:
			json = sink.AppendField(json, name, v)
		default:
			// The service holds every number as a double, so an integer that it would round becomes text.
			start := len(json)
			var depth int
			json, depth = sink.QuoteIntegers(sink.AppendField(json, name, v), start, value.Value.IsInexactInteger)
			if depth > maxDepth {
				return fmt.Errorf("column %s nests %d deep, and the limit of Cosmos DB is %d", name, depth, maxDepth)
			}
		}
	}
	d.json = json
	return nil
}

// identify returns the document's id: the row's own if it has one, and otherwise stableID.
// As in ASA, a documentId replaces a column called id.
func (c *Config) identify(d *draft, stableID string) (id string, isOwn bool, err error) {
	column, v := c.DocumentID, d.namedID
	if column == "" {
		if d.ownID.IsNull() {
			return stableID, false, nil
		}
		column, v = idField, d.ownID
	}
	id, err = sink.KeyText(column, v)
	if err != nil {
		return "", false, err
	}
	switch {
	case id == "" || len(id) > maxIDBytes:
		err = fmt.Errorf("column %s has %d bytes, and a Cosmos DB id has 1 to %d", column, len(id), maxIDBytes)
	case strings.ContainsAny(id, `/\?#`) || strings.HasSuffix(id, " "):
		err = fmt.Errorf(`column %s holds %s, and a Cosmos DB id cannot have / \ ? # or end in a space`,
			column, v.Brief())
	}
	return id, true, err
}

// addPartitionKey adds the key's fields to the draft, each as a string, as ASA does.
// It returns the key as the service's header spells it: a JSON array.
func (c *Config) addPartitionKey(d *draft, id string) (header string, err error) {
	array := append(make([]byte, 0, 48), '[')
	for level, name := range c.PartitionKey {
		text := id
		if name != idField {
			text, err = sink.KeyText(name, d.keys[level])
			if err != nil {
				return "", err
			}
			d.json = sink.AppendField(d.json, name, value.Text(text))
		}
		if len(text) > maxKeyBytes {
			return "", fmt.Errorf("the partition key %s has %d bytes, and the limit is %d",
				name, len(text), maxKeyBytes)
		}
		if level > 0 {
			array = append(array, ',')
		}
		array = value.AppendQuoted(array, text)
	}
	return string(append(array, ']')), nil
}
