package deploy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sluice/shared/app/generate"
	"sluice/shared/app/job"
	"sluice/shared/format"
)

// DefaultEnvironment needs no parameter file.
const DefaultEnvironment = "dev"

// On Windows az is a batch file, whose arguments pass through a shell.
var safeName = regexp.MustCompile(`^[\p{L}\d_][\p{L}\d_.()-]*$`)

// secretSetting finds a key, password or signature in a setting's value.
var secretSetting = regexp.MustCompile(`(?i)(key|password|pwd|secret|sig|code)=|://[^/@]*:[^/@]*@`)

// readParameters joins the environment's parameters with those of the jobs.
func (d *Deployment) readParameters() error {
	for _, name := range []string{d.Group, d.Environment} {
		if !safeName.MatchString(name) {
			return fmt.Errorf("%q is not a name: use letters, digits, and _ . ( ) -", name)
		}
	}
	path := filepath.Join(d.Dir, "infra", "bicep", d.Environment+".parameters.json")
	var file generate.Parameters
	text, err := format.ReadText(path)
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	if missing := errors.Is(err, fs.ErrNotExist); missing && d.Environment != DefaultEnvironment {
		return fmt.Errorf(`environment %s needs the file %s; {"parameters": {}} takes every default`, d.Environment, path)
	} else if err != nil && !missing {
		return fmt.Errorf("%s: %w", path, err)
	}
	d.values = map[string]any{}
	for name, parameter := range file.Parameters {
		d.values[name] = parameter.Value
	}
	maps.Copy(d.values, d.needs.Values())
	if err := d.choosePlan(); err != nil {
		return err
	}

	settings := d.texts("settings")
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		isKey := strings.HasSuffix(name, "__key") || strings.HasSuffix(name, "__clientSecret")
		if (isKey || secretSetting.MatchString(settings[name])) && !strings.HasPrefix(settings[name], "@Microsoft.KeyVault(") {
			return fmt.Errorf("%s: the setting %s holds a secret; put it in Key Vault, and give @Microsoft.KeyVault(SecretUri=...) here", path, name)
		}
	}
	var unaddressed []string
	for _, house := range d.needs.Eventhouses {
		unaddressed = append(unaddressed, house.Connection)
	}
	for connection, kind := range d.needs.Others {
		if kind == job.OutputHTTP {
			unaddressed = append(unaddressed, connection)
		}
	}
	for _, connection := range unaddressed {
		if settings[connection] == "" && settings[connection+"__endpoint"] == "" {
			return fmt.Errorf("%s: give the address of connection %s as %[2]s__endpoint, under settings", path, connection)
		}
	}
	return nil
}

// choosePlan keeps the plan that is deployed unless another is asked for, and
// refuses a change, which would leave two apps reading the same hubs.
func (d *Deployment) choosePlan() error {
	if d.Plan != "" {
		d.values["plan"] = d.Plan
	}
	var deployed outputs
	if d.recall(&deployed) != nil {
		return nil // nothing is known to be deployed
	}
	name := deployed.AppName.Value
	running := name[strings.LastIndex(name, "-")+1:]
	if d.values["plan"] == nil {
		d.values["plan"] = running
	} else if d.values["plan"] != running {
		return fmt.Errorf("app %s is on the %s plan, and Azure cannot move it. Its state is in storage, so delete it with 'az functionapp delete -g %s -n %[1]s', delete %[4]s, and deploy again",
			name, running, d.Group, d.kept(outputsFile))
	}
	return nil
}

// texts returns a parameter that is an object of strings.
func (d *Deployment) texts(parameter string) map[string]string {
	texts := map[string]string{}
	object, _ := d.values[parameter].(map[string]any)
	for name, v := range object {
		texts[name] = fmt.Sprint(v)
	}
	return texts
}

// grants lists what the identity needs, and the template does not give it.
func (d *Deployment) grants() []string {
	var grants []string
	existing, noRoles := d.texts("existing"), d.values["assignRoles"] == false
	need := func(connection, format string, args ...any) {
		if existing[connection] != "" || noRoles {
			grants = append(grants, connection+": "+fmt.Sprintf(format, args...))
		}
	}
	for _, namespace := range d.needs.Namespaces {
		for _, hub := range namespace.Hubs {
			need(namespace.Connection, "Azure Event Hubs Data Sender on hub %s", hub.Name)
			if slices.Contains(hub.Roles, "receiver") {
				need(namespace.Connection, "Azure Event Hubs Data Receiver on hub %s, which needs the consumer groups %s", hub.Name, strings.Join(hub.ConsumerGroups, ", "))
			}
		}
	}
	need(job.DefaultStorageConnection, "Storage Blob Data Owner on the account, which needs the container packages")
	for _, account := range d.needs.StorageAccounts {
		for _, container := range account.Containers {
			if role := map[string]string{"reader": "Reader", "contributor": "Contributor"}[container.Role]; role != "" {
				need(account.Connection, "Storage Blob Data %s on container %s", role, container.Name)
			}
		}
		for _, table := range account.Tables {
			need(account.Connection, "Storage Table Data Contributor on table %s", table)
		}
	}
	for _, account := range d.needs.CosmosAccounts {
		for _, c := range account.Containers {
			need(account.Connection, "Cosmos DB Built-in Data Contributor on container %s/%s, partitioned by /%s", c.Database, c.Name, strings.Join(c.PartitionKey, ", /"))
		}
	}
	for _, bus := range d.needs.ServiceBuses {
		for _, name := range slices.Concat(bus.Queues, bus.Topics) {
			need(bus.Connection, "Azure Service Bus Data Sender on %s", name)
		}
	}
	need("insights", "Monitoring Metrics Publisher on Application Insights")
	return append(grants, d.otherGrants(existing, noRoles)...)
}

// otherGrants are those that are no Azure role.
func (d *Deployment) otherGrants(existing map[string]string, noRoles bool) []string {
	var grants []string
	for _, house := range d.needs.Eventhouses {
		grants = append(grants, house.Connection+": the tables and mappings of each job's tables.kql")
		if existing[house.Connection] == "" || noRoles {
			grants = append(grants, house.Connection+": the ingestor role on "+strings.Join(house.Databases, ", "))
		}
	}
	for _, connection := range slices.Sorted(maps.Keys(d.needs.Others)) {
		if d.needs.Others[connection] == job.OutputPowerBI {
			grants = append(grants, connection+": Contributor on the Power BI workspace, in a tenant that lets service principals use its APIs")
		}
	}
	for _, j := range d.Jobs {
		for _, reference := range j.References {
			if reference.Config.Query != "" {
				grants = append(grants, fmt.Sprintf("%s: SELECT on what reference %s of job %s reads", reference.Config.Connection, reference.Name, j.Name))
			}
		}
	}
	return grants
}
