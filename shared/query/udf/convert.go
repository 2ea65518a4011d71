package udf

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"

	"sluice/shared/query/value"
)

// toJS converts the arguments of one call.
func toJS(vm *goja.Runtime, args ...value.Value) ([]goja.Value, error) {
	in := importer{vm: vm}
	converted := make([]goja.Value, len(args))
	for i, arg := range args {
		converted[i] = in.convert(arg)
	}
	if in.isFull() {
		return nil, errArguments
	}
	return converted, nil
}

// An importer counts as it goes, since two bytes of JSON can become an object of hundreds.
type importer struct {
	vm    *goja.Runtime
	bytes int
}

func (in *importer) isFull() bool { return in.bytes > MaxMemory }

// convert leaves out the rest of an array or a record once the importer is full.
func (in *importer) convert(v value.Value) goja.Value {
	vm := in.vm
	in.bytes += itemBytes
	switch v.Kind() {
	case value.Bit:
		return vm.ToValue(v.Bool())
	case value.Bigint, value.Float:
		return vm.ToValue(v.Float())
	case value.String:
		in.bytes += v.Size()
		return vm.ToValue(strings.Clone(v.Text())) // the result could hold it, and must borrow nothing
	case value.Datetime:
		date, err := vm.New(vm.Get("Date"), vm.ToValue(v.Time().Std().UnixMilli()))
		if err != nil { // the script has replaced Date
			panic(err)
		}
		return date
	case value.Array:
		in.bytes += objectBytes
		var items []any
		for _, item := range v.Elements() {
			if in.isFull() {
				break
			}
			items = append(items, in.convert(item))
		}
		return vm.NewArray(items...)
	case value.Record:
		in.bytes += objectBytes
		object := vm.NewObject()
		for name, field := range v.Fields() {
			if in.isFull() {
				break
			}
			in.bytes += fieldBytes + name.Size()
			const writable, configurable, enumerable = goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE
			key := strings.Clone(name.Text())
			// Unlike Set, this takes __proto__ as any other name. It cannot fail on a new object.
			_ = object.DefineDataProperty(key, in.convert(field), writable, configurable, enumerable)
		}
		return object
	}
	return goja.Null()
}

// An exporter converts one result to a value. It counts as it goes, since a
// result that holds one object many times is far larger as a value.
type exporter struct{ items, bytes int }

const maxResultItems = 4 * value.MaxItems

var (
	errCollection = errors.New("the script returned a Map, a Set or a Promise; return a plain object or an array")
	errTooDeep    = fmt.Errorf("the script's result holds itself, or is nested more than %d deep", value.MaxDepth)
)

func (e *exporter) fromJS(js goja.Value, depth int) (value.Value, error) {
	e.items++
	if e.items > maxResultItems || e.bytes > value.MaxBytes {
		return value.Value{}, errors.New("the script's result is too large")
	}
	if js == nil || goja.IsNull(js) || goja.IsUndefined(js) {
		return value.Value{}, nil
	}
	if object, ok := js.(*goja.Object); ok {
		return e.fromObject(object, depth)
	}
	if _, ok := js.(*goja.Symbol); ok {
		return value.Value{}, errors.New("the script returned a symbol")
	}
	return e.fromScalar(js.Export())
}

func (e *exporter) fromScalar(exported any) (value.Value, error) {
	switch x := exported.(type) {
	case bool:
		return value.Bool(x), nil
	case string:
		e.bytes += len(x)
		return value.Text(x), nil
	case int64:
		return value.Int(x), nil
	case *big.Int:
		return value.RawNumber(x.Append(nil, 10), true), nil
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return value.Value{}, fmt.Errorf("the script returned %v, which is not a number that JSON can hold", x)
		}
		whole, err := value.Double(x).To(value.Bigint)
		if err == nil && x == math.Trunc(x) {
			return whole, nil
		}
		return value.Double(x), nil
	case time.Time:
		if x.Year() >= 1 && x.Year() <= 9999 {
			return value.Instant(value.TimeOf(x)), nil
		}
	}
	return value.Value{}, errors.New("the script returned an invalid date")
}

func (e *exporter) fromObject(object *goja.Object, depth int) (value.Value, error) {
	if depth >= value.MaxDepth {
		return value.Value{}, errTooDeep
	}
	var items []value.Value
	switch class := object.ClassName(); class {
	case "Date", "String", "Number", "Boolean":
		return e.fromScalar(object.Export())
	case "Array":
		for i := range object.Get("length").ToInteger() {
			item, err := e.fromJS(object.Get(strconv.FormatInt(i, 10)), depth+1)
			if err != nil {
				return item, err
			}
			items = append(items, item)
		}
		return value.ArrayOf(items), nil
	case "Object":
		if isCollection(object) {
			return value.Value{}, errCollection
		}
		for _, name := range object.Keys() {
			field, err := e.fromJS(object.Get(name), depth+1)
			if err != nil {
				return field, err
			}
			items = append(items, value.Text(name), field)
		}
		return value.RecordOf(items), nil
	default:
		return value.Value{}, fmt.Errorf("the script returned a %s, which has no type in a query", class)
	}
}

// isCollection reports whether an object keeps its content outside its keys.
func isCollection(object *goja.Object) bool {
	return len(object.Keys()) == 0 && object.GetSymbol(goja.SymToStringTag) != nil
}
