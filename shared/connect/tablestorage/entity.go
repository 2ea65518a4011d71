// Package tablestorage writes rows to Azure Table Storage as entities.
//
// [Service] holds the row checks, and [Account.Table] is the way to the real service.
package tablestorage

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

// The service's limits. It counts text in UTF-16.
const (
	maxKeyLength   = 512
	maxNameLength  = 255
	maxTextLength  = 32 << 10
	maxProperties  = 252 - 1 // one is the origin
	maxEntityBytes = 1<<20 - 4096
)

// originProperty holds an entity's stamp.
const originProperty = "SluiceOrigin"

// A property's name follows the rules of a C# identifier.
var propertyName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// Config describes one output.
type Config struct {
	Output       string // "job/output"
	Table        string
	PartitionKey string // a column
	RowKey       string // a column; by default, the row's stable id is the key
	Selected     sink.Selection
}

// Service returns the checks that make an entity of a row.
func Service(c Config) sink.Service {
	fault := c.Selected.Require("the partitionKey", c.PartitionKey)
	if fault == nil && c.RowKey != "" {
		fault = c.Selected.Require("the rowKey", c.RowKey)
	}
	for _, name := range c.Selected.Names {
		if err := checkName(name); err != nil && fault == nil {
			fault = sink.Setupf("%w", err)
		}
	}
	return sink.Service{Output: c.Output, Traits: sink.Traits{Delivery: sink.Idempotent}, Fault: fault, Encode: c.encode}
}

func checkName(name string) error {
	if name == "Timestamp" || name == originProperty {
		return fmt.Errorf("Table Storage would overwrite the column %s; rename it with AS", name) //nolint:staticcheck // a proper name
	}
	if !propertyName.MatchString(name) || sink.UTF16Length(name) > maxNameLength {
		return fmt.Errorf("column %s needs a name of up to 255 letters, digits and underscores; rename it with AS", value.Text(name).Brief())
	}
	return nil
}

func keyOf(row *sink.Row, column string) (string, error) {
	key, err := sink.KeyText(column, row.Record().Field(column))
	switch {
	case err != nil:
	case key == "" || sink.UTF16Length(key) > maxKeyLength:
		err = fmt.Errorf("the key column %s has %d characters, and a key has 1 to %d", column, sink.UTF16Length(key), maxKeyLength)
	case strings.ContainsAny(key, `/\#?`) || strings.ContainsFunc(key, unicode.IsControl):
		err = fmt.Errorf(`the key column %s holds %s, and a key cannot have / \ # ? or a control character`, column, value.Text(key).Brief())
	}
	return key, err
}

func (c *Config) encode(row *sink.Row, item *sink.Item) (err error) {
	item.Group, err = keyOf(row, c.PartitionKey)
	if err != nil {
		return err
	}
	item.Key = item.ID
	if c.RowKey != "" {
		item.Key, err = keyOf(row, c.RowKey)
		if err != nil {
			return err
		}
	}
	entity := sink.AppendField(append(make([]byte, 0, len(row.Data)+96), '{'), "PartitionKey", value.Text(item.Group))
	entity = sink.AppendField(entity, "RowKey", value.Text(item.Key))
	count, size := 0, 0
	for key, v := range row.Record().Fields() {
		name := key.Text()
		if v.IsNull() { // an entity has no NULL
			continue
		}
		if name == "PartitionKey" || name == "RowKey" {
			if text := string(v.AppendText(nil)); name == "PartitionKey" && text != item.Group || name == "RowKey" && text != item.Key {
				return fmt.Errorf("column %s holds %s, which the entity's key would overwrite; rename it with AS", name, v.Brief())
			}
			continue
		}
		if err := checkName(name); err != nil {
			return err
		}
		if v.Kind() >= value.Record || v.Kind() == value.Float && (sink.IsInexactInteger(v) || math.IsInf(v.Float(), 0)) {
			v = sink.AsText(v)
		}
		length := sink.UTF16Length(v.Text())
		count, size = count+1, size+16+2*(len(name)+length)
		switch {
		case length > maxTextLength:
			return fmt.Errorf("column %s has %d characters, and the limit of Table Storage is %d", name, length, maxTextLength)
		case count > maxProperties:
			return fmt.Errorf("column %s is past the %d that an entity has room for", name, maxProperties)
		case size > maxEntityBytes:
			return fmt.Errorf("column %s takes the entity past its limit of 1 MB", name)
		}
		entity = sink.AppendField(entity, name, v)
	}
	item.Data = append(entity, '}')
	return nil
}

// annotate returns an entity as it is sent, with its origin and the types that JSON cannot show.
func annotate(item sink.Item) []byte {
	entity := append(make([]byte, 0, len(item.Data)+160), '{')
	for key, v := range value.RawComposite(value.Record, item.Data, false).Fields() {
		switch {
		case v.Kind() == value.Bigint && v.Int() != int64(int32(v.Int())):
			entity, v = sink.AppendField(entity, key.Text()+"@odata.type", value.Text("Edm.Int64")), sink.AsText(v)
		case v.Kind() == value.Float:
			entity = sink.AppendField(entity, key.Text()+"@odata.type", value.Text("Edm.Double"))
		}
		entity = sink.AppendField(entity, key.Text(), v)
	}
	return append(sink.AppendField(entity, originProperty, value.Text(item.Stamp)), '}')
}
