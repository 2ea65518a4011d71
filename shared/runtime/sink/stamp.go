package sink

import (
	"encoding/binary"
	"encoding/hex"
	"hash/fnv"
)

const (
	// StampLength is the length of every [Origin.Stamp].
	StampLength = 64
	// StampSource is the length of a stamp's first part, which names the source.
	StampSource = 16
)

// Stamp returns the origin as a keyed row stores it: hexadecimal text that, within one source, sorts by age.
// The time comes before the sequence number, because a recreated hub numbers its events from zero again.
func (o Origin) Stamp() string {
	const signBit = 1 << 63 // flipping it makes negative numbers sort first
	source := fnv.New64a()
	source.Write([]byte(o.Source))

	var raw [StampLength / 2]byte
	binary.BigEndian.PutUint64(raw[0:], source.Sum64())
	binary.BigEndian.PutUint64(raw[8:], uint64(o.Enqueued)^signBit)
	binary.BigEndian.PutUint64(raw[16:], uint64(o.Sequence)^signBit)
	binary.BigEndian.PutUint32(raw[24:], uint32(o.Part))
	binary.BigEndian.PutUint32(raw[28:], uint32(o.Index))

	var text [StampLength]byte
	hex.Encode(text[:], raw[:])
	return string(text[:])
}

// Replaces reports whether a row with the stamp incoming may take the place of
// one with the stamp stored, which is empty if Sluice did not write that row.
func Replaces(incoming, stored string) bool {
	sameSource := len(stored) == StampLength && stored[:StampSource] == incoming[:StampSource]
	// The ages of rows from different sources cannot be compared, so the later write wins.
	return !sameSource || stored <= incoming
}
