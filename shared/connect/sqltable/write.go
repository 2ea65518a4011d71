package sqltable

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// statementBytes bounds the rows of one statement, and so a write's memory.
const statementBytes = 1 << 20

// errRestart means that a refused statement ended the transaction.
var errRestart = errors.New("the transaction must start again")

// A write is one batch on its way into one transaction.
type write struct {
	db      Database
	output  string
	table   *table
	batch   *sink.Batch
	rows    []row
	misfits []sink.Rejection // found in Go, or by the database

	// chunks are the rows, in pieces that the database is not known to refuse.
	// A piece that it does refuse is halved until the guilty row stands alone.
	chunks  [][]row
	careful bool // it has refused one, so each now gets a savepoint
}

func (w *write) commit(ctx context.Context) error {
	start, size := 0, 0
	for i, r := range w.rows {
		size += len(w.batch.Rows[r.index].Data)
		if size >= statementBytes || i == len(w.rows)-1 {
			w.chunks, start, size = append(w.chunks, w.rows[start:i+1]), i+1, 0
		}
	}
	for {
		if err := w.transact(ctx); !errors.Is(err, errRestart) {
			return err
		}
	}
}

func (w *write) transact(ctx context.Context) error {
	pool, err := w.db.pool(ctx)
	if err != nil {
		return err
	}
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()

	// The lock is held to the commit, so a second owner waits and then sees our mark.
	var mark stream.Mark
	texts := w.db.statements()
	err = tx.QueryRowContext(ctx, texts.lockMark, w.output, w.batch.Stream).Scan(&mark.Next, &mark.Enqueued, &mark.Recreated)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	fresh, mark := take(w.batch.Rows, mark)
	if !slices.Contains(fresh, true) {
		return nil
	}
	if err := w.putAll(ctx, tx, fresh); err != nil {
		return err
	}
	rejections := slices.DeleteFunc(slices.Clone(w.misfits), func(r sink.Rejection) bool { return !fresh[r.Index] })
	slices.SortFunc(rejections, func(a, b sink.Rejection) int { return a.Index - b.Index })
	if err := w.batch.Report(ctx, rejections); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, texts.saveMark, w.output, w.batch.Stream, mark.Next, int64(mark.Enqueued), int64(mark.Recreated)); err != nil {
		return err
	}
	err = tx.Commit()
	if _, refused := errors.AsType[*sink.Refusal](w.db.classify(err)); refused && !w.careful {
		w.careful = true
		return errRestart
	}
	return err
}

// take tells which rows the mark does not cover, and returns the mark after them.
func take(rows []sink.Row, mark stream.Mark) ([]bool, stream.Mark) {
	fresh := make([]bool, len(rows))
	for i := range rows {
		switch at := rows[i].At; {
		case i > 0 && at == rows[i-1].At:
			fresh[i] = fresh[i-1]
		case !mark.Covers(at):
			fresh[i], mark = true, mark.Take(at)
		}
	}
	return fresh, mark
}

func (w *write) putAll(ctx context.Context, tx *sql.Tx, fresh []bool) error {
	texts := w.db.statements()
	for i := 0; i < len(w.chunks); {
		chunk := slices.DeleteFunc(w.chunks[i], func(r row) bool { return !fresh[r.index] })
		if len(chunk) == 0 {
			w.chunks = slices.Delete(w.chunks, i, i+1)
			continue
		}
		w.chunks[i] = chunk
		if err := w.guard(ctx, tx, texts.savepoint); err != nil {
			return err
		}
		err := w.put(ctx, tx, chunk)
		refusal, refused := errors.AsType[*sink.Refusal](w.db.classify(err))
		switch half := len(chunk) / 2; {
		case err == nil:
			i++
		case !refused:
			return err
		case half == 0:
			w.misfits = append(w.misfits, sink.Rejection{Index: chunk[0].index, Reason: refusal.Reason})
			w.chunks = slices.Delete(w.chunks, i, i+1)
		default:
			w.chunks = slices.Replace(w.chunks, i, i+1, chunk[:half], chunk[half:])
		}
		// Some errors of SQL Server end the transaction, savepoints and all.
		if refused && (!w.careful || w.guard(ctx, tx, texts.backtrack) != nil) {
			w.careful = true
			return errRestart
		}
		if err := w.guard(ctx, tx, texts.dropSavepoint); err != nil {
			return err
		}
	}
	return nil
}

// guard runs a savepoint statement, once savepoints are in use.
func (w *write) guard(ctx context.Context, tx *sql.Tx, text string) error {
	if !w.careful || text == "" {
		return nil
	}
	_, err := tx.ExecContext(ctx, text)
	return err
}

func (w *write) put(ctx context.Context, tx *sql.Tx, rows []row) error {
	planned, err := w.table.plan(rows)
	if err != nil {
		return err
	}
	for _, s := range planned {
		if err := w.db.put(ctx, tx, w.table, s.columns, s.rows); err != nil {
			return err
		}
	}
	return nil
}
