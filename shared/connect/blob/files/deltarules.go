package files

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/shared/format/table"
)

const (
	ourWriterVersion    = 2
	newestWriterVersion = 7 // a table of this version lists what it needs in WriterFeatures
	newestReaderVersion = 3

	// madeBySluice is a property of each table that Sluice makes. Its value is the version of the notes in the schema.
	madeBySluice = "sluice.version"
	notesVersion = "1"
)

// knownFeatures ask nothing of a writer that only appends, unless a property or a column puts them to use.
var knownFeatures = []string{
	"appendOnly", "changeDataFeed", "deletionVectors", "domainMetadata", "timestampNtz", "vacuumProtocolCheck",
	"invariants", "checkConstraints", "generatedColumns", "identityColumns", "columnMapping",
}

// columnRules are the keys in a column's metadata that put a feature to use.
var columnRules = []struct{ key, what string }{
	{"delta.invariants", "an invariant on the column"},
	{"delta.generationExpression", "the generated column"},
	{"delta.identity.start", "the identity column"},
}

// isForeign reports whether the table exists, and does not say that Sluice made it.
func (s *tableState) isForeign() bool {
	return s.Metadata != nil && s.Metadata.Configuration[madeBySluice] == ""
}

// schema returns a copy of the table's schema, which is empty if there is no table yet.
func (s *tableState) schema() (*table.Column, error) {
	if s.Metadata == nil {
		return table.NewSchema(), nil
	}
	return parseDeltaType([]byte(s.Metadata.Schema))
}

// obstacle names a rule of the table that our files could break. It is empty if there is none.
func (s *tableState) obstacle() string {
	if s.Metadata == nil {
		return ""
	}
	if obstacle := s.Protocol.obstacle(); obstacle != "" {
		return obstacle
	}
	if obstacle := s.Metadata.obstacle(); obstacle != "" {
		return obstacle
	}
	schema, err := s.schema()
	if err != nil || schema.Kind != table.Struct {
		return "a damaged schema"
	}
	if err := schema.Check(); err != nil {
		return err.Error()
	}
	return columnObstacle(schema.Children)
}

func (p *protocol) obstacle() string {
	switch {
	case p == nil:
		return "no protocol"
	case p.MinWriterVersion > newestWriterVersion:
		return fmt.Sprint("writer version ", p.MinWriterVersion)
	case p.MinReaderVersion > newestReaderVersion:
		return fmt.Sprint("reader version ", p.MinReaderVersion)
	}
	for _, feature := range slices.Concat(p.WriterFeatures, p.ReaderFeatures) {
		if !slices.Contains(knownFeatures, feature) {
			return "the feature " + feature
		}
	}
	return ""
}

func (m *metadata) obstacle() string {
	if len(m.PartitionColumns) > 0 {
		return "partition columns"
	}
	for _, property := range slices.Sorted(maps.Keys(m.Configuration)) {
		setting := m.Configuration[property]
		constraint, isConstraint := strings.CutPrefix(property, "delta.constraints.")
		switch {
		case isConstraint:
			return "the constraint " + constraint
		case property == "delta.columnMapping.mode" && !strings.EqualFold(setting, "none"):
			return "column mapping"
		case property == madeBySluice && setting != notesVersion:
			return madeBySluice + " " + setting
		}
	}
	return ""
}

func columnObstacle(columns []*table.Column) string {
	for _, c := range columns {
		var notes map[string]json.RawMessage
		_ = json.Unmarshal(c.Metadata, &notes) // an element has no metadata
		for _, rule := range columnRules {
			if notes[rule.key] != nil {
				return rule.what + " " + c.Name
			}
		}
		if c.Kind == table.Unknown || c.Kind == table.Struct && len(c.Children) == 0 {
			return "the empty type of the column " + c.Name
		}
		if obstacle := columnObstacle(c.Children); obstacle != "" {
			return obstacle
		}
	}
	return ""
}
