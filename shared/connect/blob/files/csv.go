package files

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strings"

	"sluice/shared/query/value"
	"sluice/shared/runtime/sink"
)

var plainNumber = regexp.MustCompile(`^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$`)

// asCell keeps text from running as a formula in a spreadsheet.
func asCell(text string) string {
	if start := strings.TrimLeft(text, " "); start != "" && strings.IndexByte("=+-@\t\r", start[0]) >= 0 && !plainNumber.MatchString(text) {
		return "'" + text
	}
	return text
}

func encodeCSV(c *Config, s *sheet) ([]byte, error) {
	var file bytes.Buffer
	writer := csv.NewWriter(&file)
	writer.Comma = c.Delimiter
	g := s.grid()
	record := make([]string, len(g.columns))
	for i, column := range g.columns {
		record[i] = asCell(column.name)
	}
	err := writer.Write(record)
	for cells := range g.each {
		for i, v := range cells {
			record[i] = asCell(sink.AsText(v).Text())
		}
		if len(record) == 1 && record[0] == "" { // readers skip an empty line
			writer.Flush()
			file.WriteString("\"\"\n")
		} else if err == nil {
			err = writer.Write(record)
		}
	}
	writer.Flush()
	return file.Bytes(), err
}

func decodeCSV(c *Config, file []byte, yield func([]byte) error) error {
	reader := csv.NewReader(bytes.NewReader(file))
	reader.Comma = c.Delimiter
	records, err := reader.ReadAll()
	for i := 1; err == nil && i < len(records); i++ {
		row := []byte{'{'}
		for place, name := range records[0] {
			row = sink.AppendField(row, name, value.Text(records[i][place]))
		}
		err = yield(append(row, '}'))
	}
	return err
}
