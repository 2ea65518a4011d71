package builtin

import (
	"maps"
	"math/bits"
	"slices"
	"strings"

	"sluice/shared/query/value"
)

// A Type is the kinds that the values of an expression can have, beside NULL.
// It may allow for more than can happen, and never for less. Its zero is the
// type of what is always NULL.
type Type struct {
	kinds kindSet
	// Where a value is a record, these say what its fields can be. Only one level
	// is kept, so that a type stays small however deeply a query nests records.
	fields      map[string]fieldKinds // by folded name
	otherFields bool                  // it can have fields that are not listed
}

type kindSet uint8 // a bit for each value.Kind

type fieldKinds struct {
	name  string
	kinds kindSet
}

// A Field is a field of a record.
type Field struct {
	Name string
	Type Type
}

// AnyType is the type of a value of which nothing is known.
var AnyType = TypeOf(value.Bit, value.Bigint, value.Float, value.String, value.Datetime, value.Record, value.Array)

// TypeOf returns the type that has some kinds. Nothing is known of the fields of a record.
func TypeOf(kinds ...value.Kind) Type {
	var set kindSet
	for _, kind := range kinds {
		if kind != value.Null {
			set |= 1 << kind
		}
	}
	return set.asType()
}

func (s kindSet) asType() Type {
	return Type{kinds: s, otherFields: s&(1<<value.Record) != 0}
}

// RecordType returns the type of a record that has some fields, and then those
// of the spread records. A named field hides a spread one of the same name.
func RecordType(named []Field, spread ...Type) Type {
	var all Type
	for _, t := range spread {
		all = all.Or(t)
	}
	record := Type{kinds: 1 << value.Record, fields: map[string]fieldKinds{}, otherFields: all.otherFields}
	for _, f := range named {
		key := foldName(f.Name)
		record.fields[key] = fieldKinds{f.Name, record.fields[key].kinds | f.Type.kinds}
	}
	for key, f := range all.fields {
		if _, hidden := record.fields[key]; !hidden {
			record.fields[key] = f
		}
	}
	return record
}

func foldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Can reports whether a value can have one of some kinds.
func (t Type) Can(kinds ...value.Kind) bool { return t.kinds&TypeOf(kinds...).kinds != 0 }

// Kind returns the one kind that the values have, or else value.Null.
func (t Type) Kind() value.Kind {
	if bits.OnesCount8(uint8(t.kinds)) != 1 {
		return value.Null
	}
	return value.Kind(bits.TrailingZeros8(uint8(t.kinds)))
}

// IsNumber reports whether every value, other than NULL, is a bigint or a float.
func (t Type) IsNumber() bool {
	return t.kinds != 0 && t.kinds&^TypeOf(value.Bigint, value.Float).kinds == 0
}

// Or returns the type of a value that is of either type.
func (t Type) Or(other Type) Type {
	either := Type{kinds: t.kinds | other.kinds, otherFields: t.otherFields || other.otherFields}
	const mostFields = 2048 // past this, a long query could make planning slow
	listed := len(t.fields) + len(other.fields)
	if listed == 0 {
		return either
	}
	if listed > mostFields {
		return either.kinds.asType()
	}
	either.fields = map[string]fieldKinds{}
	for _, fields := range []map[string]fieldKinds{other.fields, t.fields} {
		for key, f := range fields {
			either.fields[key] = fieldKinds{f.name, t.kindsOfField(key) | other.kindsOfField(key)}
		}
	}
	return either
}

func (t Type) kindsOfField(key string) kindSet {
	f, listed := t.fields[key]
	if !listed && t.otherFields {
		return AnyType.kinds
	}
	return f.kinds
}

// Field returns the type of a field. The field of what is not a record is NULL.
func (t Type) Field(name string) Type { return t.kindsOfField(foldName(name)).asType() }

// Fields returns the fields that are known by name, in the order of their names.
func (t Type) Fields() []Field {
	var fields []Field
	for _, key := range slices.Sorted(maps.Keys(t.fields)) {
		f := t.fields[key]
		fields = append(fields, Field{f.name, f.kinds.asType()})
	}
	return fields
}

// AsNumber returns the type of a value after value.Value.ToNumber.
func (t Type) AsNumber() Type {
	var number Type
	if t.Can(value.Bit, value.Bigint, value.String) {
		number = TypeOf(value.Bigint)
	}
	if t.Can(value.Float, value.String) {
		number = number.Or(TypeOf(value.Float))
	}
	return number
}

// AsSortable returns the type of a value once text is read as the number or the date that it spells.
func (t Type) AsSortable() Type {
	sortable := t.kinds & TypeOf(value.Bit, value.Bigint, value.Float, value.Datetime).kinds
	if t.Can(value.String) {
		sortable |= TypeOf(value.Bigint, value.Float, value.Datetime).kinds
	}
	return sortable.asType()
}

// Without returns the type of the values that do not have a kind.
func (t Type) Without(kind value.Kind) Type {
	t.kinds &^= TypeOf(kind).kinds
	return t
}
