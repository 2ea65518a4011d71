package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"sluice/handlers"
	"sluice/shared/app"
	"sluice/shared/pipeline"
)

// portSetting is how the Functions host tells a custom handler its port.
const portSetting = "FUNCTIONS_CUSTOMHANDLER_PORT"

func serveCommand(env *env) *cobra.Command {
	var local bool
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Be the custom handler that the Functions host calls",
		Example: "  " + portSetting + "=8080 sluice serve --local",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			port := os.Getenv(portSetting)
			if port == "" {
				return usageError("serve listens on the port in " + portSetting + ", which is not set; on a laptop, run 'sluice dev'")
			}
			listener, err := handlers.Listen(cmd.Context(), port)
			if err != nil {
				return err
			}
			defer listener.Close()
			return serve(cmd.Context(), env, listener, local)
		},
	}
	cmd.Flags().BoolVar(&local, "local", false, "use the embedded service for every connection that is not set")
	return cmd
}

func serve(ctx context.Context, env *env, listener net.Listener, local bool) error {
	options := app.Options{
		// The host logs what is on stderr as errors.
		Dir: env.appDir, Log: slog.New(slog.NewJSONHandler(env.stdout, nil)),
		ServicesOptions: app.ServicesOptions{Settings: os.Getenv, Local: local, DataDir: env.dataDir},
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(pipeline.MemoryLimit)
	}
	delivers := false
	if local {
		release, err := options.Own()
		if errors.Is(err, app.ErrInUse) {
			options.Log.Info("another process delivers the embedded hubs' events; this one only answers requests")
		} else if err != nil {
			return err
		} else {
			defer release() //nolint:errcheck // the lock ends with the process anyway
			delivers = true
		}
	}
	return open(options, func(a *app.App) error {
		mux := handlers.New(a)
		group, ctx := errgroup.WithContext(ctx)
		if local {
			handlers.AddSendAPI(mux, a)
		}
		if delivers {
			group.Go(func() error { return a.RunHost(ctx, mux) })
		}
		group.Go(func() error { return handlers.Serve(ctx, listener, mux) })
		return group.Wait()
	})
}
