// Package parquetfmt reads and writes Parquet files.
//
// It reads and writes nested lists, maps and structs as well as flat columns. Parquet
// keeps its index at the end, so a file that is not on disk is read into memory,
// and a message's body cannot be Parquet. Start at [Codec].
package parquetfmt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"sluice/shared/format/codec"
	"sluice/shared/format/table"
)

// Name is the format as a user writes it.
const Name = "parquet"

// Codec is the format's entry in package format.
var Codec = &codec.Codec{
	Name:         Name,
	Magic:        "PAR1",
	MagicIsText:  true,
	ErrNoMagic:   errors.New("it is not Parquet, which starts with PAR1"),
	Split:        split,
	NewConverter: func(codec.Options) codec.Converter { return refuseBody },
	Writers: map[string]codec.Writer{
		Name: {Extension: ".parquet", Columns: &table.Rules{LegalName: legalName}, Encode: encode, Decode: decode},
	},
}

func refuseBody(dst, _ []byte) ([]byte, error) {
	return dst, errors.New("a Parquet file cannot be a message's body")
}

func split(file codec.File) (codec.Splitter, error) {
	content, size, err := randomAccess(file)
	if err != nil {
		return nil, err
	}
	rows, err := newReader(content, size)
	if err != nil {
		return nil, err
	}
	return codec.SplitRecords(rows), nil
}

// maxInMemory limits a file that cannot be read in place.
const maxInMemory = 128 << 20

type diskFile interface {
	io.ReaderAt
	Stat() (fs.FileInfo, error)
}

// randomAccess returns a file on disk as it is, and reads any other into memory.
func randomAccess(file codec.File) (_ io.ReaderAt, size int64, _ error) {
	if onDisk, ok := file.Source.(diskFile); ok {
		info, err := onDisk.Stat()
		if err == nil && info.Mode().IsRegular() {
			return onDisk, info.Size(), nil
		}
	}
	all, err := io.ReadAll(io.LimitReader(file.Content, maxInMemory+1))
	if err != nil {
		return nil, 0, err
	}
	if len(all) > maxInMemory {
		const advice = "must be given by its path, and not piped or compressed"
		return nil, 0, fmt.Errorf("a Parquet file over %d MB %s", maxInMemory>>20, advice)
	}
	return bytes.NewReader(all), int64(len(all)), nil
}

func encode(sheet *table.Sheet, _ codec.Options) ([]byte, error) { return EncodeGrid(sheet.Grid()) }

func decode(file []byte, _ codec.Options, yield func([]byte) error) error {
	rows, err := newReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	return codec.YieldRecords(rows, yield)
}
