package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/store"
)

// commitTries bounds how often one Write can lose the race for the next version.
const commitTries = 100

// Delta is the sink of a Delta Lake table. A Write adds one Parquet file in one
// commit, with a transaction id that makes a repeat harmless.
type Delta struct {
	*Sink
	mu  sync.Mutex
	log deltaLog
}

// Write implements [sink.Sink].
func (d *Delta) Write(ctx context.Context, batch *sink.Batch) error {
	sheets, err := d.sort(ctx, batch)
	rows := sheets[d.log.folder]
	if err != nil || rows == nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	txn := transaction{AppID: "sluice/" + d.config.Output + "/" + batch.Stream, Version: batch.File.Number, LastUpdated: batch.File.Time.Std().UnixMilli()}
	var file *addedFile
	for range commitTries {
		if err := d.refresh(ctx); err != nil || d.log.covers(txn) {
			return err
		}
		schema, err := d.log.schema()
		if err != nil {
			return err
		}
		before := len(schema.Fields)
		g := schema.route(rows)
		// Another writer can change the schema, and with it what our file must hold.
		if name := d.dataFileName(batch, g.columns); file == nil || file.Path != name {
			file, err = d.addFile(ctx, name, g, len(rows.rows))
			if err != nil {
				return err
			}
		}
		actions := []action{{Add: file}, {Txn: &txn}}
		if len(schema.Fields) > before {
			actions = append(d.log.evolve(schema), actions...)
		}
		if err := d.log.commit(ctx, actions); !errors.Is(err, store.ErrExists) {
			return classify(err)
		}
	}
	return fmt.Errorf("the Delta table %s is too busy: other writers won %d commits in a row", d.log.folder, commitTries)
}

// Check implements [sink.Sink].
func (d *Delta) Check(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.admit(), d.refresh(ctx))
}

func (d *Delta) refresh(ctx context.Context) error {
	if err := d.log.refresh(ctx); err != nil {
		return classify(err)
	}
	return d.log.writable()
}

func (d *Delta) dataFileName(batch *sink.Batch, columns []column) string {
	return "part-" + d.fileName(batch, d.log.folder) + "_" + sink.StableID(fmt.Sprint(columns))[:8] + ".snappy.parquet"
}

func (d *Delta) addFile(ctx context.Context, name string, g grid, count int) (*addedFile, error) {
	data, err := writeParquet(g)
	if err != nil {
		return nil, err
	}
	err = d.container.Create(ctx, path.Join(d.log.folder, name), data)
	if errors.Is(err, store.ErrExists) {
		data, err = d.container.Get(ctx, path.Join(d.log.folder, name)) // readers find the footer by the size in the log
	}
	return &addedFile{
		Path: name, PartitionValues: map[string]string{}, Size: len(data), ModificationTime: time.Now().UnixMilli(),
		DataChange: true, Stats: fmt.Sprintf(`{"numRecords":%d}`, count),
	}, classify(err)
}

// Read implements [sink.Reader], for a table whose log still has all its commits.
func (d *Delta) Read(ctx context.Context, yield func(row []byte) error) error {
	var live []string
	for version := int64(0); ; version++ {
		actions, err := d.log.read(ctx, version)
		if errors.Is(err, store.ErrNotFound) {
			break
		}
		if err != nil {
			return err
		}
		for _, a := range actions {
			if a.Add != nil {
				live = append(live, a.Add.Path)
			} else if a.Remove != nil {
				live = slices.DeleteFunc(live, func(name string) bool { return name == a.Remove.Path })
			}
		}
	}
	for _, name := range live {
		if err := d.readFile(ctx, path.Join(d.log.folder, name), yield); err != nil {
			return err
		}
	}
	return nil
}
