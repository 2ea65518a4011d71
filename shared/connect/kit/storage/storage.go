// Package storage is what the connectors of Blob Storage and Table Storage share: one storage account,
// with its connection, its resource and its import.
package storage

import (
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"sluice/shared/connect"
	"sluice/shared/connect/kit/cloud"
)

// HostConnection is the app setting of the Functions host's own account.
const HostConnection = "AzureWebJobsStorage"

// Parameter is the parameter of main.bicep that lists the accounts.
const Parameter = "storageAccounts"

// azurite is what UseDevelopmentStorage=true stands for. The key is the emulator's fixed and public one.
const azurite = "DefaultEndpointsProtocol=http;AccountName=devstoreaccount1;" +
	"AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==;" +
	"BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;TableEndpoint=http://127.0.0.1:10002/devstoreaccount1"

// A Service is one service of an account, with the two ways to make its client.
type Service[Client any] struct {
	Name                 string // blob or table
	FromConnectionString func(text string) (Client, error)
	FromIdentity         func(endpoint string, credential azcore.TokenCredential) (Client, error)
}

// Open returns the connection's shared client of the service. It dials nothing.
func (s Service[Client]) Open(c connect.Connection) (Client, error) {
	return connect.Shared(c.Services, s.Name+"/"+c.Name, func() (Client, error) { return s.newClient(c) })
}

func (s Service[Client]) newClient(c connect.Connection) (Client, error) {
	const form = "a storage account's connection string"
	var none Client
	if secret := c.Secret(); secret != "" {
		if strings.EqualFold(cloud.Fields(secret)["usedevelopmentstorage"], "true") {
			secret = azurite
		}
		client, err := s.FromConnectionString(secret)
		if err != nil {
			return none, c.Malformed(form)
		}
		return client, nil
	}
	if endpoint := c.Part(s.Name+"ServiceUri", "serviceUri"); endpoint != "" {
		return s.FromIdentity(endpoint, c.Credential())
	}
	if account := c.Part("accountName"); account != "" {
		return s.FromIdentity("https://"+account+"."+s.Name+".core.windows.net", c.Credential())
	}
	return none, c.Missing(form, "accountName")
}

// ImportConnection returns the app setting for the account of an ASA input or output.
func ImportConnection(from *connect.Import) string {
	account := from.Service
	if listed := from.Service.List("StorageAccounts"); len(listed) > 0 {
		account = listed[0]
	}
	return from.Connection("Storage", "the connection of the storage account", account, "AccountName")
}

// An Account is the resource of a storage connection.
type Account struct {
	Connection string       `json:"connection"`
	Containers []*container `json:"containers"`
	Tables     []string     `json:"tables"`
}

type container struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}

// A Role is what the app may do with a container.
type Role string

// The roles.
const (
	Reader      Role = "reader"
	Contributor Role = "contributor"
	// coveredByHost needs no assignment, because the identity owns the host's whole account.
	coveredByHost Role = "host"
)

// Need returns the account of a connection.
func Need(needs *connect.Needs, connection string) *Account {
	fresh := &Account{Connection: connection, Containers: []*container{}, Tables: []string{}}
	return connect.Require(needs, Parameter, connection, fresh)
}

// AddTable adds a table that the app writes to.
func (a *Account) AddTable(name string) { a.Tables = connect.AddName(a.Tables, name) }

// AddContainer adds a container. One that is both read and written gets the stronger role.
func (a *Account) AddContainer(name string, role Role) {
	if a.Connection == HostConnection {
		role = coveredByHost
	}
	for _, known := range a.Containers {
		if known.Name == name {
			if role == Contributor {
				known.Role = role
			}
			return
		}
	}
	a.Containers = append(a.Containers, &container{Name: name, Role: role})
}

// Access implements [connect.Resource].
func (a *Account) Access(connect.Provision) connect.Access {
	var roles []string
	if a.Connection == HostConnection {
		roles = append(roles, "Storage Blob Data Owner on the account, which needs the container packages")
	}
	for _, c := range a.Containers {
		switch c.Role {
		case Reader:
			roles = append(roles, "Storage Blob Data Reader on container "+c.Name)
		case Contributor:
			roles = append(roles, "Storage Blob Data Contributor on container "+c.Name)
		}
	}
	for _, table := range a.Tables {
		roles = append(roles, "Storage Table Data Contributor on table "+table)
	}
	return connect.Access{Roles: roles}
}
