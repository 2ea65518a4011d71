package fake

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"
	"unicode/utf16"
)

// This file is as much of SQL Server's wire protocol, TDS 7.4, as go-mssqldb
// uses for statements with text and integer parameters. There is no TLS.

const (
	packetBatch       = 1
	packetRPC         = 3
	packetAttention   = 6
	packetTransaction = 14
	packetLogin       = 16
	packetPrelogin    = 18

	requestBegin  = 5
	requestCommit = 7

	typeInt      = 0x26
	typeNVarChar = 0xe7

	changeBegin    = 8
	changeCommit   = 9
	changeRollback = 10

	doneFinal     = 0
	doneError     = 2
	doneAttention = 0x20
)

var little = binary.LittleEndian

func readMessage(r *bufio.Reader, buffer []byte) (kind byte, message []byte, err error) {
	message = buffer[:0]
	for {
		var header [8]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return 0, nil, err
		}
		start, size := len(message), int(binary.BigEndian.Uint16(header[2:]))-len(header)
		message = slices.Grow(message, size)[:start+size]
		if _, err := io.ReadFull(r, message[start:]); err != nil || header[1]&1 != 0 {
			return header[0], message, err
		}
	}
}

func writeMessage(w io.Writer, message []byte) error {
	var packets []byte
	for len(message) > 0 {
		size, last := min(len(message), 4000), byte(0)
		if size == len(message) {
			last = 1
		}
		packets = append(packets, 4, last, byte((size+8)>>8), byte(size+8), 0, 0, 1, 0)
		packets, message = append(packets, message[:size]...), message[size:]
	}
	_, err := w.Write(packets)
	return err
}

func fromUCS2(data []byte) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = little.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

func toUCS2(text string) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = little.AppendUint16(data, unit)
	}
	return data
}

func skipHeaders(message []byte) []byte { return message[little.Uint32(message):] }

// parseRPC returns the statement of a call to sp_executesql, and its parameters
// as text. With skim, long parameters are left empty.
func parseRPC(message []byte, skim bool) (statement string, args []string, err error) {
	message = skipHeaders(message)[6:] // the procedure's id and options
	take := func(n int) (taken []byte) {
		taken, message = message[:n], message[n:]
		return taken
	}
	for len(message) > 0 {
		take(2*int(take(1)[0]) + 1) // the name and status
		switch kind := take(1)[0]; kind {
		case typeInt:
			args = append(args, strconv.FormatInt(int64(little.Uint64(take(10)[2:])), 10))
		case typeNVarChar:
			if little.Uint16(take(7)) != 0xffff {
				args = append(args, fromUCS2(take(int(little.Uint16(take(2))))))
				continue
			}
			var data []byte
			take(8)
			for size := little.Uint32(take(4)); size > 0; size = little.Uint32(take(4)) {
				if chunk := take(int(size)); !skim || len(args) == 0 {
					data = append(data, chunk...)
				}
			}
			args = append(args, fromUCS2(data))
		default:
			return "", nil, errors.New("the fake does not know a parameter's type")
		}
	}
	return args[0], args[2:], nil
}

func appendDone(dst []byte, status uint16) []byte {
	return append(little.AppendUint16(append(dst, 0xfd), status), make([]byte, 10)...)
}

func appendToken(dst []byte, token byte, body []byte) []byte {
	return append(little.AppendUint16(append(dst, token), uint16(len(body))), body...)
}

func appendChange(dst []byte, change byte) []byte {
	id := []byte{8, 1, 0, 0, 0, 0, 0, 0, 0}
	if change == changeBegin {
		return appendToken(dst, 0xe3, slices.Concat([]byte{change}, id, []byte{0}))
	}
	return appendToken(dst, 0xe3, slices.Concat([]byte{change, 0}, id))
}

func appendError(dst []byte, e *sqlError) []byte {
	text := toUCS2(e.message)
	body := little.AppendUint16(append(little.AppendUint32(nil, uint32(e.number)), 1, 16), uint16(len(text)/2))
	return appendToken(dst, 0xaa, append(append(body, text...), 0, 0, 1, 0, 0, 0))
}

// appendRows sends every column as nvarchar, which database/sql converts.
func appendRows(dst []byte, rows [][]string) []byte {
	if len(rows) == 0 {
		return dst
	}
	dst = little.AppendUint16(append(dst, 0x81), uint16(len(rows[0])))
	for range rows[0] {
		dst = append(dst, 0, 0, 0, 0, 1, 0, typeNVarChar, 0x40, 0x1f, 0x09, 0x04, 0xd0, 0, 0x34, 0)
	}
	for _, row := range rows {
		dst = append(dst, 0xd1)
		for _, cell := range row {
			text := toUCS2(cell)
			dst = append(little.AppendUint16(dst, uint16(len(text))), text...)
		}
	}
	return dst
}

var (
	// The options are the version, and that encryption is not supported.
	preloginReply = []byte{0, 0, 11, 0, 6, 1, 0, 17, 0, 1, 0xff, 16, 0, 0, 0, 0, 0, 2}
	loginReply    = appendDone(appendToken(nil, 0xad, []byte{1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0}), doneFinal)
)
