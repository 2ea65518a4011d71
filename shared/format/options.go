package format

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Format is the way that events are written.
type Format string

// The formats. Avro and Parquet are also known by their first bytes, whatever
// the options say.
const (
	JSON      Format = "json"
	CSV       Format = "csv"
	Avro      Format = "avro"
	Parquet   Format = "parquet"
	PlainText Format = "text" // each body, or each line of a file, is an event with one column, "text"
)

// A Compression is the way that bytes are packed.
type Compression string

// The compressions. Gzip, and deflate in a zlib wrapper, are also known by
// their first bytes, whatever the options say.
const (
	None    Compression = "none"
	Gzip    Compression = "gzip"
	Deflate Compression = "deflate"
)

// Options says how to read an input. With no Format a body is JSON, and a
// file is JSON unless its start can only be CSV.
type Options struct {
	Format      Format
	Compression Compression
	Delimiter   rune // of CSV; found from the header if 0
}

// formatOf lets the first bytes overrule what was declared.
func formatOf(head []byte, declared Format) (Format, error) {
	switch magic := string(head[:min(len(head), 4)]); {
	case magic == avroMagic:
		return Avro, nil
	case magic == parquetMagic && declared != CSV && declared != PlainText:
		return Parquet, nil
	case magic == "PK\x03\x04":
		return "", errors.New("it is a zip archive or an Excel workbook: unpack it, or save the sheet as CSV")
	case strings.HasPrefix(magic, `{"`) && (declared == CSV || declared == Avro):
		return JSON, nil // neither can start so, and generated events are JSON
	case declared == Avro:
		return "", errors.New("it is not an Avro container, which starts with Obj and holds its schema")
	case declared == Parquet:
		return "", errors.New("it is not Parquet, which starts with PAR1")
	}
	return declared, nil
}

// ParseFormat reads a format's name in any letter case. An empty one is JSON.
func ParseFormat(name string) (Format, error) {
	return parseChoice("format", name, JSON, CSV, Avro, Parquet, PlainText)
}

// ParseCompression reads a compression's name in any letter case. An empty one is None.
func ParseCompression(name string) (Compression, error) {
	return parseChoice("compression", name, None, Gzip, Deflate)
}

func parseChoice[T ~string](what, name string, choices ...T) (T, error) {
	choice := T(strings.ToLower(strings.TrimSpace(name)))
	if choice == "" {
		return choices[0], nil
	}
	if !slices.Contains(choices, choice) {
		return "", fmt.Errorf("unknown %s %q: use one of %v", what, name, choices)
	}
	return choice, nil
}

// OptionsFor returns the options that a file's name implies.
func OptionsFor(path string) Options {
	var o Options
	name := strings.TrimSuffix(strings.ToLower(path), ".gz")
	if packed, ok := strings.CutSuffix(name, ".deflate"); ok {
		name, o.Compression = packed, Deflate
	}
	if extension := filepath.Ext(name); extension == ".csv" || extension == ".tsv" || extension == ".psv" {
		o.Format = CSV
	}
	return o
}
