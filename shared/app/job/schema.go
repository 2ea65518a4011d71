package job

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// SchemaFile is where `sluice generate` puts the schema, in an app's functions/.
const SchemaFile = "job.schema.json"

const durationPattern = `^(0|([0-9.]+ ?(ms|s|m|h|d) ?)+|[0-9]{2}:[0-9]{2}:[0-9]{2})$`

// choices gives the values of the keys that have few.
var choices = map[string][]string{
	"Input.format": {"json", "csv", "avro", "parquet", "text"}, "Input.compression": {"none", "gzip", "deflate"},
	"Output.type": slices.Sorted(maps.Keys(outputTypes)), "Output.onError": {OnErrorDeadLetter, OnErrorStop}, "Output.mode": {ModeAppend, ModeUpsert},
	"Output.format": blobFormats, "TimePolicy.onLate": {"adjust", "drop"}, "Tile.type": TileTypes, "Tile.aggregate": Aggregates,
}

var required = map[string][]string{"Job": {"inputs", "outputs"}, "Input": {"hub"}, "Output": {"type"}, "Tile": {"type"}}

// Schema describes job.yaml for editors. It has the keys and their types; only
// Parse has the rules between them.
func Schema() *jsonschema.Schema {
	schema := schemaOf(reflect.TypeFor[Job]())
	schema.Schema, schema.Title = "http://json-schema.org/draft-07/schema#", "A Sluice job"
	schema.Properties["compatibility"] = &jsonschema.Schema{Enum: []any{"1.0", "1.1", "1.2", 1.0, 1.1, 1.2}}
	return schema
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	switch zero := reflect.Zero(t).Interface().(type) {
	case named:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(zero.configType())}
	case time.Duration:
		return &jsonschema.Schema{Type: "string", Pattern: durationPattern}
	case Tolerance:
		return &jsonschema.Schema{Type: "string", Pattern: "^unlimited$|" + durationPattern}
	case Names:
		return &jsonschema.Schema{Types: []string{"string", "array"}, Items: &jsonschema.Schema{Type: "string"}}
	case int:
		return &jsonschema.Schema{Type: "integer"}
	case bool:
		return &jsonschema.Schema{Type: "boolean"}
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return &jsonschema.Schema{Type: "string"}
	}
	schema := &jsonschema.Schema{
		Type: "object", Required: required[t.Name()], Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	keys, types := keysOf(t)
	for i, key := range keys {
		property := schemaOf(types[i])
		for _, choice := range choices[t.Name()+"."+key] {
			property.Enum = append(property.Enum, choice)
		}
		schema.Properties[key] = property
	}
	return schema
}
