package sink

import (
	"fmt"

	"sluice/shared/query/value"
)

// maxMessageKey is the limit of both Event Hubs and Service Bus.
const maxMessageKey = 128

// A MessageFormat makes a broker's message of a row.
type MessageFormat struct {
	PartitionKey    string   // a column, or empty
	PropertyColumns []string // these go in the properties, and not in the body
	MaxBytes        int
}

// Admit returns an [ErrSetup] if the query lacks a column that the format needs.
func (f MessageFormat) Admit(selected Selection) error {
	if err := selected.Require("in propertyColumns", f.PropertyColumns...); err != nil || f.PartitionKey == "" {
		return err
	}
	return selected.Require("the partitionKey", f.PartitionKey)
}

// Encode is a [Service]'s Encode.
func (f MessageFormat) Encode(row *Row, item *Item) (err error) {
	if f.PartitionKey != "" {
		item.Group, err = KeyText(f.PartitionKey, row.Record().Field(f.PartitionKey))
		if err != nil {
			return err
		}
		if length := UTF16Length(item.Group); length > maxMessageKey {
			return fmt.Errorf("the partition key %s has %d characters, and the limit is %d", f.PartitionKey, length, maxMessageKey)
		}
	}
	item.Data = row.Data
	if len(f.PropertyColumns) > 0 {
		body, properties := append(make([]byte, 0, len(row.Data)), '{'), []byte{'{'}
		for key, v := range row.Record().Fields() {
			switch place := IndexOf(f.PropertyColumns, key.Text()); {
			case place < 0:
				body = AppendField(body, key.Text(), v)
			case v.Kind() >= value.Record || v.Kind() == value.Float && IsInexactInteger(v):
				properties = AppendField(properties, f.PropertyColumns[place], AsText(v))
			case !v.IsNull():
				properties = AppendField(properties, f.PropertyColumns[place], v)
			}
		}
		item.Data, item.Properties = append(body, '}'), append(properties, '}')
	}
	if size := len(item.Data) + len(item.Properties); size > f.MaxBytes {
		return fmt.Errorf("the message has %d bytes, and the limit is %d", size, f.MaxBytes)
	}
	return nil
}
