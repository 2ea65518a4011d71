// Package format turns bytes into events, and rows into the bytes of a file.
//
// This package holds what all formats share: the options, compression, and the
// choice of a format. Each format is a folder below it, and a line in [codecs].
// Every format is first written as JSON, so there is one scanner. It keeps the
// fields that a [shape.Shape] asks for, and each event becomes one slice of
// slots, which borrow the reader's bytes.
//
// A [Decoder] takes a message's body, all or nothing. A [Reader] takes a file,
// and carries on after a bad event. [WriterFor] is the way to write a file.
package format
