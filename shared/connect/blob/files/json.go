package files

import (
	"bytes"
	"encoding/json"
	"slices"
)

func encodeLines(_ *Config, s *sheet) ([]byte, error) {
	return bytes.Join(append(slices.Clip(s.rows), nil), []byte("\n")), nil
}

func decodeLines(_ *Config, file []byte, yield func([]byte) error) error {
	for line := range bytes.Lines(file) {
		if err := yield(bytes.TrimSpace(line)); err != nil {
			return err
		}
	}
	return nil
}

func encodeArray(_ *Config, s *sheet) ([]byte, error) {
	return slices.Concat([]byte("[\n"), bytes.Join(s.rows, []byte(",\n")), []byte("\n]\n")), nil
}

func decodeArray(_ *Config, file []byte, yield func([]byte) error) error {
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
