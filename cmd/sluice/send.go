package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"sluice/shared/app"
	"sluice/shared/codec"
	"sluice/shared/sender"
)

func sendCommand(env *env) *cobra.Command {
	var s sender.Sender
	var gzip bool
	var properties map[string]string
	cmd := &cobra.Command{
		Use:     "send HUB [FILE]",
		Short:   "Send the events of a file, or of stdin, to a hub",
		Example: "  sluice send calls functions/calls/sample/calls.json",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, file := "stdin", io.NopCloser(env.stdin)
			if len(args) == 2 && args[1] != "-" {
				opened, err := os.Open(args[1])
				if err != nil {
					return err
				}
				name, file = args[1], opened
			}
			defer file.Close()
			if len(properties) > 0 {
				s.Properties, _ = json.Marshal(properties) //nolint:errchkjson // only strings
			}
			return env.withApp(func(a *app.App) error {
				target, in, err := a.Hub(args[0])
				if err != nil {
					return err
				}
				if s.Hub, s.Compression = target, in.Codec().Compression; gzip {
					s.Compression = codec.Gzip
				}
				err = s.AddFile(cmd.Context(), file, codec.OptionsFor(name), func(bad *codec.BadEvent) {
					fmt.Fprintf(env.stderr, "%s: %v; sending it as it is\n", name, bad)
				})
				if err == nil {
					err = s.Flush(cmd.Context())
				}
				fmt.Fprintf(env.stderr, "sent %d events to %s\n", s.Sent, in.Hub)
				return err
			})
		},
	}
	cmd.Flags().StringVar(&s.Route.Key, "key", "", "the partition key")
	cmd.Flags().StringVar(&s.Route.Partition, "partition", "", "the partition's id")
	cmd.Flags().BoolVar(&gzip, "gzip", false, "compress each event (the default if the job's input says so)")
	cmd.Flags().StringToStringVar(&properties, "property", nil, "a `NAME=VALUE` property for each event")
	cmd.MarkFlagsMutuallyExclusive("key", "partition")
	return cmd
}
