// Package format turns bytes into events: JSON, CSV, Avro, Parquet and plain
// text, compressed or not.
//
// It knows nothing of queries. A [Shape] says which fields to keep, and each
// event becomes one slice of slots, which borrow the decoder's bytes. Every
// other format is first written as JSON, so there is one scanner. A [Decoder]
// takes a message's body, all or nothing. A [Reader] takes a file, and carries
// on after a bad event.
package format
