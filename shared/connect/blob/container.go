package blob

import (
	"sluice/shared/connect"
	"sluice/shared/connect/blob/blobstore"
	"sluice/shared/connect/blob/folder"
	"sluice/shared/connect/kit/storage"
	"sluice/shared/runtime/store"
)

var blobService = storage.Service[*blobstore.Account]{
	Name:                 "blob",
	FromConnectionString: blobstore.FromConnectionString,
	FromIdentity:         blobstore.FromIdentity,
}

// Container returns a container, real or embedded, which the first write makes if it is missing. It dials nothing.
func Container(c connect.Connection, name string) (store.Store, error) {
	if c.Embedded() {
		path := c.Services.DataPath("blob", name)
		return connect.Shared(c.Services, path, func() (store.Store, error) { return folder.New(path), nil })
	}
	account, err := blobService.Open(c)
	if err != nil {
		return nil, err
	}
	return account.Container(name), nil
}
