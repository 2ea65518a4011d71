// Package codec turns bytes into events: JSON, CSV, Avro, Parquet and plain
// text, compressed or not.
//
// It knows nothing of queries. A [Shape] says which fields to keep, and each
// event becomes one slice of slots, which borrow the decoder's bytes. Every
// other format is first written as JSON, so there is one scanner. A [Decoder]
// takes a message's body, all or nothing. A [Reader] takes a file, and carries
// on after a bad event.
package codec

// Limits on input; docs/limits.md gives the reasons. Nesting is limited by
// value.MaxDepth.
const (
	// MaxBytes limits a body after decompression, and one event of a file.
	MaxBytes = 32 << 20
	// MaxItems limits the events in a body, and the array elements that a
	// query expands in a body or in one event of a file.
	MaxItems = 250_000
)
