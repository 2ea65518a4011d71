package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"sluice/shared/app"
	"sluice/shared/generate"
)

func generateCommand(env *env) *cobra.Command {
	return &cobra.Command{
		Use:     "generate",
		Short:   "Write the files that follow from the jobs",
		Example: "  sluice generate",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			jobs, err := app.Load(env.appDir)
			if err != nil {
				return err
			}
			files, err := app.Generated(jobs)
			if err != nil {
				return err
			}
			written, err := generate.Write(env.appDir, files)
			for _, path := range written {
				fmt.Fprintln(env.stderr, "wrote", path)
			}
			return err
		},
	}
}
