package plan

import (
	"slices"

	"sluice/shared/query/syntax"
	"sluice/shared/query/value"
)

var kindsByName = map[string]value.Kind{
	"bigint":        value.Bigint,
	"float":         value.Float,
	"nvarchar(max)": value.String,
	"datetime":      value.Datetime,
	"bit":           value.Bit,
	"record":        value.Record,
	"array":         value.Array,
}

// foreignTypes lists, under each type, the names from T-SQL and elsewhere for which it is the one to use.
var foreignTypes = map[string][]string{
	"bigint":        {"int", "integer", "smallint", "tinyint", "long"},
	"float":         {"real", "double", "decimal", "numeric", "money", "float"},
	"nvarchar(max)": {"nvarchar", "varchar", "char", "string", "text"},
	"datetime":      {"date", "datetime2", "datetimeoffset"},
	"bit":           {"bool", "boolean"},
}

// kind reads the type of a CAST or of a declared column.
func (p *planner) kind(t syntax.Type) value.Kind {
	name := t.Name
	if t.Size != "" {
		name += "(" + t.Size + ")"
	}
	if kind, known := kindsByName[name]; known {
		return kind
	}
	err := p.errors.Addf(t.Pos, "unknown type %s", name).
		Hint("the types are bigint, float, nvarchar(max), datetime, bit, record and array")
	for nearest, foreign := range foreignTypes {
		if slices.Contains(foreign, t.Name) {
			err.Hint("use %s", nearest)
		}
	}
	return value.Null
}
