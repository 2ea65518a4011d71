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
		find: func(f *value.Finder, a args) value.Value { return f.Index(a[0], a[1].Int()) },
	},
	{
		Name: "GetArrayLength", Group: Structure, Params: "array",
		Args: kinds{value.Array}, Result: value.Bigint,
		Doc:  "Counts the elements.",
		find: func(f *value.Finder, a args) value.Value { return value.Int(int64(f.Len(a[0]))) },
	},
	{
		Name: "GetRecordPropertyValue", Group: Structure, Params: "record, name",
		Args: kinds{value.Record, value.String}, Result: Any,
		Doc:  "Gives the field with a computed name or dotted path, or NULL if there is none.",
		find: func(f *value.Finder, a args) value.Value { return property(f, a[0], a[1].Text()) },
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
func property(f *value.Finder, v value.Value, path string) value.Value {
	for {
		if field, ok := f.Lookup(v, path); ok {
			return field
		}
		name, rest, more := strings.Cut(path, ".")
		if end := strings.IndexByte(path, ']'); end > 0 && path[0] == '[' {
			name = path[1:end]
			rest, more = strings.CutPrefix(path[end+1:], ".")
		}
		v = f.Field(v, name)
		path = rest
		if !more || v.IsNull() {
			return v
		}
	}
}
