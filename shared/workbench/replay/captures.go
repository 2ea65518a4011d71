package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"sluice/shared/app/host"
	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/format"
	"sluice/shared/query/value"
	"sluice/shared/runtime/store"
	"sluice/shared/runtime/stream"
)

// Captures is a place that holds Capture files.
type Captures struct {
	Name string
	List func(ctx context.Context) ([]string, error)
	Open func(ctx context.Context, name string) (io.ReadCloser, error)
}

// OnDisk returns the Avro files that paths name: files, folders or patterns.
func OnDisk(paths []string) (Captures, error) {
	var files []string
	paths = slices.Clone(paths)
	for i := range paths {
		var err error
		paths[i], err = filepath.Abs(paths[i])
		if err != nil {
			return Captures{}, err
		}
		matches, err := filepath.Glob(paths[i])
		for _, match := range matches {
			err = errors.Join(err, filepath.WalkDir(match, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && (path == match || isAvro(path)) {
					files = append(files, filepath.ToSlash(path))
				}
				return err
			}))
		}
		if err != nil || matches == nil {
			return Captures{}, cmp.Or(err, fmt.Errorf("there is no %s", paths[i]))
		}
	}
	return Captures{
		Name: strings.Join(paths, " "),
		List: func(context.Context) ([]string, error) {
			return slices.Compact(slices.Sorted(slices.Values(files))), nil
		},
		Open: func(_ context.Context, name string) (io.ReadCloser, error) { return os.Open(name) },
	}, nil
}

// InContainer returns the Avro files in a blob container.
func InContainer(name string, container store.Store) Captures {
	return Captures{
		Name: name,
		List: func(ctx context.Context) ([]string, error) {
			names, err := container.List(ctx, "")
			return slices.DeleteFunc(names, func(name string) bool { return !isAvro(name) }), err
		},
		Open: func(ctx context.Context, name string) (io.ReadCloser, error) {
			data, err := container.Get(ctx, name)
			return io.NopCloser(bytes.NewReader(data)), err
		},
	}
}

func isAvro(name string) bool { return strings.EqualFold(filepath.Ext(name), ".avro") }

// A capturedFile is what a file's name says.
type capturedFile struct {
	name, hub, partition string
	opened               time.Time
}

var pathToken = regexp.MustCompile(`\\\{(\w+)\\\}`)

// nameReader reads the names that a Capture pattern makes. Folders above the
// partition's may be missing, as in a download.
func nameReader(pattern string) func(name string) (capturedFile, bool) {
	expression := pathToken.ReplaceAllStringFunc(regexp.QuoteMeta(pattern), func(token string) string {
		token = strings.Trim(token, `\{}`)
		if token == "Namespace" || token == "EventHub" {
			return "(?P<" + token + ">[^/]+)"
		}
		return "(?P<" + token + `>\d+)`
	})
	matcher := regexp.MustCompile(`(?i)` + expression + `\.avro$`)
	return func(name string) (capturedFile, bool) {
		match := matcher.FindStringSubmatch("_/_/" + name)
		if match == nil {
			return capturedFile{}, false
		}
		part := func(token string) string { return match[matcher.SubexpIndex(token)] }
		opened, err := time.Parse("2006 1 2 15 4 5", strings.Join([]string{part("Year"), part("Month"), part("Day"), part("Hour"), part("Minute"), part("Second")}, " "))
		return capturedFile{name, part("EventHub"), part("PartitionId"), opened}, err == nil
	}
}

func (r *run) captureParts(ctx context.Context, input int) ([]*part, error) {
	entry := r.job.Input(input)
	captures, given := r.Captures[entry.Name]
	if !given {
		return nil, fmt.Errorf("no Capture files were given for it; add %s=PATH", entry.Name)
	}
	names, err := captures.List(ctx)
	if err != nil || len(names) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s holds no .avro file", captures.Name))
	}
	readers := []func(string) (capturedFile, bool){nameReader(blobpath.DefaultCapture)}
	if entry.Config.Capture != nil {
		readers = slices.Insert(readers, 0, nameReader(entry.Config.Capture.Path))
	}
	var files []capturedFile
	hubs := map[string]bool{}
	for _, name := range names {
		var file capturedFile
		if !slices.ContainsFunc(readers, func(read func(string) (capturedFile, bool)) (ok bool) { file, ok = read(name); return ok }) {
			if len(names) == 1 {
				return []*part{{Input: input, Partition: "0", Files: names}}, nil
			}
			// Two partitions taken for one would lose events as repeats.
			return nil, fmt.Errorf("%s does not say its partition and time; keep the folders that Capture made, or give their pattern as the input's capture.path", name)
		}
		files, hubs[strings.ToLower(file.hub)] = append(files, file), true
	}
	if len(hubs) > 1 {
		files = slices.DeleteFunc(files, func(f capturedFile) bool { return !strings.EqualFold(f.hub, entry.Config.Hub) })
		if len(files) == 0 {
			return nil, fmt.Errorf("%s holds the files of several hubs, and none of %s; give the folder of one", captures.Name, entry.Config.Hub)
		}
	}
	slices.SortFunc(files, func(a, b capturedFile) int {
		return cmp.Or(strings.Compare(a.partition, b.partition), a.opened.Compare(b.opened))
	})
	var parts []*part
	for _, file := range files {
		if len(parts) == 0 || parts[len(parts)-1].Partition != file.partition {
			parts = append(parts, &part{Input: input, Partition: file.partition})
		}
		// The name has the time of the file's window, and not of its events.
		if opened := value.TimeOf(file.opened); opened.Add(2*captureWindow) >= r.firstEvent && opened.Add(-captureWindow) <= r.lastEvent {
			parts[len(parts)-1].Files = append(parts[len(parts)-1].Files, file.name)
		}
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return p.Files == nil }), nil
}

// captured yields a file's events, a batch at a time.
func (r *run) captured(ctx context.Context, input int, name string) iter.Seq2[[]stream.Event, error] {
	return func(yield func([]stream.Event, error) bool) {
		file, err := r.Captures[r.job.Input(input).Name].Open(ctx, name)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		reader, err := format.NewCaptureReader(file)
		for err == nil {
			var events []stream.Event
			for size := 0; len(events) < host.MaxBatch && size < 4<<20; {
				var event stream.Event
				event, err = reader.Next()
				if err != nil {
					break
				}
				events, size = append(events, event), size+len(event.Body)
			}
			if len(events) > 0 && !yield(events, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, fmt.Errorf("%s: %w", name, err))
		}
	}
}
