package avrofmt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/iskorotkov/avro/v2"
	"github.com/iskorotkov/avro/v2/ocf"

	"sluice/shared/format/codec"
	"sluice/shared/format/table"
	"sluice/shared/query/value"
)

func encode(sheet *table.Sheet, _ codec.Options) ([]byte, error) {
	grid := sheet.Grid()
	schema, err := schemaOf(grid.Columns)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	encoder, err := ocf.NewEncoderWithSchema(schema, &file, ocf.WithSchemaMarshaler(ocf.FullSchemaMarshaler))
	if err != nil {
		return nil, err
	}
	record := avro.NewWriter(nil, 1024)
	for cells := range grid.Rows {
		record.Reset(nil)
		if err := writeFields(record, grid.Columns, cells); err != nil {
			return nil, err
		}
		if _, err := encoder.Write(record.Buffer()); err != nil {
			return nil, err
		}
	}
	err = encoder.Close()
	return file.Bytes(), err
}

// Each field and each element is a union of null and its column's type.
const (
	nullBranch  = 0
	valueBranch = 1
)

func writeFields(out *avro.Writer, columns []*table.Column, cells []value.Value) error {
	for i, v := range cells {
		if err := writeCell(out, columns[i], v); err != nil {
			return err
		}
	}
	return nil
}

func writeCell(out *avro.Writer, c *table.Column, v value.Value) error {
	if v.IsNull() {
		out.WriteLong(nullBranch)
		return nil
	}
	out.WriteLong(valueBranch)
	switch c.Kind {
	case table.Struct:
		return writeFields(out, c.Children, c.Cells(v))
	case table.Array:
		return writeElements(out, c.Children[0], v)
	}
	stored, err := c.Convert(v)
	if err != nil {
		return fmt.Errorf("column %s cannot hold %s: %w", c.Name, v.Brief(), err)
	}
	switch c.Kind {
	case table.String, table.Decimal: // strings and bytes are encoded alike
		out.WriteString(stored.Text())
	case table.Double:
		out.WriteDouble(stored.Float())
	case table.Float:
		out.WriteFloat(float32(stored.Float()))
	case table.Boolean:
		out.WriteBool(stored.Bool())
	default: // so are ints and longs
		out.WriteLong(stored.Int())
	}
	return nil
}

// writeElements writes an array as one block, and then the empty block that ends it.
func writeElements(out *avro.Writer, element *table.Column, array value.Value) error {
	if count := array.Len(); count > 0 {
		out.WriteLong(int64(count))
	}
	for _, v := range array.Elements() {
		if err := writeCell(out, element, v); err != nil {
			return err
		}
	}
	out.WriteLong(0)
	return nil
}

func schemaOf(columns []*table.Column) (avro.Schema, error) {
	text, err := json.Marshal(recordOf("Row", columns))
	if err != nil {
		return nil, err
	}
	return parseSchema(text)
}

// recordOf names each nested record for its path, so that the name stays as the schema grows.
func recordOf(fullName string, columns []*table.Column) map[string]any {
	var fields []map[string]any
	for _, c := range columns {
		field := map[string]any{"name": c.Name, "type": nullable(c, fullName+"."+c.Name), "default": nil}
		if c.Source != "" {
			field["doc"] = c.Source
		}
		fields = append(fields, field)
	}
	return map[string]any{"type": "record", "name": fullName, "fields": fields}
}

func nullable(c *table.Column, path string) []any { return []any{"null", typeOf(c, path)} }

// typeOf returns a column's type as a schema spells it.
func typeOf(c *table.Column, path string) any {
	switch c.Kind {
	case table.Struct:
		return recordOf(path+".Row", c.Children)
	case table.Array:
		return map[string]any{"type": "array", "items": nullable(c.Children[0], path)}
	case table.Short, table.Integer:
		return "int"
	case table.Decimal:
		return map[string]any{"type": "bytes", "logicalType": "decimal", "precision": c.Precision, "scale": c.Scale}
	case table.Date:
		return map[string]string{"type": "int", "logicalType": "date"}
	case table.Timestamp:
		return map[string]string{"type": "long", "logicalType": "timestamp-micros"}
	}
	return c.Kind
}

var illegalInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

func legalName(name string) string {
	name = illegalInName.ReplaceAllString(name, "_")
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}
