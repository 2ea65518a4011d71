package deploy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/uuid"

	"sluice/shared/app"
)

const firewallRule = "sluice-deploy"

// Azure SQL says which address it refused. PostgreSQL only drops the connection.
var refusedAddress = regexp.MustCompile(`Client with IP address '([\d.]+)' is not allowed`)

// prepareDatabases makes the identity's user, the tables and the grants.
func (d *Deployment) prepareDatabases(ctx context.Context) error {
	if d.SkipTables {
		return nil
	}
	user := d.outputs.IdentityName.Value
	for _, connection := range d.needs.SQLDatabases {
		statement, err := sqlServerUser(user, d.outputs.ClientID.Value)
		if err == nil {
			err = d.runSQL(ctx, connection, nil, append([]string{statement}, app.Preparation(d.Jobs, connection, user)...))
		}
		if err != nil {
			return fmt.Errorf("connection %s: %w", connection, err)
		}
	}
	for _, connection := range d.needs.PostgresDatabases {
		// Only the database called postgres has this function.
		statement := fmt.Sprintf("SELECT pgaadauth_create_principal_with_oid(%[1]s, %s, 'service', false, false) WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = %[1]s);",
			literal(user), literal(d.outputs.PrincipalID.Value))
		err := d.runSQL(ctx, connection, map[string]string{connection + "__user": d.administrator.Name, connection + "__database": "postgres"}, []string{statement})
		if err == nil {
			err = d.runSQL(ctx, connection, map[string]string{connection + "__user": d.administrator.Name}, app.Preparation(d.Jobs, connection, user))
		}
		if err != nil {
			return fmt.Errorf("connection %s (the server's firewall must admit this machine): %w", connection, err)
		}
	}
	return nil
}

// sqlServerUser names the identity by its client id, which needs no access to the directory.
func sqlServerUser(name, clientID string) (string, error) {
	id, err := uuid.Parse(clientID)
	if err != nil {
		return "", fmt.Errorf("the identity's client id: %w", err)
	}
	for _, group := range [][]byte{id[:4], id[4:6], id[6:8]} {
		slices.Reverse(group) // as a uniqueidentifier is stored
	}
	return fmt.Sprintf("IF DATABASE_PRINCIPAL_ID(N%s) IS NULL CREATE USER [%s] WITH SID = 0x%X, TYPE = E;",
		literal(name), strings.ReplaceAll(name, "]", "]]"), id[:]), nil
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (d *Deployment) runSQL(ctx context.Context, connection string, extra map[string]string, statements []string) error {
	if d.DryRun {
		script := strings.Join(statements, "\n")
		_, err := fmt.Fprintf(d.Out, "# On the database of connection %s:\n#   %s\n", connection, strings.ReplaceAll(script, "\n", "\n#   "))
		return err
	}
	settings := map[string]string{}
	maps.Copy(settings, d.outputs.Addresses.Value)
	maps.Copy(settings, extra)
	run := func() (struct{}, error) {
		for _, statement := range statements {
			if err := d.Query(ctx, settings, connection, statement); refusedAddress.MatchString(fmt.Sprint(err)) {
				return struct{}{}, err
			} else if err != nil {
				return struct{}{}, backoff.Permanent(err)
			}
		}
		return struct{}{}, nil
	}
	_, err := run()
	refused := refusedAddress.FindStringSubmatch(fmt.Sprint(err))
	if refused == nil || d.texts("existing")[connection] != "" {
		return err // the firewall of a server that is not ours stays as it is
	}

	server, _, _ := strings.Cut(settings[connection+"__server"], ".")
	rule := []string{"--resource-group", d.Group, "--server", server, "--name", firewallRule}
	fmt.Fprintf(d.Progress, "  opening the firewall of %s to %s, for this step only\n", server, refused[1])
	err = d.azJSON(ctx, nil, slices.Concat([]string{"sql", "server", "firewall-rule", "create"}, rule, []string{"--start-ip-address", refused[1], "--end-ip-address", refused[1]})...)
	if err == nil {
		_, err = backoff.Retry(ctx, run, backoff.WithMaxElapsedTime(5*time.Minute))
	}
	return errors.Join(err, d.azJSON(context.WithoutCancel(ctx), nil, append([]string{"sql", "server", "firewall-rule", "delete"}, rule...)...))
}
