package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sluice/shared/app"
	"sluice/shared/format"
	"sluice/shared/query/diag"
	"sluice/shared/query/engine"
	"sluice/shared/workbench/examine"
)

func checkCommand(env *env) *cobra.Command {
	lone := engine.Options{Lone: true, SystemColumns: true}
	var against string
	var live bool
	cmd := &cobra.Command{
		Use:     "check [FILE]",
		Short:   "Compile the app, or one query, and show every mistake",
		Example: "  sluice check\n  sluice check query.asaql --reference limits\n  sluice check --against ../deployed",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 1 && (live || against != ""):
				return usageError("--live and --against check an app, not one file")
			case !slices.Contains(engine.Levels, lone.Compatibility):
				return errLevel
			case len(args) == 1:
				return checkFile(env, args[0], lone)
			}
			err := checkApp(cmd.Context(), env, against)
			if err == nil && live {
				err = env.withApp(func(a *app.App) error { return checkLive(cmd.Context(), env, a) })
			}
			return err
		},
	}
	cmd.Flags().StringArrayVar(&lone.References, "reference", nil, "an `ALIAS` in the file that is reference data")
	cmd.Flags().StringVar(&lone.Compatibility, "compatibility", "1.2", "ASA's compatibility `level`, for a file")
	cmd.Flags().StringVar(&against, "against", "",
		"say what deploying over the app in this `folder` does to each output")
	cmd.Flags().BoolVar(&live, "live", false, "also try each connection")
	return cmd
}

func checkFile(env *env, path string, options engine.Options) error {
	query, err := format.ReadText(path)
	if err != nil {
		return err
	}
	program, err := engine.Compile(path, string(query), options)
	if err != nil {
		return err
	}
	warn(env, program.Warnings)
	fmt.Fprintf(env.stderr, "%s: ok\n", path)
	return nil
}

func checkApp(ctx context.Context, env *env, against string) error {
	jobs, err := app.Load(env.appDir)
	if err = errors.Join(err, examineAll(ctx, env, jobs)); err != nil || against == "" {
		return err
	}
	deployed, err := app.Load(against)
	if err != nil {
		return err
	}
	for _, change := range app.Compare(deployed, jobs) {
		fmt.Fprintln(env.stdout, change)
	}
	return nil
}

func examineAll(ctx context.Context, env *env, jobs []*app.Compiled) (err error) {
	for _, c := range jobs {
		warnings, failed := examine.Job(ctx, c)
		warn(env, warnings)
		if failed == nil {
			fmt.Fprintf(env.stderr, "%s: ok\n", c.Name)
		}
		err = errors.Join(err, failed)
	}
	return err
}

func checkLive(ctx context.Context, env *env, a *app.App) (err error) {
	for _, j := range a.Jobs() {
		for _, probe := range j.CheckLive(ctx) {
			switch {
			case probe.Err != nil:
				fmt.Fprintf(env.stdout, "FAIL %s: %v\n", probe.What, probe.Err)
				err = errors.New("a connection does not work")
			case probe.Embedded:
				fmt.Fprintf(env.stdout, "ok   %s (embedded: its connection is not set)\n", probe.What)
			default:
				fmt.Fprintf(env.stdout, "ok   %s\n", probe.What)
			}
		}
	}
	return err
}

func warn(env *env, warnings diag.List) {
	for _, warning := range warnings {
		fmt.Fprintln(env.stderr, "warning:", warning)
	}
}
