package jsonfmt

import (
	"bytes"
	"encoding/json"
	"slices"

	"sluice/shared/format/codec"
	"sluice/shared/format/table"
)

func encodeLines(sheet *table.Sheet, _ codec.Options) ([]byte, error) {
	lines := append(slices.Clip(sheet.Rows()), nil) // an empty last line ends the file with a line break
	return bytes.Join(lines, []byte("\n")), nil
}

func decodeLines(file []byte, _ codec.Options, yield func([]byte) error) error {
	for line := range bytes.Lines(file) {
		if err := yield(bytes.TrimSpace(line)); err != nil {
			return err
		}
	}
	return nil
}

func encodeArray(sheet *table.Sheet, _ codec.Options) ([]byte, error) {
	elements := bytes.Join(sheet.Rows(), []byte(",\n"))
	return slices.Concat([]byte("[\n"), elements, []byte("\n]\n")), nil
}

func decodeArray(file []byte, _ codec.Options, yield func([]byte) error) error {
	var rows []json.RawMessage
	if err := json.Unmarshal(file, &rows); err != nil {
		return err
	}
	for _, row := range rows {
		if err := yield(row); err != nil {
			return err
		}
	}
	return nil
}
