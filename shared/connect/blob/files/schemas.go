package files

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/shared/format/table"
	"sluice/shared/runtime/sink"
)

// schemaFormat is the version of [storedSchema].
const schemaFormat = 1

// A storedSchema is one version of the schema of an output's CSV, Avro or Parquet files.
// Each version is an object of its own, so the store decides between instances that race.
type storedSchema struct {
	Version int             `json:"version"`
	Output  string          `json:"output"`
	Columns []*table.Column `json:"columns"`
}

const schemaExtension = ".schema"

// schemaPrefix starts the name of each version of the schema. The schema lies with its files, so that it goes
// when their folder does, and another path or format has its own. Spark and Hive skip a name that starts with _.
func (s *Sink) schemaPrefix() string {
	pattern := s.config.Path
	sample, _ := pattern.Fill(time.Time{}, slices.Repeat([]string{"x"}, len(pattern.Fields))...) // x is a valid name
	folder := pattern.Prefix()
	if hasTokens := folder != sample; hasTokens {
		folder = path.Dir(folder + "x")
	}
	return path.Join(folder, "_sluice", s.tag+sink.StableID(sample, s.config.Format)[:8]+"_")
}

// newestSchema reads the store each time, since any instance may have added a version.
func (s *Sink) newestSchema(ctx context.Context) (*draft, error) {
	prefix := s.schemaPrefix()
	names, err := s.container.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	schema := table.NewSchema()
	next := 0
	for _, name := range slices.Backward(names) {
		number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, prefix), schemaExtension))
		if err != nil {
			continue // such as a copy that someone made
		}
		schema, err = s.readSchema(ctx, name)
		if err != nil {
			return nil, err
		}
		next = number + 1
		break
	}
	save := func(ctx context.Context) error {
		stored := storedSchema{Version: schemaFormat, Output: s.config.Output, Columns: schema.Children}
		return s.container.Create(ctx, fmt.Sprintf("%s%06d%s", prefix, next, schemaExtension), jsonOf(stored))
	}
	const advice = "declare the output's `columns` in job.yaml, or change the value in the query"
	return &draft{schema: schema, rules: *s.writer.Columns, retype: true, advice: advice, save: save}, nil
}

func (s *Sink) readSchema(ctx context.Context, name string) (*table.Column, error) {
	data, err := s.container.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	var stored storedSchema
	err = json.Unmarshal(data, &stored)
	if stored.Version > schemaFormat {
		return nil, sink.Setupf("%s has format version %d, and this build knows only %d; upgrade Sluice",
			name, stored.Version, schemaFormat)
	}
	schema := &table.Column{Kind: table.Struct, Children: stored.Columns}
	if err == nil {
		err = schema.Check()
	}
	if err != nil {
		return nil, sink.Setupf("the schema %s is damaged: %w", name, err)
	}
	return schema, nil
}
