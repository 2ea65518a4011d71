package engine

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"sluice/shared/query/wire"
)

// formatVersion starts every payload, clock and snapshot.
const formatVersion = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers the fingerprint too, so the bytes of another query fail it.
func (s *Statement) checksum(b []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(s.Fingerprint), castagnoli), castagnoli, b)
}

// seal ends the bytes from start with their checksum.
func (s *Statement) seal(dst []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(dst, s.checksum(dst[start:]))
}

// unseal checks bytes that start with the version and end with their checksum.
func (s *Statement) unseal(b []byte) (*wire.Reader, error) {
	end := len(b) - crc32.Size
	switch {
	case end < 1 || binary.LittleEndian.Uint32(b[end:]) != s.checksum(b[:end]):
		return nil, wire.ErrDamaged
	case b[0] != formatVersion:
		return nil, fmt.Errorf("the stored state has format %d, and this version reads %d", b[0], formatVersion)
	}
	return &wire.Reader{Rest: b[1:end]}, nil
}
