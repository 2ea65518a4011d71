package generate

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"sluice/shared/app/job"
)

// ParametersFile holds the Bicep parameters that follow from the jobs.
var ParametersFile = filepath.Join("infra", "bicep", "jobs.parameters.json")

// Needs is what an app's jobs need in Azure. Each connection is one resource.
// The types mirror infra/bicep/types.bicep.
type Needs struct {
	Namespaces        []*Namespace
	StorageAccounts   []*StorageAccount
	CosmosAccounts    []*CosmosAccount
	SQLDatabases      []string
	PostgresDatabases []string
	ServiceBuses      []*ServiceBus
	Eventhouses       []*Eventhouse
	// Others are connections to what no template can make, with the type of their output.
	Others      map[string]string
	Connections []string
}

// A Namespace is an Event Hubs namespace.
type Namespace struct {
	Connection string `json:"connection"`
	Hubs       []*Hub `json:"hubs"`
}

// A Hub is one event hub, with the roles that the app needs on it.
type Hub struct {
	Name           string   `json:"name"`
	Partitions     int      `json:"partitions"`
	RetentionDays  int      `json:"retentionDays"`
	ConsumerGroups []string `json:"consumerGroups"`
	Roles          []string `json:"roles"` // receiver, sender
}

// A StorageAccount holds containers and tables.
type StorageAccount struct {
	Connection string       `json:"connection"`
	Containers []*Container `json:"containers"`
	Tables     []string     `json:"tables"`
}

// A Container is a blob container.
type Container struct {
	Name string `json:"name"`
	Role string `json:"role"` // reader, contributor, or host if the host's role covers it
}

// A CosmosAccount is a Cosmos DB account.
type CosmosAccount struct {
	Connection string             `json:"connection"`
	Containers []*CosmosContainer `json:"containers"`
}

// A CosmosContainer is one container of it.
type CosmosContainer struct {
	Database     string   `json:"database"`
	Name         string   `json:"name"`
	PartitionKey []string `json:"partitionKey"`
}

// A ServiceBus is a Service Bus namespace.
type ServiceBus struct {
	Connection string   `json:"connection"`
	Queues     []string `json:"queues"`
	Topics     []string `json:"topics"`
}

// An Eventhouse is a Fabric Eventhouse or a Data Explorer cluster.
type Eventhouse struct {
	Connection string   `json:"connection"`
	Databases  []string `json:"databases"`
}

// NeedsOf derives what the jobs need.
func NeedsOf(jobs []*job.Job) *Needs {
	n := &Needs{
		Namespaces: []*Namespace{}, CosmosAccounts: []*CosmosAccount{}, SQLDatabases: []string{}, PostgresDatabases: []string{},
		ServiceBuses: []*ServiceBus{}, Eventhouses: []*Eventhouse{}, Others: map[string]string{},
	}
	n.container(job.DefaultStorageConnection, "packages", true)
	n.container(job.DefaultStorageConnection, "sluice", true)
	for _, j := range jobs {
		for _, input := range j.Inputs {
			n.input(input.Config)
		}
		for _, output := range j.Outputs {
			n.output(output.Config)
		}
	}
	for _, j := range jobs {
		for _, reference := range j.References {
			switch from := reference.Config; {
			case from.Container != "":
				n.container(from.Connection, from.Container, false)
			case from.Query != "" && !slices.Contains(n.PostgresDatabases, from.Connection):
				add(&n.Connections, from.Connection)
				add(&n.SQLDatabases, from.Connection)
			}
		}
	}
	for _, namespace := range n.Namespaces {
		for _, hub := range namespace.Hubs {
			// A hub that is only written to has no input to say.
			hub.Partitions, hub.RetentionDays = cmp.Or(hub.Partitions, job.DefaultPartitions), max(hub.RetentionDays, 1)
		}
	}
	return n
}

func (n *Needs) input(in job.Input) {
	hub := n.hub(in.Connection, in.Hub)
	hub.Partitions, hub.RetentionDays = max(hub.Partitions, in.Partitions), max(hub.RetentionDays, in.RetentionDays)
	if !strings.EqualFold(in.ConsumerGroup, "$Default") {
		add(&hub.ConsumerGroups, in.ConsumerGroup)
	}
	add(&hub.ConsumerGroups, in.RebuildGroup())
	add(&hub.Roles, "receiver")
	if in.Capture != nil {
		n.container(in.Capture.Connection, in.Capture.Container, true)
	}
}

