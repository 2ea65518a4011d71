package examine

import (
	"bytes"
	"context"
	"errors"
	"os"

	"sluice/shared/app"
	"sluice/shared/query/diag"
	"sluice/shared/runtime/sink"
	"sluice/shared/runtime/stream"
)

// withEmbedded calls do with empty embedded services, which have the real ones' rules.
func withEmbedded(do func(*app.Services) error) error {
	dir, err := os.MkdirTemp("", "sluice-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	services := app.NewServices(app.ServicesOptions{Local: true, DataDir: dir})
	defer services.Close()
	return do(services)
}

// checkOutputs asks each output whether the query selects what it needs.
func checkOutputs(ctx context.Context, c *app.Compiled) error {
	return withEmbedded(func(services *app.Services) error {
		var mistakes diag.List
		for _, statement := range c.Program.Statements {
			out := c.Output(statement)
			s, err := services.Sink(out)
			if err == nil {
				err = errors.Join(s.Check(ctx), s.Close())
			}
			if err != nil {
				mistakes.Addf(c.Pos("outputs", out.Name), "%v", err)
			}
		}
		return mistakes.Err()
	})
}

// Refusals writes JSON lines to the embedded form of an output, and returns the rows that it refuses.
func Refusals(ctx context.Context, out app.Output, lines []byte) (refused []sink.Rejection, err error) {
	const source = "test/0"
	batch := &sink.Batch{Stream: source, File: sink.File{Number: 1}}
	for line := range bytes.Lines(lines) {
		at := stream.Position{Sequence: int64(len(batch.Rows))}
		origin := sink.Origin{Source: source, Position: at}
		batch.Rows = append(batch.Rows, sink.Row{Data: bytes.TrimSpace(line), At: at, Origin: origin})
	}
	if len(batch.Rows) == 0 {
		return nil, nil
	}
	batch.Reject = func(_ context.Context, rejections []sink.Rejection) error {
		refused = append(refused, rejections...)
		return nil
	}

	err = withEmbedded(func(services *app.Services) error {
		s, err := services.Sink(out)
		if err != nil {
			return err
		}
		return errors.Join(s.Write(ctx, batch), s.Close())
	})
	return refused, err
}
