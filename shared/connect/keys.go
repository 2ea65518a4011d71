package connect

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"sluice/shared/runtime/sink"
)

// This file holds the types of the values in job.yaml that connectors share.

// Names is a list of columns. One name can be written without the brackets.
type Names []string

// First returns the first name, or "".
func (n Names) First() string {
	if len(n) == 0 {
		return ""
	}
	return n[0]
}

// UnmarshalYAML takes a list or a single name.
func (n *Names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*n = Names{node.Value}
		return nil
	}
	return node.Decode((*[]string)(n))
}

// MarshalYAML writes a single name without brackets.
func (n Names) MarshalYAML() (any, error) {
	if len(n) == 1 {
		return n[0], nil
	}
	return []string(n), nil
}

// Columns holds the type of each column that an output declares.
type Columns = Named[string]

// Declared returns columns that [Checker.Columns] has passed.
func Declared(columns Columns) []sink.Column {
	var declared []sink.Column
	for _, entry := range columns {
		if column, err := sink.ParseColumn(entry.Name, entry.Config); err == nil {
			declared = append(declared, column)
		}
	}
	return declared
}

// DeclaredAs is [Declared] for a service in which some types have another meaning than in SQL Server.
func DeclaredAs(columns Columns, meaning func(sink.Type) sink.Type) []sink.Column {
	declared := Declared(columns)
	for i := range declared {
		declared[i].Type = meaning(declared[i].Type)
	}
	return declared
}

// Named holds the entries of a YAML mapping in the order written.
type Named[T any] []Entry[T]

// An Entry is one input, reference, output or column, under the name that the query uses.
type Entry[T any] struct {
	Name   string
	Config T
}

// Index returns the place of the entry with that name, or -1. Like a query, it ignores letter case.
func (n Named[T]) Index(name string) int {
	return slices.IndexFunc(n, func(e Entry[T]) bool { return strings.EqualFold(e.Name, name) })
}

// Names lists the entries' names.
func (n Named[T]) Names() []string {
	names := make([]string, len(n))
	for i, entry := range n {
		names[i] = entry.Name
	}
	return names
}

// ConfigType returns T, for code that walks the keys of job.yaml by reflection.
func (Named[T]) ConfigType() reflect.Type { return reflect.TypeFor[T]() }

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *Named[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return TypeErrorAt(node, "expected names, each with its settings")
	}
	var errs []error
	for pair := range slices.Chunk(node.Content, 2) {
		name, config := pair[0], pair[1]
		entry := Entry[T]{Name: name.Value}
		if n.Index(entry.Name) >= 0 {
			errs = append(errs, TypeErrorAt(name, "%s is there twice; names match in any letter case", entry.Name))
		} else {
			errs = append(errs, config.Decode(&entry.Config))
		}
		*n = append(*n, entry)
	}
	return JoinTypeErrors(errs...)
}

// MarshalYAML implements yaml.Marshaler.
func (n Named[T]) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, entry := range n {
		var name, config yaml.Node
		if err := errors.Join(name.Encode(entry.Name), config.Encode(entry.Config)); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &name, &config)
	}
	return mapping, nil
}

// TypeErrorAt returns the kind of error after which the YAML library goes on to the next key.
func TypeErrorAt(node *yaml.Node, format string, args ...any) error {
	message := fmt.Sprintf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
	return &yaml.TypeError{Errors: []string{message}}
}

// JoinTypeErrors makes one [yaml.TypeError] of several. It returns an error of any other kind as it is.
func JoinTypeErrors(errs ...error) error {
	var messages []string
	for _, err := range errs {
		if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
			messages = append(messages, typeError.Errors...)
		} else if err != nil {
			return err
		}
	}
	if messages == nil {
		return nil
	}
	return &yaml.TypeError{Errors: messages}
}

// ExtraColumns is the key "extraColumns": what becomes of a column that the output's table lacks.
type ExtraColumns string

// The values of extraColumns.
const (
	RejectExtra ExtraColumns = "reject"
	IgnoreExtra ExtraColumns = "ignore"
)

// ExtraColumnsChoices lists the values of extraColumns. The first is the default.
var ExtraColumnsChoices = []string{string(RejectExtra), string(IgnoreExtra)}

// Apply returns the output with the choice in its selection.
func (e ExtraColumns) Apply(out Output) Output {
	out.Selected.IgnoreExtra = e == IgnoreExtra
	return out
}
