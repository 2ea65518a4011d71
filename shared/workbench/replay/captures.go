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
	"sluice/shared/connect/blob/files"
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
	var absolutePaths, names []string
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return Captures{}, err
		}
		found, err := avroFiles(absolute)
		if err != nil {
			return Captures{}, err
		}
		absolutePaths = append(absolutePaths, absolute)
		names = append(names, found...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return Captures{
		Name: strings.Join(absolutePaths, " "),
		List: func(context.Context) ([]string, error) { return slices.Clone(names), nil },
		Open: func(_ context.Context, name string) (io.ReadCloser, error) { return os.Open(name) },
	}, nil
}

// avroFiles returns the files that a pattern matches, and the Avro files under the folders that it matches.
func avroFiles(pattern string) ([]string, error) {
	matches, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, fmt.Errorf("there is no %s", pattern)
	}
	var names []string
	var errs []error
	for _, match := range matches {
		err := filepath.WalkDir(match, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (path == match || isAvro(path)) {
				names = append(names, filepath.ToSlash(path))
			}
			return err
		})
		errs = append(errs, err)
	}
	return names, errors.Join(errs...)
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

// pathToken finds a token such as {Year} in a pattern that regexp.QuoteMeta has escaped.
var pathToken = regexp.MustCompile(`\\\{(\w+)\\\}`)

// namePattern matches the names that a Capture path makes. It has a named group for each token.
func namePattern(capturePath string) *regexp.Regexp {
	expression := pathToken.ReplaceAllStringFunc(regexp.QuoteMeta(capturePath), func(token string) string {
		token = strings.Trim(token, `\{}`)
		if token == "Namespace" || token == "EventHub" {
			return "(?P<" + token + ">[^/]+)"
		}
		return "(?P<" + token + `>\d+)`
	})
	return regexp.MustCompile(`(?i)` + expression + `\.avro$`)
}

// parseName reads a file's name by the first pattern that fits it.
func parseName(name string, patterns []*regexp.Regexp) (capturedFile, bool) {
	for _, pattern := range patterns {
		// The folders of the namespace and the hub may be missing, as in a download.
		match := pattern.FindStringSubmatch("_/_/" + name)
		if match == nil {
			continue
		}
		token := func(name string) string { return match[pattern.SubexpIndex(name)] }
		date := token("Year") + " " + token("Month") + " " + token("Day")
		clock := token("Hour") + " " + token("Minute") + " " + token("Second")
		opened, err := time.Parse("2006 1 2 15 4 5", date+" "+clock)
		if err == nil {
			return capturedFile{name, token("EventHub"), token("PartitionId"), opened}, true
		}
	}
	return capturedFile{}, false
}

// captureParts returns an input's Capture files by partition, each partition's in time order.
func (r *run) captureParts(ctx context.Context, input int) ([]*part, error) {
	entry := r.job.Input(input)
	captures, given := r.Captures[entry.Name]
	if !given {
		return nil, fmt.Errorf("no Capture files were given for it; add %s=PATH", entry.Name)
	}
	names, err := captures.List(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no .avro file", captures.Name)
	}

	var patterns []*regexp.Regexp
	if entry.Config.Capture != nil {
		patterns = append(patterns, namePattern(entry.Config.Capture.Path))
	}
	patterns = append(patterns, namePattern(blobpath.DefaultCapture))

	var found []capturedFile
	hubs := map[string]bool{}
	for _, name := range names {
		file, ok := parseName(name, patterns)
		if !ok && len(names) == 1 {
			return []*part{{Input: input, Partition: "0", Files: names}}, nil
		}
		if !ok {
			// If two partitions were taken for one, events would be dropped as repeats.
			const advice = "keep the folders that Capture made, or give their pattern as the input's capture.path"
			return nil, fmt.Errorf("%s does not say its partition and time; %s", name, advice)
		}
		found = append(found, file)
		hubs[strings.ToLower(file.hub)] = true
	}

	if len(hubs) > 1 {
		hub := entry.Config.Hub
		found = slices.DeleteFunc(found, func(f capturedFile) bool { return !strings.EqualFold(f.hub, hub) })
		if len(found) == 0 {
			const advice = "give the folder of one"
			return nil, fmt.Errorf("%s holds the files of several hubs, and none of %s; %s", captures.Name, hub, advice)
		}
	}
	return r.groupByPartition(input, found), nil
}

// groupByPartition leaves out the files that lie outside the replay's span of time.
func (r *run) groupByPartition(input int, found []capturedFile) []*part {
	slices.SortFunc(found, func(a, b capturedFile) int {
		return cmp.Or(strings.Compare(a.partition, b.partition), a.opened.Compare(b.opened))
	})
	var parts []*part
	var current *part
	for _, file := range found {
		if !r.mayNeed(file) {
			continue
		}
		if current == nil || current.Partition != file.partition {
			current = &part{Input: input, Partition: file.partition}
			parts = append(parts, current)
		}
		current.Files = append(current.Files, file.name)
	}
	return parts
}

// mayNeed allows a margin, since a file's name has the time of its window and not of its events.
func (r *run) mayNeed(file capturedFile) bool {
	opened := value.TimeOf(file.opened)
	earliest := opened.Add(-captureWindow)
	latest := opened.Add(2 * captureWindow)
	return latest >= r.firstEvent && earliest <= r.lastEvent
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
		reader, err := files.NewCaptureReader(file)
		for err == nil {
			var events []stream.Event
			events, err = readCapturedBatch(reader)
			if len(events) > 0 && !yield(events, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, fmt.Errorf("%s: %w", name, err))
		}
	}
}

// readCapturedBatch can return events together with the error that came after them.
func readCapturedBatch(reader *files.CaptureReader) ([]stream.Event, error) {
	const maxBytes = 4 << 20
	var events []stream.Event
	size := 0
	for len(events) < host.MaxBatch && size < maxBytes {
		event, err := reader.Next()
		if err != nil {
			return events, err
		}
		events = append(events, event)
		size += len(event.Body)
	}
	return events, nil
}
