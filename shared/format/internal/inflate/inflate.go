// Package inflate undoes gzip, zlib and bare deflate. An [Inflater] takes whole
// bodies, up to [value.MaxBytes] of output. [NewReader] takes a file of any size.
package inflate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"sluice/shared/query/value"
)

// A Method is a way to compress bytes, by the name that errors give it.
type Method string

// The methods.
const (
	None    Method = ""
	Gzip    Method = "gzip"
	Zlib    Method = "zlib"
	Deflate Method = "deflate"
)

// Detect finds the method from the first bytes. Nothing marks bare deflate, so
// the caller says whether it was declared.
func Detect(head []byte, deflateDeclared bool) Method {
	switch {
	case len(head) < 2:
		return None
	case head[0] == 0x1f && head[1] == 0x8b:
		return Gzip
	case isZlib(head):
		return Zlib
	case deflateDeclared:
		return Deflate
	}
	return None
}

// isZlib knows the header of each of zlib's four levels of compression.
func isZlib(head []byte) bool {
	switch string(head[:2]) {
	case "\x78\x01", "\x78\x9c", "\x78\xda":
		return true
	case "\x78\x5e": // text can start so too, since these bytes spell x^
		return !utf8.Valid(head)
	}
	return false
}

// Damaged reports bad data. It does not wrap the cause, which could be io.EOF
// and so pass for the end of a file.
func (m Method) Damaged(cause error) error {
	return fmt.Errorf("the %s data is damaged or cut short: %s", m, cause.Error())
}

// ErrTooLarge reports output of more than [value.MaxBytes].
var ErrTooLarge = fmt.Errorf("the body is over %d MB after decompression", value.MaxBytes>>20)

// An Inflater keeps its readers, which are costly to make, from body to body. The zero value is ready.
type Inflater struct {
	// Grow, unless it is nil, is told how many bytes the output may reach next. It can wait for memory, or fail.
	Grow func(bytes int) error

	gzip  gzip.Reader
	zlib  io.ReadCloser
	flate io.ReadCloser

	in      bytes.Reader
	limited io.LimitedReader
	out     bytes.Buffer
}

// Inflate returns bytes that are valid until the next call, and how many bytes
// of body follow the compressed data.
func (z *Inflater) Inflate(method Method, body []byte) (out []byte, unread int, err error) {
	z.in.Reset(body)
	z.out.Reset()
	r, err := z.open(method, &z.in)
	if err != nil {
		return nil, 0, method.Damaged(err)
	}
	// A small body can inflate a thousandfold, so Grow is asked before each larger limit.
	const firstLimit, factor = 1 << 20, 8
	for limit := firstLimit; ; limit = min(limit*factor, value.MaxBytes) {
		if z.Grow != nil {
			if err := z.Grow(limit); err != nil {
				return nil, 0, err
			}
		}
		z.limited = io.LimitedReader{R: r, N: int64(limit + 1 - z.out.Len())}
		if _, err := z.out.ReadFrom(&z.limited); err != nil {
			return nil, 0, method.Damaged(err)
		}
		if z.out.Len() <= limit {
			return z.out.Bytes(), z.in.Len(), nil
		}
		if limit == value.MaxBytes {
			return nil, 0, ErrTooLarge
		}
	}
}

// Held returns the size in bytes of the buffer that the inflater keeps.
func (z *Inflater) Held() int { return z.out.Cap() }

func (z *Inflater) open(method Method, r io.Reader) (io.Reader, error) {
	switch method {
	case Gzip:
		return &z.gzip, z.gzip.Reset(r)
	case Zlib:
		if z.zlib != nil {
			return z.zlib, z.zlib.(zlib.Resetter).Reset(r, nil)
		}
		var err error
		z.zlib, err = zlib.NewReader(r)
		return z.zlib, err
	default:
		if z.flate != nil {
			return z.flate, z.flate.(flate.Resetter).Reset(r, nil)
		}
		z.flate = flate.NewReader(r)
		return z.flate, nil
	}
}

// NewReader returns the content of a compressed file. Its errors name the method.
func NewReader(method Method, file io.Reader) (io.Reader, error) {
	content, err := new(Inflater).open(method, file)
	if err != nil {
		return nil, method.Damaged(err)
	}
	return reader{content, method}, nil
}

type reader struct {
	content io.Reader
	method  Method
}

func (r reader) Read(b []byte) (int, error) {
	n, err := r.content.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.method.Damaged(err)
	}
	return n, err
}
