package deploy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v7"

	"sluice/shared/app"
	"sluice/shared/connect/kit/retry"
	"sluice/shared/runtime/status"
)

// probe waits for the status function to say that the app is healthy.
func (d *Deployment) probe(ctx context.Context) error {
	address := "https://" + d.outputs.HostName.Value + "/api/status"
	err := retry.Do(ctx, func() error {
		// A new app has no keys until its host has started.
		var keys struct{ FunctionKeys struct{ Default string } }
		err := d.azJSON(ctx, &keys, "functionapp", "keys", "list",
			"--resource-group", d.Group, "--name", d.outputs.AppName.Value)
		if err != nil || d.DryRun {
			return err
		}
		return d.askStatus(ctx, address, keys.FunctionKeys.Default)
	}, backoff.WithMaxElapsedTime(d.Patience))
	if d.DryRun {
		fmt.Fprintf(d.Out, "# GET %s, with the default key in x-functions-key\n", address)
	} else if err == nil {
		fmt.Fprintf(d.Progress, "%s is running and healthy: %s\n", d.outputs.AppName.Value, address)
	}
	return err
}

func (d *Deployment) askStatus(ctx context.Context, address, key string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("X-Functions-Key", key)
	reply, err := d.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	var answer app.Status
	if json.NewDecoder(reply.Body).Decode(&answer) != nil || len(answer.Jobs) == 0 {
		return fmt.Errorf("%s answered %s", address, reply.Status)
	}
	var problems []string
	for _, j := range answer.Jobs {
		for _, problem := range j.Problems {
			problems = append(problems, j.Job+": "+problem)
		}
	}
	for _, j := range d.Jobs {
		isThisDeployment := func(s *status.Job) bool { return s.Job == j.Name && s.Deployment == j.Deployment() }
		if !slices.ContainsFunc(answer.Jobs, isThisDeployment) {
			problems = append(problems, j.Name+": an older deployment answered")
		}
	}
	if problems != nil {
		return errors.New(strings.Join(problems, "\n"))
	}
	return nil
}
