package sink

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"strings"
)

// StampLength is the length of every stamp. Users' tables have a column of just this size.
const StampLength = 64

// These are the places of a stamp's parts, which docs/internals/formats.md describes.
//
// Up to the version, both versions are alike. So an instance that knows only the first,
// and still runs during an upgrade, can tell the age of the second.
const (
	eventAt   = 16 // after a hash of the source: the arrival time, then the sequence number
	versionAt = 48
	writerAt  = 49 // a hash of the job and its input
	partAt    = 54
	indexAt   = 59

	// Version 1 has no writer. Its part and index are longer by these zeros, and the first marks the version.
	padding  = "000"
	version1 = '0'
	version2 = '2'
)

// Text returns the origin as hexadecimal text, which is also its stamp of version 1. Stable ids are
// made from it, so it never changes. The time comes before the sequence number, because a recreated
// hub numbers its events from zero again.
func (o Origin) Text() string {
	text := o.text()
	return string(text[:])
}

func (o Origin) text() (text [StampLength]byte) {
	const signBit = 1 << 63 // flipping it makes negative numbers sort first
	source := fnv.New64a()
	source.Write([]byte(o.Source))

	var raw [StampLength / 2]byte
	binary.BigEndian.PutUint64(raw[0:], source.Sum64())
	binary.BigEndian.PutUint64(raw[8:], uint64(o.Enqueued)^signBit)
	binary.BigEndian.PutUint64(raw[16:], uint64(o.Sequence)^signBit)
	binary.BigEndian.PutUint32(raw[24:], uint32(o.Part))
	binary.BigEndian.PutUint32(raw[28:], uint32(o.Index))
	hex.Encode(text[:], raw[:])
	return text
}

// Stamp returns the origin as a keyed row of an output, "job/output", stores it. See [Replaces].
func (o Origin) Stamp(output string) string {
	// This is above the limits on a body's events and on APPLY's rows. Any rows past it count as one age.
	const largest = 1<<20 - 1
	o.Part = min(o.Part, largest)
	o.Index = min(o.Index, largest)
	stamp := o.text()

	const digits = indexAt - partAt
	copy(stamp[partAt:indexAt], stamp[versionAt+len(padding):][:digits])
	stamp[versionAt] = version2
	writer := o.writer(output)
	copy(stamp[writerAt:partAt], writer[:])
	return string(stamp[:])
}

// writer returns text that all the partitions of one input of one job share, as do the results of its merge.
func (o Origin) writer(output string) (text [6]byte) {
	job := output[:strings.IndexByte(output, '/')+1]
	input := o.Source[:strings.LastIndexByte(o.Source, '/')+1]
	hash := fnv.New32a()
	hash.Write([]byte(job))
	hash.Write([]byte(input))

	var raw [4]byte
	binary.LittleEndian.PutUint32(raw[:], hash.Sum32())
	base64.RawURLEncoding.Encode(text[:], raw[:])
	return text
}

// Replaces reports whether a row with the stamp incoming may take the place of
// one with the stamp stored, which is empty if Sluice did not write that row.
//
// Among the rows of one writer, the later event wins. Another writer may be far behind, or
// replaying, so the age of its rows says nothing, and the later write wins.
func Replaces(incoming, stored string) bool {
	switch {
	case len(stored) != StampLength:
		return true
	case stored[versionAt:partAt] == incoming[versionAt:partAt]:
		if stored[eventAt:] == incoming[eventAt:] {
			return stored[:eventAt] <= incoming[:eventAt] // two partitions tie
		}
		return stored[eventAt:] < incoming[eventAt:]
	case stored[versionAt] == version1 && stored[:eventAt] == incoming[:eventAt]:
		return stored <= incoming[:versionAt]+padding+incoming[partAt:indexAt]+padding+incoming[indexAt:]
	}
	return true
}

// ReplacesSQL is [Replaces] as a condition that SQL Server, PostgreSQL and SQLite all take.
// asBytes is a format that makes text compare as bytes, since some collations ignore case, or sort "aa" after "f".
func ReplacesSQL(incoming, stored, asBytes string) string {
	cut := func(stamp string, from, to int) string {
		return fmt.Sprintf("SUBSTRING(%s, %d, %d)", stamp, from+1, to-from)
	}
	concat := func(texts ...string) string { return "CONCAT(" + strings.Join(texts, ", ") + ")" }
	compare := func(a, operator, b string) string {
		return fmt.Sprintf(asBytes+" %s "+asBytes, a, operator, b)
	}
	compareParts := func(operator string, from, to int) string {
		return compare(cut(stored, from, to), operator, cut(incoming, from, to))
	}
	age := func(stamp string) string { return concat(cut(stamp, eventAt, StampLength), cut(stamp, 0, eventAt)) }

	zeros := "'" + padding + "'"
	inVersion1 := concat(cut(incoming, 0, versionAt),
		zeros, cut(incoming, partAt, indexAt), zeros, cut(incoming, indexAt, StampLength))
	isVersion1 := fmt.Sprintf("%s = '%c'", cut(stored, versionAt, writerAt), version1)

	newerOfWriter := compareParts("=", versionAt, partAt) + " AND " + compare(age(stored), ">", age(incoming))
	newerOfVersion1 := isVersion1 + " AND " + compareParts("=", 0, eventAt) + " AND " + compare(stored, ">", inVersion1)
	// Nearly every row is of a later event than the stored one, and needs no further look.
	isLaterEvent := compareParts("<", eventAt, versionAt)
	return fmt.Sprintf("%s IS NULL OR %s OR NOT (%s OR %s)", stored, isLaterEvent, newerOfWriter, newerOfVersion1)
}
