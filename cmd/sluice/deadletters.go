package main

import (
	"fmt"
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
					_, err := fmt.Fprintf(env.stdout, "%s\n  %s #%d at %s, missed by %s\n  %s\n  %s\n", l.ID, l.Source, l.Sequence,
						l.Enqueued.Format(time.RFC3339), strings.Join(l.Outputs, ", "), table.Cell(l.Reason, 400), table.Cell(j.LetterText(l), 200))
					return err
				})
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each letter whole, as one line of JSON")
	return cmd
}

func replayLettersCommand(env *env) *cobra.Command {
	return &cobra.Command{
		Use:     "replay JOB [ID...]",
		Short:   "Run dead letters again, into the outputs that missed them",
		Example: "  sluice deadletters replay orders",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.withJob(args[0], func(j *app.Job) error {
				result, err := j.Replay(cmd.Context(), args[1:])
				for _, kept := range result.Kept {
					fmt.Fprintf(env.stderr, "kept %s: %s\n", kept.ID, table.Cell(kept.Reason, 400))
				}
				if err != nil {
					return err
				}
				left, err := j.Letters().IDs(cmd.Context())
				fmt.Fprintf(env.stderr, "replayed %d; %s left\n", result.Replayed, filerun.Count(int64(len(left)), "dead letter"))
				if j.Guest && result.Replayed > 0 {
					fmt.Fprintln(env.stderr, "The deployed job delivers the rows at its next tick.")
				}
				return err
			})
		},
	}
}
