package files

import "cmp"

// An action is one line of a commit.
type action struct {
	CommitInfo *commitInfo  `json:"commitInfo,omitempty"`
	Protocol   *protocol    `json:"protocol,omitempty"`
	Metadata   *metadata    `json:"metaData,omitempty"`
	Add        *addedFile   `json:"add,omitempty"`
	Txn        *transaction `json:"txn,omitempty"`
}

type commitInfo struct {
	Timestamp     int64          `json:"timestamp"`
	Operation     string         `json:"operation"`
	Parameters    map[string]any `json:"operationParameters"`
	IsBlindAppend bool           `json:"isBlindAppend"`
	Engine        string         `json:"engineInfo"`
	// State is the table after this commit. A writer that starts reads back
	// only this far, and so opens no checkpoint, however many files the table has.
	State *tableState `json:"sluiceStateV1,omitempty"`
}

type protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitempty"`
	WriterFeatures   []string `json:"writerFeatures,omitempty"`
}

type metadata struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Format      struct {
		Provider string   `json:"provider"`
		Options  struct{} `json:"options"`
	} `json:"format"`
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      int64             `json:"createdTime"`
}

type addedFile struct {
	Path             string            `json:"path"`
	PartitionValues  map[string]string `json:"partitionValues"`
	Size             int               `json:"size"`
	ModificationTime int64             `json:"modificationTime"`
	DataChange       bool              `json:"dataChange"`
	Stats            string            `json:"stats"`
}

type transaction struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated int64  `json:"lastUpdated"` // ours is the file's time
}

// tableState is what a writer that only appends must know of a table.
type tableState struct {
	Protocol *protocol              `json:"protocol"`
	Metadata *metadata              `json:"metaData"`
	Txns     map[string]transaction `json:"txns"`
}

func (s *tableState) apply(actions []action) {
	if s.Txns == nil {
		s.Txns = map[string]transaction{}
	}
	for _, a := range actions {
		s.Protocol = cmp.Or(a.Protocol, s.Protocol)
		s.Metadata = cmp.Or(a.Metadata, s.Metadata)
		if a.Txn != nil {
			s.Txns[a.Txn.AppID] = *a.Txn
		}
	}
}

// covers reports whether a transaction's file is in the table already. If its
// number was used but its time is later, the job's state was reset and the file is new.
func (s *tableState) covers(txn transaction) bool {
	last, known := s.Txns[txn.AppID]
	if last.LastUpdated == 0 { // the time is optional, so another writer's checkpoint can lack it
		return known && txn.Version == last.Version
	}
	return txn.Version <= last.Version && txn.LastUpdated <= last.LastUpdated
}
