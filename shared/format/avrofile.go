package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"sluice/shared/query/value"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

const avroMagic = "Obj\x01"

var avroLimits = avro.WithReaderConfig(avro.Config{MaxByteSliceSize: value.MaxBytes}.Freeze())

// An avroFile steps through the records of an Avro container. The library's
// own reader sizes its buffers by what the file claims, and takes a file that
// is cut short for a whole one.
type avroFile struct {
	file       *avro.Reader
	header     ocf.Header
	schema     avro.Schema
	schemaText []byte
	block      *avro.Reader // at the next record
	left       int64        // records in the block
	number     int          // of the current record, from 1
	packed     []byte
	inflater   inflater
}

// open starts on a file. The schema is parsed only if it is not the last file's.
func (f *avroFile) open(r io.Reader) error {
	f.file, f.header, f.left, f.number = avro.NewReader(r, 1024, avroLimits), ocf.Header{}, 0, 0
	f.file.ReadVal(ocf.HeaderSchema, &f.header)
	if f.file.Error != nil {
		return f.damaged(f.file.Error)
	}
	if text := f.header.Meta["avro.schema"]; f.schema == nil || !bytes.Equal(text, f.schemaText) {
		schema, err := avro.ParseBytesWithCache(text, "", new(avro.SchemaCache))
		if err != nil {
			return fmt.Errorf("the Avro schema cannot be read: %w", err)
		}
		f.schema, f.schemaText, f.block = schema, text, avro.NewReader(nil, 0, avroLimits)
	}
	return nil
}

// damaged does not wrap its cause, which must not pass for the end of the file.
func (f *avroFile) damaged(cause error) error {
	return fmt.Errorf("the Avro data is damaged or cut short after %d records: %s", f.number, cause.Error())
}

// advance puts block at the next record.
func (f *avroFile) advance() error {
	for f.left == 0 {
		f.file.Peek()
		if errors.Is(f.file.Error, io.EOF) {
			return io.EOF
		}
		count, size := f.file.ReadLong(), f.file.ReadLong()
		if count < 0 || count > value.MaxBytes || size < 0 || size > value.MaxBytes {
			return f.damaged(fmt.Errorf("a block claims %d records in %d bytes, and the limit is %d MB", count, size, value.MaxBytes>>20))
		}
		var sync [16]byte
		f.packed = slices.Grow(f.packed[:0], int(size))[:size]
		f.file.Read(f.packed)
		f.file.Read(sync[:])
		if f.file.Error != nil || sync != f.header.Sync {
			return f.damaged(errors.New("a block does not end in the file's marker"))
		}
		data, err := f.unpack(f.packed)
		if err != nil {
			return f.damaged(err)
		}
		f.block.Reset(data).Error, f.left = nil, count
	}
	f.left--
	return nil
}

// finish checks the record that was just read.
func (f *avroFile) finish() error {
	if f.block.Error != nil {
		return f.damaged(f.block.Error)
	}
	f.number++
	return nil
}

func (f *avroFile) unpack(data []byte) ([]byte, error) {
	switch codec := ocf.CodecName(f.header.Meta["avro.codec"]); codec {
	case "", ocf.Null:
		return data, nil
	case ocf.Deflate:
		// Python's writer leaves a part of zlib's checksum after the block.
		out, _, err := f.inflater.inflate(flatePacked, data)
		return out, err
	case ocf.Snappy:
		if size, _ := snappy.DecodedLen(data); size > value.MaxBytes {
			return nil, errInflated
		}
		return new(ocf.SnappyCodec).Decode(data)
	case ocf.ZStandard:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return decoder.DecodeAll(data, nil)
	default:
		return nil, fmt.Errorf("its codec is %q, and not null, deflate, snappy or zstandard", codec)
	}
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(value.MaxBytes))
})

func (f *avroFile) next(dst []byte) ([]byte, int, error) {
	if err := f.advance(); err != nil {
		return dst, 0, err
	}
	dst = appendAvro(dst, f.block, f.schema, 0)
	err := f.finish()
	return dst, f.number, err
}
