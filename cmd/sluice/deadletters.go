package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sluice/shared/app"
	"sluice/shared/runtime/deadletter"
	"sluice/shared/workbench/filerun"
	"sluice/shared/workbench/table"
)

func deadLettersCommand(env *env) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "deadletters",
		Short:   "Show the events that a job rejected, or run them again",
		Example: "  sluice deadletters list orders",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return usageError("deadletters needs list or replay") },
	}
	cmd.AddCommand(listLettersCommand(env), replayLettersCommand(env))
	return cmd
}

func listLettersCommand(env *env) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list JOB",
		Short:   "Show each rejected event with its position and the reason",
		Example: "  sluice deadletters list orders --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.withJob(args[0], func(j *app.Job) error {
				lines := jsonLines(env.stdout)
				return j.Letters().Each(cmd.Context(), func(l *deadletter.Letter) error {
					if asJSON {
						return lines.Encode(l)
					}
					return printLetter(env.stdout, j, l)
				})
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each letter whole, as one line of JSON")
	return cmd
}

// How many characters of a dead letter are printed.
const (
	reasonWidth = 400
	eventWidth  = 200
)

func printLetter(out io.Writer, j *app.Job, l *deadletter.Letter) error {
	place := fmt.Sprintf("%s #%d at %s", l.Source, l.Sequence, l.Enqueued.Format(time.RFC3339))
	reason := table.Cell(l.Reason, reasonWidth)
	event := table.Cell(j.LetterText(l), eventWidth)
	missedBy := strings.Join(l.Outputs, ", ")
	_, err := fmt.Fprintf(out, "%s\n  %s, missed by %s\n  %s\n  %s\n", l.ID, place, missedBy, reason, event)
	return err
}

func replayLettersCommand(env *env) *cobra.Command {
	return &cobra.Command{
		Use:     "replay JOB [ID...]",
		Short:   "Run dead letters again, into the outputs that missed them",
		Example: "  sluice deadletters replay orders",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			replay := func(j *app.Job) error { return replayLetters(cmd.Context(), env, j, args[1:]) }
			return env.withJob(args[0], replay)
		},
	}
}

func replayLetters(ctx context.Context, env *env, j *app.Job, ids []string) error {
	result, err := j.Replay(ctx, ids)
	for _, kept := range result.Kept {
		fmt.Fprintf(env.stderr, "kept %s: %s\n", kept.ID, table.Cell(kept.Reason, reasonWidth))
	}
	if err != nil {
		return err
	}

	waiting, err := j.Letters().IDs(ctx)
	left := filerun.Count(int64(len(waiting)), "dead letter")
	fmt.Fprintf(env.stderr, "replayed %d; %s left\n", result.Replayed, left)
	if j.Guest && result.Replayed > 0 {
		fmt.Fprintln(env.stderr, "The deployed job delivers the rows at its next tick.")
	}
	return err
}
