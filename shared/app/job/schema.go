package job

import (
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"sluice/shared/connect"
)

// SchemaFile is where `sluice generate` puts the schema, in an app's functions/.
const SchemaFile = "job.schema.json"

const durationPattern = `^(0|([0-9.]+ ?(ms|s|m|h|d) ?)+|[0-9]{2}:[0-9]{2}:[0-9]{2})$`

// Schema describes job.yaml for editors. It has the keys and their types; only
// Parse has the rules between them.
func Schema() *jsonschema.Schema {
	schema := schemaOf(reflect.TypeFor[Job]())
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	schema.Title = "A Sluice job"
	// YAML reads a level with no quotes as a number.
	schema.Properties["compatibility"] = &jsonschema.Schema{Enum: []any{"1.0", "1.1", "1.2", 1.0, 1.1, 1.2}}
	// These keys have defaults. Their tags lack omitempty only so that an import writes them all.
	schema.Properties["time"].Required = nil
	return schema
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	switch zero := reflect.Zero(t).Interface().(type) {
	case named:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(zero.ConfigType())}
	case time.Duration:
		return &jsonschema.Schema{Type: "string", Pattern: durationPattern}
	case Tolerance:
		return &jsonschema.Schema{Type: "string", Pattern: "^unlimited$|" + durationPattern}
	case connect.Names:
		return &jsonschema.Schema{Types: []string{"string", "array"}, Items: &jsonschema.Schema{Type: "string"}}
	case int:
		return &jsonschema.Schema{Type: "integer"}
	case bool:
		return &jsonschema.Schema{Type: "boolean"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Struct:
		return schemaOfMapping(keysOf(t))
	}
	return &jsonschema.Schema{Type: "string"}
}

func schemaOfMapping(keys keySet) *jsonschema.Schema {
	nothing := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	schema := &jsonschema.Schema{
		Type:                 "object",
		Required:             keys.required(),
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: nothing,
	}
	for _, k := range keys {
		property := schemaOf(k.goType)
		for _, choice := range k.choices {
			property.Enum = append(property.Enum, choice)
		}
		schema.Properties[k.name] = property
	}
	return schema
}
