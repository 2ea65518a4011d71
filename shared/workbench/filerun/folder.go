package filerun

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// FileName returns the name of the file that holds an output's rows.
func FileName(output string) string {
	if strings.ContainsAny(output, "/\\:\x00") {
		output = url.QueryEscape(output)
	}
	return output + ".json"
}

// RunToFolder writes a file of JSON lines for every output, even an empty one.
func (q *Query) RunToFolder(ctx context.Context, folder string) (report *Report, err error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	var paths []string
	for _, s := range q.Statements {
		paths = append(paths, filepath.Join(folder, FileName(s.Output)))
	}
	if i := slices.IndexFunc(paths, q.reads); i >= 0 {
		return nil, fmt.Errorf("%s is an input, and would be overwritten: write to another folder", paths[i])
	}
	var files []*os.File
	defer func() {
		for _, file := range files {
			err = errors.Join(err, file.Close())
		}
	}()
	for _, path := range paths {
		file, err := os.Create(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return q.Run(ctx, func(statement int, lines []byte) error {
		_, err := files[statement].Write(lines)
		return err
	})
}

func (q *Query) reads(path string) bool {
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	files := slices.Concat(q.references...)
	for _, in := range q.inputs {
		files = append(files, in.files...)
	}
	return slices.ContainsFunc(files, func(f File) bool {
		info, err := os.Stat(f.Name)
		return err == nil && os.SameFile(info, target)
	})
}

// RunToMemory returns the JSON lines of each statement.
func (q *Query) RunToMemory(ctx context.Context) ([][]byte, *Report, error) {
	outputs := make([][]byte, len(q.Statements))
	report, err := q.Run(ctx, func(statement int, lines []byte) error {
		outputs[statement] = append(outputs[statement], lines...)
		return nil
	})
	return outputs, report, err
}
