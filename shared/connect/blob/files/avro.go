package files

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"sluice/shared/runtime/sink"
)

var notInAvroName = regexp.MustCompile(`[^A-Za-z0-9_]`)

func avroName(name string) string {
	name = notInAvroName.ReplaceAllString(name, "_")
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

func avroSchema(columns []column) (avro.Schema, error) {
	var fields []map[string]any
	for i, name := range legalNames(columns, avroName) {
		var kind any = cmp.Or(columns[i].kind, kindString)
		if kind == kindTimestamp {
			kind = map[string]string{"type": "long", "logicalType": "timestamp-micros"}
		}
		field := map[string]any{"name": name, "type": []any{"null", kind}, "default": nil}
		if name != columns[i].name {
			field["doc"] = columns[i].name
		}
		fields = append(fields, field)
	}
	text, err := json.Marshal(map[string]any{"type": "record", "name": "Row", "fields": fields})
	if err != nil {
		return nil, err
	}
	return avro.ParseBytesWithCache(text, "", &avro.SchemaCache{})
}

func encodeAvro(_ *Config, s *sheet) ([]byte, error) {
	g := s.grid()
	schema, err := avroSchema(g.columns)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	encoder, err := ocf.NewEncoderWithSchema(schema, &file, ocf.WithSchemaMarshaler(ocf.FullSchemaMarshaler))
	if err != nil {
		return nil, err
	}
	record := avro.NewWriter(nil, 1024)
	for cells := range g.each {
		record.Reset(nil)
		for i, v := range cells {
			if v.IsNull() {
				record.WriteLong(0)
				continue
			}
			record.WriteLong(1) // the union's second type
			switch g.columns[i].kind {
			case kindBoolean:
				record.WriteBool(v.Bool())
			case kindLong:
				record.WriteLong(v.Int())
			case kindDouble:
				record.WriteDouble(v.Float())
			case kindTimestamp:
				record.WriteLong(microseconds(v))
			default:
				record.WriteString(sink.AsText(v).Text())
			}
		}
		if _, err := encoder.Write(record.Buffer()); err != nil {
			return nil, err
		}
	}
	err = encoder.Close()
	return file.Bytes(), err
}
