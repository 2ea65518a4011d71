package csvfmt

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strings"

	"sluice/shared/format/codec"
	"sluice/shared/format/internal/typed"
	"sluice/shared/format/table"
	"sluice/shared/query/value"
)

func encode(sheet *table.Sheet, o codec.Options) ([]byte, error) {
	var file bytes.Buffer
	writer := csv.NewWriter(&file)
	writer.Comma = o.Delimiter

	grid := sheet.Grid()
	record := make([]string, len(grid.Columns))
	for i, column := range grid.Columns {
		record[i] = escapeFormula(column.Name)
	}
	if err := writer.Write(record); err != nil {
		return nil, err
	}
	for cells := range grid.Rows {
		for i, v := range cells {
			record[i] = escapeFormula(v.AsText().Text())
		}
		// A lone empty cell needs quotes, since readers skip an empty line.
		if len(record) == 1 && record[0] == "" {
			writer.Flush()
			file.WriteString(`""` + "\n")
			continue
		}
		if err := writer.Write(record); err != nil {
			return nil, err
		}
	}
	writer.Flush()
	return file.Bytes(), nil
}

var plainNumber = regexp.MustCompile(`^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$`)

// escapeFormula keeps text from running as a formula in a spreadsheet.
func escapeFormula(text string) string {
	const formulaStarts = "=+-@\t\r"
	trimmed := strings.TrimLeft(text, " ")
	looksLikeFormula := trimmed != "" && strings.IndexByte(formulaStarts, trimmed[0]) >= 0
	if looksLikeFormula && !plainNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

// decode gives back each cell as it was written, where a reader would trim it and skip empty rows.
func decode(file []byte, o codec.Options, yield func([]byte) error) error {
	rows := csv.NewReader(bytes.NewReader(file))
	rows.Comma = o.Delimiter
	records, err := rows.ReadAll()
	if err != nil || len(records) == 0 {
		return err
	}
	header := records[0]
	for _, cells := range records[1:] {
		row := []byte{'{'}
		for i, name := range header {
			row = typed.AppendKey(row, name)
			row = value.AppendQuoted(row, cells[i])
			row = append(row, ',')
		}
		if err := yield(typed.Close(row, '}')); err != nil {
			return err
		}
	}
	return nil
}
