package avrofmt

import (
	"bytes"
	"cmp"
	"encoding/json"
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
		for i, v := range cells {
			writeCell(record, grid.Columns[i].Kind, v)
		}
		if _, err := encoder.Write(record.Buffer()); err != nil {
			return nil, err
		}
	}
	err = encoder.Close()
	return file.Bytes(), err
}

// Each field is a union of null and its column's type.
const (
	nullBranch  = 0
	valueBranch = 1
)

func writeCell(record *avro.Writer, kind table.Kind, v value.Value) {
	if v.IsNull() {
		record.WriteLong(nullBranch)
		return
	}
	record.WriteLong(valueBranch)
	switch kind {
	case table.Boolean:
		record.WriteBool(v.Bool())
	case table.Long:
		record.WriteLong(v.Int())
	case table.Double:
		record.WriteDouble(v.Float())
	case table.Timestamp:
		record.WriteLong(table.Microseconds(v))
	default:
		record.WriteString(v.AsText().Text())
	}
}

func schemaOf(columns []table.Column) (avro.Schema, error) {
	var fields []map[string]any
	for i, name := range table.LegalNames(columns, legalName) {
		column := columns[i]
		field := map[string]any{"name": name, "type": []any{"null", typeOf(column.Kind)}, "default": nil}
		if name != column.Name {
			field["doc"] = column.Name
		}
		fields = append(fields, field)
	}
	text, err := json.Marshal(map[string]any{"type": "record", "name": "Row", "fields": fields})
	if err != nil {
		return nil, err
	}
	return parseSchema(text)
}

// typeOf returns a kind as a schema spells it. Avro has the same name for all but one.
func typeOf(kind table.Kind) any {
	if kind == table.Timestamp {
		return map[string]string{"type": "long", "logicalType": "timestamp-micros"}
	}
	return cmp.Or(kind, table.String)
}

var illegalInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

func legalName(name string) string {
	name = illegalInName.ReplaceAllString(name, "_")
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}
