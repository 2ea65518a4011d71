package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"sluice/shared/query/value"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// A packing is a Compression as it is found in the bytes.
type packing string

const (
	unpacked    packing = ""
	gzipPacked  packing = "gzip"
	zlibPacked  packing = "zlib"
	flatePacked packing = "deflate"
)

// packingOf looks at the first bytes. Bare deflate has no mark, so it is
// taken on trust.
func packingOf(head []byte, declared Compression) packing {
	switch {
	case len(head) < 2:
		return unpacked
	case head[0] == 0x1f && head[1] == 0x8b:
		return gzipPacked
	case head[0] == 0x78 && (head[1] == 0x01 || head[1] == 0x9c || head[1] == 0xda || head[1] == '^' && !utf8.Valid(head)):
		return zlibPacked
	case declared == Deflate:
		return flatePacked
	}
	return unpacked
}

// An inflater keeps its readers, which are costly to make, from body to body.
type inflater struct {
	gzip        gzip.Reader
	zlib, flate io.ReadCloser
	packed      bytes.Reader
	limited     io.LimitedReader
	out         bytes.Buffer
}

func (z *inflater) open(p packing, r io.Reader) (_ io.Reader, err error) {
	switch {
	case p == gzipPacked:
		return &z.gzip, z.gzip.Reset(r)
	case p == zlibPacked && z.zlib != nil:
		return z.zlib, z.zlib.(zlib.Resetter).Reset(r, nil)
	case p == zlibPacked:
		z.zlib, err = zlib.NewReader(r)
		return z.zlib, err
	case z.flate != nil:
		return z.flate, z.flate.(flate.Resetter).Reset(r, nil)
	}
	z.flate = flate.NewReader(r)
	return z.flate, nil
}

var errInflated = fmt.Errorf("the body is over %d MB after decompression", value.MaxBytes>>20)

// inflate returns bytes that are valid until the next call, and how many bytes
// of body follow the packed data.
func (z *inflater) inflate(p packing, body []byte) (out []byte, unread int, err error) {
	z.packed.Reset(body)
	z.out.Reset()
	r, err := z.open(p, &z.packed)
	if err == nil {
		z.limited = io.LimitedReader{R: r, N: value.MaxBytes + 1}
		_, err = z.out.ReadFrom(&z.limited)
	}
	switch {
	case err != nil:
		return nil, 0, p.damaged(err)
	case z.out.Len() > value.MaxBytes:
		return nil, 0, errInflated
	}
	return z.out.Bytes(), z.packed.Len(), nil
}

// damaged does not wrap its cause, which must not pass for the end of a file.
func (p packing) damaged(cause error) error {
	return fmt.Errorf("the %s data is damaged or cut short: %s", p, cause.Error())
}

// An inflatedFile names the packing in its errors.
type inflatedFile struct {
	r       io.Reader
	packing packing
}

func (f inflatedFile) Read(b []byte) (int, error) {
	n, err := f.r.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = f.packing.damaged(err)
	}
	return n, err
}
