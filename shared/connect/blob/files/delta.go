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

	"sluice/shared/format/parquetfmt"
	"sluice/shared/format/table"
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
	sheets, err := d.groupByFolder(ctx, batch)
	sheet := sheets[d.log.folder]
	if err != nil || sheet == nil {
		return err
	}
	txn := transaction{
		AppID:       "sluice/" + d.config.Output + "/" + batch.Stream,
		Version:     batch.File.Number,
		LastUpdated: batch.File.Time.Std().UnixMilli(),
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	var file *addedFile
	for range commitTries {
		if err := d.refresh(ctx); err != nil {
			return err
		}
		if d.log.covers(txn) {
			return nil
		}
		schema, err := d.log.schema()
		if err != nil {
			return err
		}
		fieldsBefore := len(schema.Fields)
		grid := schema.fit(sheet)

		// Between two tries another writer can change the schema, and with it what our file must hold.
		name := d.dataFileName(batch, grid.Columns)
		if file == nil || file.Path != name {
			file, err = d.addFile(ctx, name, grid, len(sheet.Rows()))
			if err != nil {
				return err
			}
		}

		var actions []action
		if len(schema.Fields) > fieldsBefore {
			actions = d.log.evolve(schema)
		}
		actions = append(actions, action{Add: file}, action{Txn: &txn})
		err = d.log.commit(ctx, actions)
		if !errors.Is(err, store.ErrExists) {
			return classify(err)
		}
	}
	return fmt.Errorf("the Delta table %s is too busy: other writers won %d commits in a row",
		d.log.folder, commitTries)
}

// Check implements [sink.Sink].
func (d *Delta) Check(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.checkSelection(), d.refresh(ctx))
}

func (d *Delta) refresh(ctx context.Context) error {
	if err := d.log.refresh(ctx); err != nil {
		return classify(err)
	}
	return d.log.writable()
}

// dataFileName depends on the columns too, so that a file is never reused under another schema.
func (d *Delta) dataFileName(batch *sink.Batch, columns []table.Column) string {
	columnsID := sink.StableID(fmt.Sprint(columns))[:8]
	return "part-" + d.fileName(batch, d.log.folder) + "_" + columnsID + ".snappy.parquet"
}

// addFile stores a data file, and returns what the log must say of it.
func (d *Delta) addFile(ctx context.Context, name string, grid table.Grid, rows int) (*addedFile, error) {
	data, err := parquetfmt.EncodeGrid(grid)
	if err != nil {
		return nil, err
	}
	fullName := path.Join(d.log.folder, name)
	err = d.container.Create(ctx, fullName, data)
	if errors.Is(err, store.ErrExists) {
		// Readers find the footer by the size in the log, so it must be the stored file's.
		data, err = d.container.Get(ctx, fullName)
	}
	if err != nil {
		return nil, classify(err)
	}
	return &addedFile{
		Path:             name,
		PartitionValues:  map[string]string{},
		Size:             len(data),
		ModificationTime: time.Now().UnixMilli(),
		DataChange:       true,
		Stats:            fmt.Sprintf(`{"numRecords":%d}`, rows),
	}, nil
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