func (n *Needs) output(out job.Output) {
	if out.Type == job.OutputDiscard {
		return
	}
	add(&n.Connections, out.Connection)
	switch out.Type {
	case job.OutputEventHub:
		n.hub(out.Connection, strings.ToLower(out.Hub))
	case job.OutputBlob:
		n.container(out.Connection, out.Container, true)
	case job.OutputTable:
		add(&n.storage(out.Connection).Tables, out.Table)
	case job.OutputSQL:
		add(&n.SQLDatabases, out.Connection)
	case job.OutputPostgres:
		add(&n.PostgresDatabases, out.Connection)
	case job.OutputCosmos:
		account := find(&n.CosmosAccounts, &CosmosAccount{Connection: out.Connection}, func(a *CosmosAccount) string { return a.Connection })
		find(&account.Containers, &CosmosContainer{out.Database, out.Container, out.PartitionKey}, func(c *CosmosContainer) string { return c.Database + "/" + c.Name })
	case job.OutputServiceBus:
		bus := find(&n.ServiceBuses, &ServiceBus{out.Connection, []string{}, []string{}}, func(b *ServiceBus) string { return b.Connection })
		if out.Queue != "" {
			add(&bus.Queues, out.Queue)
		} else {
			add(&bus.Topics, out.Topic)
		}
	case job.OutputEventhouse:
		add(&find(&n.Eventhouses, &Eventhouse{Connection: out.Connection}, func(e *Eventhouse) string { return e.Connection }).Databases, out.Database)
	default:
		n.Others[out.Connection] = out.Type
	}
}

// hub returns a hub that the app can send to: ingest reaches every input's.
func (n *Needs) hub(connection, name string) *Hub {
	add(&n.Connections, connection)
	namespace := find(&n.Namespaces, &Namespace{Connection: connection}, func(n *Namespace) string { return n.Connection })
	return find(&namespace.Hubs, &Hub{Name: name, ConsumerGroups: []string{}, Roles: []string{"sender"}}, func(h *Hub) string { return h.Name })
}

func (n *Needs) storage(connection string) *StorageAccount {
	add(&n.Connections, connection)
	return find(&n.StorageAccounts, &StorageAccount{connection, []*Container{}, []string{}}, func(a *StorageAccount) string { return a.Connection })
}

func (n *Needs) container(connection, name string, writes bool) {
	container := find(&n.storage(connection).Containers, &Container{name, "reader"}, func(c *Container) string { return c.Name })
	if connection == job.DefaultStorageConnection {
		container.Role = "host"
	} else if writes {
		container.Role = "contributor"
	}
}

// find returns the item with fresh's key, which is fresh itself if there was none.
func find[T any](items *[]T, fresh T, key func(T) string) T {
	if i := slices.IndexFunc(*items, func(item T) bool { return key(item) == key(fresh) }); i >= 0 {
		return (*items)[i]
	}
	*items = append(*items, fresh)
	return fresh
}

func add(names *[]string, name string) { find(names, name, func(name string) string { return name }) }

// Parameters is an ARM parameter file.
type Parameters struct {
	Schema         string               `json:"$schema"`
	ContentVersion string               `json:"contentVersion"`
	Parameters     map[string]Parameter `json:"parameters"`
}

// A Parameter is one value in it.
type Parameter struct {
	Value any `json:"value"`
}

// NewParameters returns a file of these values.
func NewParameters(values map[string]any) Parameters {
	file := Parameters{"https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#", "1.0.0.0", map[string]Parameter{}}
	for name, v := range values {
		file.Parameters[name] = Parameter{v}
	}
	return file
}

// Values returns the parameters of main.bicep that follow from the jobs.
func (n *Needs) Values() map[string]any {
	return map[string]any{
		"namespaces": n.Namespaces, "storageAccounts": n.StorageAccounts, "cosmosAccounts": n.CosmosAccounts,
		"sqlDatabases": n.SQLDatabases, "postgresDatabases": n.PostgresDatabases, "serviceBuses": n.ServiceBuses,
		"eventhouses": n.Eventhouses, "connections": n.Connections,
	}
}
