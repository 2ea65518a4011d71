// Package files writes rows and raw events as files in a blob container.
//
// A container is a [store.Store], so Blob Storage, Data Lake and the embedded
// folder share all of this code, and every visible file is whole. Start at
// [New] or [NewCapture].
package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/format"
	"sluice/shared/query/shape"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
)

// parallelFiles bounds the uploads of one Write, which a {column} in the path can make many.
const parallelFiles = 8

// Config describes one output.
type Config struct {
	Output    string // "job/output"
	Path      *blobpath.Pattern
	Format    string
	Delimiter rune          // of csv
	Columns   []sink.Column // if declared, rows must fit them
	Selected  sink.Selection

	Window            time.Duration
	MaxRows, MaxBytes int
}

// A fileFormat is one kind of file.
type fileFormat struct {
	extension string
	hasSchema bool
	encode    func(c *Config, s *sheet) ([]byte, error)
	decode    func(c *Config, file []byte, yield func(row []byte) error) error
}

var formats = map[string]fileFormat{
	"json":       {".json", false, encodeLines, decodeLines},
	"json-array": {".json", false, encodeArray, decodeArray},
	"csv":        {".csv", true, encodeCSV, decodeCSV},
	"avro":       {".avro", true, encodeAvro, decodeAs(format.Avro)},
	"parquet":    {".parquet", true, encodeParquet, decodeAs(format.Parquet)},
	"delta":      {".parquet", true, encodeParquet, decodeAs(format.Parquet)},
}

// Sink implements [sink.Sink] and [sink.Reader].
type Sink struct {
	container store.Store
	config    Config
	format    fileFormat
	declared  *sink.Table // nil if no columns are declared
	tag       string      // starts the name of each of this output's files
}

// New returns the sink of one output.
func New(container store.Store, config Config) (sink.Sink, error) {
	s := &Sink{container: container, config: config, format: formats[config.Format], tag: sink.StableID(config.Output)[:8] + "_"}
	if len(config.Columns) > 0 {
		s.declared = sink.NewTable(config.Output, config.Columns)
	}
	if s.format.encode == nil {
		return nil, fmt.Errorf("unknown format %q", config.Format)
	}
	if config.Format == "delta" {
		return &Delta{Sink: s, log: deltaLog{container: container, folder: config.Path.Prefix()}}, nil
	}
	return s, nil
}

// Traits implements [sink.Sink].
func (s *Sink) Traits() sink.Traits {
	return sink.Traits{Delivery: sink.Files, Window: s.config.Window, MaxRows: s.config.MaxRows, MaxBytes: s.config.MaxBytes}
}

// Close implements [sink.Sink].
func (*Sink) Close() error { return nil }

// Check implements [sink.Sink].
func (s *Sink) Check(ctx context.Context) error {
	if err := s.admit(); err != nil {
		return err
	}
	return probe(ctx, s.container)
}

func probe(ctx context.Context, container store.Store) error {
	_, err := container.List(ctx, "sluice-check/")
	return classify(err)
}

func classify(err error) error {
	if errors.Is(err, store.ErrSetup) {
		return sink.Setupf("%w", err)
	}
	return err
}

func (s *Sink) admit() error {
	if s.declared != nil {
		if err := s.declared.Admit(s.config.Selected); err != nil {
			return err
		}
	}
	return s.config.Selected.Require("part of the path", s.config.Path.Fields...)
}

// Write implements [sink.Sink].
func (s *Sink) Write(ctx context.Context, batch *sink.Batch) error {
	folders, err := s.sort(ctx, batch)
	if err != nil || len(folders) == 0 {
		return err
	}
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(parallelFiles)
	for folder, rows := range folders {
		work.Go(func() error {
			data, err := s.format.encode(&s.config, rows)
			if err != nil {
				return err
			}
			return s.create(ctx, path.Join(folder, s.fileName(batch, folder)+s.format.extension), data)
		})
	}
	return work.Wait()
}

// create takes a file that exists for its own: the name stands for the rows.
func (s *Sink) create(ctx context.Context, name string, data []byte) error {
	if err := s.container.Create(ctx, name, data); !errors.Is(err, store.ErrExists) {
		return classify(err)
	}
	return nil
}

// fileName differs from folder to folder, since some file systems take EN and en for one.
func (s *Sink) fileName(batch *sink.Batch, folder string) string {
	return s.tag + batch.File.Time.Std().Format("20060102T150405Z") + fmt.Sprintf("_%06d_", batch.File.Number) + sink.StableID(identity(batch), folder)[:16]
}

// identity stands for a file's rows. A name that has it cannot be taken for
// another file's, even after the job's state is reset and numbers start again.
func identity(batch *sink.Batch) string {
	first, last := &batch.Rows[0], &batch.Rows[len(batch.Rows)-1]
	return sink.StableID(batch.Stream, first.Origin.Stamp(), last.Origin.Stamp(), fmt.Sprint(first.At, last.At), strconv.Itoa(len(batch.Rows)))
}

// sort checks the rows, rejects those that it must, and returns the rest by folder.
func (s *Sink) sort(ctx context.Context, batch *sink.Batch) (map[string]*sheet, error) {
	if err := s.admit(); err != nil {
		return nil, err
	}
	folders := map[string]*sheet{}
	var rejections []sink.Rejection
	for i := range batch.Rows {
		folder, data, err := s.place(&batch.Rows[i])
		rows := folders[folder]
		if rows == nil {
			rows = newSheet(&s.config)
		}
		if err == nil && s.format.hasSchema {
			err = rows.learn(data)
		}
		if err != nil {
			rejections = append(rejections, sink.Rejection{Index: i, Reason: err.Error()})
			continue
		}
		rows.rows, folders[folder] = append(rows.rows, data), rows
	}
	return folders, batch.Report(ctx, rejections)
}

func (s *Sink) place(row *sink.Row) (folder string, data []byte, err error) {
	var values []string
	for _, field := range s.config.Path.Fields {
		text, err := sink.KeyText(field, row.Record().Field(field))
		if err != nil {
			return "", nil, err
		}
		values = append(values, text)
	}
	folder, err = s.config.Path.Fill(row.Time.Std(), values...)
	data = row.Data
	if err == nil && s.declared != nil {
		data, err = s.declared.Reshape(row)
	}
	return folder, data, err
}

// Read implements [sink.Reader].
func (s *Sink) Read(ctx context.Context, yield func(row []byte) error) error {
	names, err := s.container.List(ctx, s.config.Path.Prefix())
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), s.tag) && strings.HasSuffix(name, s.format.extension) {
			if err := s.readFile(ctx, name, yield); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sink) readFile(ctx context.Context, name string, yield func(row []byte) error) error {
	file, err := s.container.Get(ctx, name)
	if err == nil {
		err = s.format.decode(&s.config, file, yield)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func decodeAs(as format.Format) func(*Config, []byte, func([]byte) error) error {
	return func(_ *Config, file []byte, yield func([]byte) error) error {
		reader := format.NewReader(bytes.NewReader(file), new(shape.Shape), format.Options{Format: as})
		for {
			slots, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = yield(slots[shape.WholeSlot].AppendJSON(nil))
			}
			if err != nil {
				return err
			}
		}
	}
}
