package filerun

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"sluice/shared/format"
)

// A File is events, or rows of reference data, in any format that codec reads.
type File struct {
	Name    string
	Options format.Options
	Open    func() (io.ReadCloser, error)
	Once    bool // it cannot be opened again, as with a pipe
}

// Files returns the files that a path names: itself, those in a folder, or the
// matches of a pattern.
func Files(path string) ([]File, error) {
	paths, err := format.Files(path)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(paths))
	for i, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		files[i] = Path(path)
		files[i].Once = !info.Mode().IsRegular()
	}
	return files, nil
}

// Path returns one file, which is opened when it is needed.
func Path(path string) File {
	return File{Name: path, Options: format.OptionsFor(path), Open: opener(path)}
}

func opener(path string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return os.Open(path) }
}

// Stream returns a file that is read from r.
func Stream(name string, r io.Reader) File {
	return File{Name: name, Once: true, Open: func() (io.ReadCloser, error) { return io.NopCloser(r), nil }}
}

// Memory returns a file that holds data, in the format that its name implies.
func Memory(name string, data []byte) File {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	return File{Name: name, Options: format.OptionsFor(name), Open: open}
}

// A scratch is the temporary files of a run.
type scratch []*os.File

func (s *scratch) create() (*os.File, error) {
	file, err := os.CreateTemp("", "sluice-")
	if err == nil {
		*s = append(*s, file)
	}
	return file, err
}

func (s *scratch) remove() {
	for _, file := range *s {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
}

// rereadable copies a file that can be read only once.
func (s *scratch) rereadable(f File) (File, error) {
	if !f.Once {
		return f, nil
	}
	original, err := f.Open()
	if err != nil {
		return f, err
	}
	defer original.Close()
	saved, err := s.create()
	if err == nil {
		_, err = io.Copy(saved, original)
	}
	if err != nil {
		return f, fmt.Errorf("copy %s to a temporary file: %w", f.Name, err)
	}
	f.Open, f.Once = opener(saved.Name()), false
	return f, nil
}

// A spool holds back rows that a second reading might replace. Past spoolMemory
// they go to a temporary file.
type spool struct {
	scratch *scratch
	lines   []byte
	file    *os.File
}

const spoolMemory = 1 << 20

func (s *spool) add(row []byte) (err error) {
	s.lines = append(append(s.lines, row...), '\n')
	if len(s.lines) < spoolMemory {
		return nil
	}
	if s.file == nil {
		s.file, err = s.scratch.create()
		if err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.lines)
	s.lines = s.lines[:0]
	return err
}

func (s *spool) writeTo(w io.Writer) error {
	if s.file != nil {
		if _, err := s.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(w, s.file); err != nil {
			return err
		}
	}
	_, err := w.Write(s.lines)
	return err
}
