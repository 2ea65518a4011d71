package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// events is the number of an input's events at this run's scale.
func (b *bench) events(in input) int { return int(float64(in.events) * b.scale) }

// path returns the input's file, which it writes if need be.
func (b *bench) path(in input) (string, error) {
	return b.file(in.file, func(w io.Writer) error { return in.write(w, newGenerator(b.seed), b.events(in)) })
}

// file returns the path of a file in the folder, which it writes unless it is there.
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

func eachLine(path string, visit func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		if err := visit(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

// A lineCounter is a writer that keeps only the number of lines.
type lineCounter int

func (c *lineCounter) Write(b []byte) (int, error) {
	*c += lineCounter(bytes.Count(b, []byte("\n")))
	return len(b), nil
}
