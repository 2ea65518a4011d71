package files

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"sluice/shared/format/table"
)

// A deltaType is a nested type as a table's schemaString spells it. Any other type is just its name.
type deltaType struct {
	Type              table.Kind      `json:"type"`
	Fields            []deltaField    `json:"fields,omitzero"`
	ElementType       json.RawMessage `json:"elementType,omitempty"`
	ContainsNull      *bool           `json:"containsNull,omitempty"`
	KeyType           json.RawMessage `json:"keyType,omitempty"`
	ValueType         json.RawMessage `json:"valueType,omitempty"`
	ValueContainsNull *bool           `json:"valueContainsNull,omitempty"`
}

type deltaField struct {
	Name     string          `json:"name"`
	Type     json.RawMessage `json:"type"`
	Nullable bool            `json:"nullable"`
	Metadata json.RawMessage `json:"metadata"`
}

// fieldNotes is what Sluice puts in a field's metadata.
type fieldNotes struct {
	Source string `json:"sluice.source,omitempty"` // the name in rows, if the table cannot have it
}

var illegalInDeltaName = regexp.MustCompile(`[ ,;{}()\n\t=]`)

func legalDeltaName(name string) string {
	return illegalInDeltaName.ReplaceAllString(strings.TrimSpace(name), "_")
}

// parseDeltaType takes a type that it does not know as it is, for [table.Column.Check] to refuse.
func parseDeltaType(text []byte) (*table.Column, error) {
	var name string
	if json.Unmarshal(text, &name) == nil {
		return parseDeltaScalar(name), nil
	}
	var nested deltaType
	if err := json.Unmarshal(text, &nested); err != nil {
		return nil, err
	}
	parts := nested.Fields
	switch nested.Type {
	case table.Array:
		parts = []deltaField{{Type: nested.ElementType, Nullable: isNotFalse(nested.ContainsNull)}}
	case table.Map:
		values := deltaField{Type: nested.ValueType, Nullable: isNotFalse(nested.ValueContainsNull)}
		parts = []deltaField{{Type: nested.KeyType}, values}
	}
	c := &table.Column{Kind: nested.Type}
	for _, part := range parts {
		child, err := parseDeltaField(part)
		if err != nil {
			return nil, err
		}
		c.Children = append(c.Children, child)
	}
	return c, nil
}

func isNotFalse(flag *bool) bool { return flag == nil || *flag }

func parseDeltaScalar(name string) *table.Column {
	c := &table.Column{Kind: table.Decimal}
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &c.Precision, &c.Scale)
	if err != nil {
		return &table.Column{Kind: table.Kind(name)}
	}
	return c
}

func parseDeltaField(field deltaField) (*table.Column, error) {
	c, err := parseDeltaType(field.Type)
	if err != nil {
		return nil, err
	}
	var notes fieldNotes
	_ = json.Unmarshal(field.Metadata, &notes) // an element has no metadata
	c.Name = field.Name
	c.Source = notes.Source
	c.NotNull = !field.Nullable
	c.Metadata = field.Metadata
	return c, nil
}

// formatDeltaSchema returns the schemaString of the columns that have a type.
func formatDeltaSchema(schema *table.Column) string {
	return string(formatDeltaType(cmp.Or(schema.Settled(), table.NewSchema())))
}

func formatDeltaType(c *table.Column) json.RawMessage {
	nested := deltaType{Type: c.Kind}
	switch c.Kind {
	case table.Struct:
		nested.Fields = make([]deltaField, len(c.Children))
		for i, field := range c.Children {
			nested.Fields[i] = formatDeltaField(field)
		}
	case table.Array:
		nested.ElementType = formatDeltaType(c.Children[0])
		nested.ContainsNull = new(!c.Children[0].NotNull)
	case table.Map:
		nested.KeyType = formatDeltaType(c.Children[0])
		nested.ValueType = formatDeltaType(c.Children[1])
		nested.ValueContainsNull = new(!c.Children[1].NotNull)
	default:
		return jsonOf(c.TypeName())
	}
	return jsonOf(nested)
}

func formatDeltaField(c *table.Column) deltaField {
	field := deltaField{Name: c.Name, Type: formatDeltaType(c), Nullable: !c.NotNull, Metadata: c.Metadata}
	if field.Metadata == nil {
		field.Metadata = jsonOf(fieldNotes{Source: c.Source})
	}
	return field
}

// jsonOf is for values that hold only text, numbers and JSON that was parsed, so it cannot fail.
func jsonOf(v any) json.RawMessage {
	text, _ := json.Marshal(v)
	return text
}
