package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"sluice/shared/app"
	"sluice/shared/workbench/deploy"
)

func deployCommand(env *env) *cobra.Command {
	d := deploy.Deployment{HTTP: &http.Client{Timeout: 90 * time.Second}, Patience: 10 * time.Minute, Query: app.QueryAsUser}
	var handler string
	var rate rateFlag
	cmd := &cobra.Command{
		Use:     "deploy -g GROUP",
		Short:   "Provision what the jobs need in Azure, and deploy them",
		Example: "  sluice deploy -g sluice-dev --location westeurope --rate 10\n  sluice deploy -g sluice-prod --env prod --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if d.Plan != "" && d.Plan != "flex" && d.Plan != "basic" {
				return usageError("--plan is flex or basic")
			}
			d.Dir, d.DataDir, d.Out, d.Progress = env.appDir, env.dataDir, env.stdout, env.stderr
			if d.Rollback {
				return d.Run(cmd.Context())
			}
			d.Jobs, err = app.Load(env.appDir)
			if err != nil {
				return err
			}
			if err := examineAll(cmd.Context(), env, d.Jobs); err != nil {
				return err
			}
			if rate > 0 {
				prices, _, usage, err := env.measure(cmd.Context(), "", float64(rate), nil)
				if err != nil {
					return err
				}
				cheaper, other, _ := prices.Bills(usage)
				if other.Total() < cheaper.Total() {
					cheaper, other = other, cheaper
				}
				d.Plan = cheaper.Plan
				fmt.Fprintf(env.stderr, "plan: %s, at about $%.0f a month against $%.0f on %s\n", d.Plan, cheaper.Total(), other.Total(), other.Plan)
			}
			d.Zip, err = env.pack(cmd.Context(), d.Jobs, handler)
			if err != nil {
				return err
			}
			return d.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&d.Group, "resource-group", "g", "", "the resource `group`")
	flags.StringVarP(&d.Location, "location", "l", "", "make the group in this `region`")
	flags.StringVar(&d.Environment, "env", deploy.DefaultEnvironment, "take parameters from infra/bicep/`NAME`.parameters.json")
	flags.StringVar(&d.Plan, "plan", "", "flex or basic")
	flags.Var(&rate, "rate", "pick the cheaper plan for so many events a second")
	flags.BoolVar(&d.DryRun, "dry-run", false, "print the commands, and run none")
	flags.BoolVar(&d.Rollback, "rollback", false, "deploy the zip from before the last one")
	flags.BoolVar(&d.AcceptPartial, "accept-partial", false, "deploy even if a changed query cannot be rebuilt in full")
	flags.BoolVar(&d.SkipTables, "skip-tables", false, "leave the SQL user and tables to you")
	addHandlerFlag(cmd, &handler)
	cobra.CheckErr(cmd.MarkFlagRequired("resource-group"))
	cmd.MarkFlagsMutuallyExclusive("plan", "rate", "rollback")
	return cmd
}
