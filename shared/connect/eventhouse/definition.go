package eventhouse

import (
	"encoding/json"
	"fmt"
	"strings"

	"sluice/shared/runtime/sink"
)

type mappedColumn struct {
	Column     string
	DataType   string
	Properties struct{ Path string }
}

func (c *Config) mapping() []mappedColumn {
	var mapped []mappedColumn
	add := func(name, kind, path string) {
		mapped = append(mapped, mappedColumn{name, kind, struct{ Path string }{path}})
	}
	for _, column := range c.columns() {
		if column.Name != sink.RowIDColumn {
			add(column.Name, kustoType(column.Type), "$"+quoteName(column.Name))
		}
	}
	if len(mapped) == 0 {
		add(wholeRowColumn, "dynamic", "$")
	}
	add(sink.RowIDColumn, "string", "$"+quoteName(sink.RowIDColumn))
	return mapped
}

func (c *Config) mappingName() string {
	if c.Mapping != "" {
		return c.Mapping
	}
	var parts []string
	for _, column := range c.mapping() {
		parts = append(parts, column.Column, column.DataType)
	}
	return "sluice_" + sink.StableID(parts...)[:8]
}

func kustoType(t sink.Type) string {
	switch {
	case t.Class == sink.Integer && t.Name != "bigint":
		return "int"
	case t.Class == sink.Datetime && t.Offset:
		return "string" // Kusto's datetime has no offset
	}
	return map[sink.Class]string{
		sink.Bit: "bool", sink.Integer: "long", sink.Float: "real", sink.Decimal: "decimal", sink.Text: "string",
		sink.Datetime: "datetime", sink.GUID: "guid", sink.JSON: "dynamic",
	}[t.Class]
}

// Definition returns the commands that make the table, its mapping and its
// streaming policy. They can be run again.
func Definition(c Config) string {
	var columns, mapping []string
	for _, column := range c.mapping() {
		columns = append(columns, quoteName(column.Column)+": "+column.DataType)
		entry, _ := json.Marshal(column) // strings only
		mapping = append(mapping, strings.ReplaceAll(string(entry), "`", `\u0060`))
	}
	return fmt.Sprintf(".create-merge table %[1]s (\n    %[2]s\n)\n\n"+
		".create-or-alter table %[1]s ingestion json mapping %[3]s ```[\n    %[4]s\n]```\n\n"+
		".alter table %[1]s policy streamingingestion enable\n",
		quoteName(c.Table), strings.Join(columns, ",\n    "), quote(c.mappingName()), strings.Join(mapping, ",\n    "))
}
