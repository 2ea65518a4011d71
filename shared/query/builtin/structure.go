package builtin

import (
	"strings"

	"sluice/shared/query/jsonscan"
	"sluice/shared/query/value"
)

var structureFunctions = []*Function{
	{
		Name: "GetArrayElement", Group: Structure, Params: "array, index",
		Args: kinds{value.Array, value.Bigint}, Result: Any,
		Doc:  "Gives the element at an index from 0, or NULL if there is none.",
		call: func(a args) (value.Value, error) { return a[0].Index(a[1].Int()), nil },
	},
	{
		Name: "GetArrayLength", Group: Structure, Params: "array",
		Args: kinds{value.Array}, Result: value.Bigint,
		Doc:  "Counts the elements.",
		call: func(a args) (value.Value, error) { return value.Int(int64(a[0].Len())), nil },
	},
	{
		Name: "GetRecordPropertyValue", Group: Structure, Params: "record, name",
		Args: kinds{value.Record, value.String}, Result: Any,
		Doc:  "Gives the field with a computed name or dotted path, or NULL if there is none.",
		call: func(a args) (value.Value, error) { return property(a[0], a[1].Text()), nil },
	},
	{
		Name: "GetType", Group: Structure, Params: "value",
		Args: kinds{Any}, Result: value.String,
		Doc:  "Names the type of a value: bigint, float, nvarchar(max), datetime, bit, record or array.",
		call: func(a args) (value.Value, error) { return value.Text(a[0].Kind().String()), nil },
	},
	{
		Name: "JSON_PARSE", Group: Structure, Params: "text",
		Args: kinds{Any}, Result: Any,
		Doc: "Reads a record or an array from JSON text. Anything else gives NULL.",
		call: func(a args) (value.Value, error) {
			if a[0].Kind() >= value.Record {
				return a[0], nil
			}
			parsed, err := jsonscan.Parse([]byte(a[0].Text()))
			if err != nil || parsed.Kind() < value.Record {
				return value.Value{}, nil
			}
			return parsed, nil
		},
	},
}

// property takes path as one name if there is such a field. Otherwise it follows
// the path as a query would, where a.[b.c] is the field b.c of the field a.
func property(v value.Value, path string) value.Value {
	for {
		if field, ok := v.Lookup(path); ok {
			return field
		}
		name, rest, more := strings.Cut(path, ".")
		if end := strings.IndexByte(path, ']'); end > 0 && path[0] == '[' {
			name = path[1:end]
			rest, more = strings.CutPrefix(path[end+1:], ".")
		}
		v = v.Field(name)
		path = rest
		if !more || v.IsNull() {
			return v
		}
	}
}
