package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iskorotkov/avro/v2/ocf"
)

// An input is a file of events.
type input struct {
	file   string
	events int // at scale 1
	write  func(w io.Writer, g *generator, events int) error
}

var (
	orders = input{"orders.json", 300_000, lines((*generator).customer)}
	tweets = input{"tweets.json", 100_000, lines((*generator).tweet)}
	calls  = input{"calls.json", 2_000_000, lines((*generator).call)}

	// The features run on fewer calls, written in several ways.
	someCalls     = input{"some-calls.json", 500_000, calls.write}
	gzipCalls     = input{"calls.json.gz", someCalls.events, writeGzip}
	csvCalls      = input{"calls.csv", someCalls.events, writeCSV}
	avroCalls     = input{"calls.avro", someCalls.events, writeAvro}
	indentedCalls = input{"indented.json", someCalls.events, respelt(func(_ *generator, call object) string {
		var text bytes.Buffer
		_ = json.Indent(&text, appendJSON(nil, call), "", "  ") // it is valid
		return text.String()
	})}
	quotedCalls = input{"single-quoted.json", someCalls.events, respelt(func(_ *generator, call object) string {
		return strings.ReplaceAll(marshal(call), `"`, "'")
	})}
	shuffledCalls = input{"shuffled.json", someCalls.events, respelt(func(g *generator, call object) string {
		pairs := slices.Collect(slices.Chunk(call, 2))
		g.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
		return marshal(slices.Concat(pairs...))
	})}
	wideCalls = input{"wide.json", 30_000, respelt(func(g *generator, call object) string {
		for i := range 200 {
			call = append(call, fmt.Sprint("sensor", i), float64(g.IntN(10000))/100)
		}
		return marshal(call)
	})}
	deepCalls = input{"deep.json", 200_000, respelt(func(_ *generator, call object) string {
		return marshal(append(call, "Detail", json.RawMessage(strings.Repeat(`{"in":[`, 20)+strings.Repeat("]}", 20))))
	})}
	escapedCalls = input{"escaped.json", 200_000, respelt(func(g *generator, call object) string {
		return escapeUnicode(marshal(append(call, "Note", g.phrase(`"a" b\c 港 🌅 é`, 40, 40))))
	})}

	agents = input{"agents.json", 0, func(w io.Writer, _ *generator, _ int) (err error) {
		for i := 0; i < 200 && err == nil; i++ {
			_, err = fmt.Fprintf(w, `{"Agent":"agent-%03d","Team":%d}`+"\n", i, i%10)
		}
		return err
	}}
)

// lines writes every other event with \u escapes, since producers differ.
func lines(event func(*generator) object) func(io.Writer, *generator, int) error {
	return func(w io.Writer, g *generator, events int) (err error) {
		for i := 0; i < events && err == nil; i++ {
			text := marshal(event(g))
			if i%2 == 1 {
				text = escapeUnicode(text)
			}
			_, err = fmt.Fprintln(w, text)
		}
		return err
	}
}

func respelt(spell func(*generator, object) string) func(io.Writer, *generator, int) error {
	return func(w io.Writer, g *generator, events int) (err error) {
		for i := 0; i < events && err == nil; i++ {
			_, err = fmt.Fprintln(w, spell(g, g.call()))
		}
		return err
	}
}

func writeGzip(w io.Writer, g *generator, events int) error {
	packed := gzip.NewWriter(w)
	return errors.Join(calls.write(packed, g, events), packed.Close())
}

func writeCSV(w io.Writer, g *generator, events int) error {
	if _, err := fmt.Fprintln(w, "CallId,Agent,DurationInSeconds,CreatedAt"); err != nil {
		return err
	}
	return respelt(func(_ *generator, c object) string { return fmt.Sprintf("%v,%v,%v,%v", c[1], c[3], c[5], c[7]) })(w, g, events)
}

func writeAvro(w io.Writer, g *generator, events int) error {
	encoder, err := ocf.NewEncoder(`{"type":"record","name":"Call","fields":[{"name":"CallId","type":"string"},
		{"name":"Agent","type":"string"},{"name":"DurationInSeconds","type":"int"},{"name":"CreatedAt","type":"string"}]}`, w)
	for i := 0; i < events && err == nil; i++ {
		c := g.call()
		err = encoder.Encode(map[string]any{"CallId": c[1], "Agent": c[3], "DurationInSeconds": c[5], "CreatedAt": c[7]})
	}
	if err != nil {
		return err
	}
	return encoder.Close()
}

func (b *bench) events(in input) int { return int(float64(in.events) * b.scale) }

// path returns the input's file, which it writes if need be.
func (b *bench) path(in input) (string, error) {
	return b.file(in.file, func(w io.Writer) error { return in.write(w, newGenerator(b.seed), b.events(in)) })
}

func (b *bench) file(name string, write func(io.Writer) error) (string, error) {
	path := filepath.Join(b.dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	return path, errors.Join(write(buffered), buffered.Flush(), file.Close())
}

// eachLine visits the lines of a file, and counts them.
func eachLine(path string, visit func(line []byte) error) (n int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	scanner := bufio.NewScanner(file)
	scanner.Buffer(nil, 64<<20)
	for ; err == nil && scanner.Scan(); n++ {
		err = visit(scanner.Bytes())
	}
	return n, errors.Join(err, scanner.Err())
}

// A lineCounter is a writer that keeps only the number of lines.
type lineCounter int

func (c *lineCounter) Write(b []byte) (int, error) {
	*c += lineCounter(bytes.Count(b, []byte("\n")))
	return len(b), nil
}
