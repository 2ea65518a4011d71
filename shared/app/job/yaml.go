package job

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"sluice/shared/query/diag"
)

const maxConfigBytes = 1 << 20

// decode fills j from its source. The library does the reading; this file adds
// positions and the nearest name to its errors.
func (j *Job) decode(mistakes *diag.List) {
	if len(j.source.Text) > maxConfigBytes {
		mistakes.Addf(j.source.At(1, 1, 0), "the file is larger than %d MB", maxConfigBytes>>20)
		return
	}
	var document yaml.Node
	err := yaml.NewDecoder(strings.NewReader(j.source.Text)).Decode(&document)
	if errors.Is(err, io.EOF) {
		mistakes.Addf(j.source.At(1, 1, 0), "the file is empty").Hint("a job needs inputs and outputs")
		return
	}
	if err == nil {
		j.root = document.Content[0]
		// Decoding first lets the library refuse aliases that expand without end.
		var anything any
		if err = j.root.Decode(&anything); err == nil {
			j.checkKeys(j.root, reflect.TypeFor[Job](), mistakes)
			if len(*mistakes) > 0 {
				return
			}
			err = j.root.Decode(j)
		}
	}
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
		for _, message := range typeError.Errors {
			j.addLibraryError(message, mistakes)
		}
	} else if err != nil {
		j.addLibraryError(err.Error(), mistakes)
	}
}

var (
	libraryError = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(?s)(.*)`)
	wrongType    = regexp.MustCompile(`^cannot unmarshal !!\w+ ?(.*) into (.*)`)
)

func (j *Job) addLibraryError(message string, mistakes *diag.List) {
	parts := libraryError.FindStringSubmatch(message)
	line, _ := strconv.Atoi(parts[1])
	message = parts[2]
	if wrong := wrongType.FindStringSubmatch(message); wrong != nil {
		message = "expected " + describe(wrong[2])
		if wrong[1] != "" {
			message += ", not " + wrong[1]
		}
	}
	if strings.Contains(message, "cannot start any token") || strings.Contains(message, "mapping values are not allowed") {
		message += "; indent with spaces and not tabs, and put a plain space after each colon"
	}
	mistakes.Addf(j.source.At(max(line, 1), 1, 0), "%s", message)
}

func describe(goType string) string {
	switch {
	case goType == "time.Duration":
		return "a duration such as 30s or 5m"
	case goType == "bool":
		return "true or false"
	case goType == "string", goType == "job.Start":
		return "text"
	case strings.HasPrefix(goType, "int"):
		return "a whole number"
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	}
	return "keys with values"
}

// named is any Named.
type named interface{ configType() reflect.Type }

func (Named[T]) configType() reflect.Type { return reflect.TypeFor[T]() }

// checkKeys reports the keys that t has no field for. A key in another letter
// case is respelled, and so is a duration.
func (j *Job) checkKeys(node *yaml.Node, t reflect.Type, mistakes *diag.List) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if t == reflect.TypeFor[time.Duration]() || t == reflect.TypeFor[Tolerance]() {
		respellDuration(node)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	entries, isNamed := reflect.Zero(t).Interface().(named)
	if !isNamed && t.Kind() != reflect.Struct {
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key, child := pair[0], pair[1]
		if isNamed {
			j.checkKeys(child, entries.configType(), mistakes)
			continue
		}
		keys, types := keysOf(t)
		if i := slices.IndexFunc(keys, func(known string) bool { return strings.EqualFold(known, key.Value) }); i >= 0 {
			key.Value = keys[i]
			j.checkKeys(child, types[i], mistakes)
		} else if key.Tag == "!!merge" {
			j.checkKeys(child, t, mistakes)
		} else if e := mistakes.Addf(j.at(key), "unknown key %s", key.Value).Suggest(key.Value, keys); e.Advice == "" {
			e.Hint("the keys here are %s", strings.Join(keys, ", "))
		}
	}
}

func keysOf(t reflect.Type) (keys []string, types []reflect.Type) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if strings.Contains(options, "inline") {
			inner, innerTypes := keysOf(field.Type)
			keys, types = append(keys, inner...), append(types, innerTypes...)
		} else if name != "" && name != "-" {
			keys, types = append(keys, name), append(types, field.Type)
		}
	}
	return keys, types
}

func (j *Job) at(node *yaml.Node) diag.Pos {
	return j.source.At(node.Line, node.Column, len(node.Value))
}

// Pos returns where a key is in job.yaml or, if it is not there, the nearest
// key above it.
func (j *Job) Pos(path ...string) diag.Pos {
	pos, node := j.source.At(1, 1, 0), j.root
	for _, key := range path {
		var next *yaml.Node
		for i := 0; i+1 < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				pos, next = j.at(node.Content[i]), node.Content[i+1]
			}
		}
		if next == nil {
			break
		}
		node = next
	}
	return pos
}

func typeErrorAt(node *yaml.Node, format string, args ...any) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: ", node.Line) + fmt.Sprintf(format, args...)}}
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *Named[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return typeErrorAt(node, "expected names, each with its settings")
	}
	all := new(yaml.TypeError)
	for pair := range slices.Chunk(node.Content, 2) {
		entry := Entry[T]{Name: pair[0].Value}
		err := pair[1].Decode(&entry.Config)
		if n.Index(entry.Name) >= 0 {
			err = typeErrorAt(pair[0], "%s is there twice; names match in any letter case", entry.Name)
		}
		if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
			all.Errors = append(all.Errors, typeError.Errors...)
		} else if err != nil {
			return err
		}
		*n = append(*n, entry)
	}
	if all.Errors != nil {
		return all
	}
	return nil
}

// MarshalYAML implements yaml.Marshaler.
func (n Named[T]) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, entry := range n {
		var key, config yaml.Node
		if err := errors.Join(key.Encode(entry.Name), config.Encode(entry.Config)); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &key, &config)
	}
	return mapping, nil
}
