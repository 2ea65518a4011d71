package udf

import (
	"fmt"
	"strings"

	"github.com/dop251/goja"

	"sluice/shared/query/value"
)

// The watchdog cannot interrupt a built-in method, or the conversion of a call's arguments. So
// where an event's size or numbers decide how much those make, this file checks that beforehand.

// About how many bytes the interpreter takes for each part of a value.
const (
	itemBytes   = 48 // an element of an array, or a field's value
	fieldBytes  = 160
	objectBytes = 400
)

var errArguments = fmt.Errorf("%w: its arguments would take more than %d MB", errLimit, MaxMemory>>20)

// A builtinGuard says how much a built-in method would make, before it runs.
type builtinGuard struct {
	class, method string
	static        bool
	bytes         func(call goja.FunctionCall) float64
	limit         int
}

var builtinGuards = []builtinGuard{
	{class: "String", method: "repeat", bytes: repeatedBytes, limit: value.MaxBytes},
	{class: "String", method: "padStart", bytes: paddedBytes, limit: value.MaxBytes},
	{class: "String", method: "padEnd", bytes: paddedBytes, limit: value.MaxBytes},
	{class: "String", method: "split", bytes: splitBytes, limit: MaxMemory},
	{class: "Array", method: "fill", bytes: filledBytes, limit: MaxMemory},
	{class: "Array", method: "from", static: true, bytes: copiedBytes, limit: MaxMemory},
	{class: "JSON", method: "parse", static: true, bytes: parsedBytes, limit: MaxMemory},
}

func guardExtensions() (all []extension) {
	for _, g := range builtinGuards {
		all = append(all, extension{[]string{g.method}, g.install})
	}
	return all
}

func (g builtinGuard) install(_ *Runner, vm *goja.Runtime) {
	owner := vm.Get(g.class).ToObject(vm)
	if !g.static {
		owner = prototypeOf(vm, g.class)
	}
	method, _ := goja.AssertFunction(owner.Get(g.method))
	define(owner, vm, g.method, func(call goja.FunctionCall) goja.Value {
		if g.bytes(call) > float64(g.limit) {
			panic(vm.NewTypeError("%s would make a value of more than %d MB", g.method, g.limit>>20))
		}
		return must(method(call.This, call.Arguments...))
	})
}

func paddedBytes(call goja.FunctionCall) float64 { return call.Argument(0).ToFloat() }

func repeatedBytes(call goja.FunctionCall) float64 {
	return call.Argument(0).ToFloat() * float64(len(call.This.String()))
}

func filledBytes(call goja.FunctionCall) float64 { return lengthOf(call.This) * itemBytes }

func copiedBytes(call goja.FunctionCall) float64 { return lengthOf(call.Argument(0)) * itemBytes }

// splitBytes counts the pieces only of a text that could have too many. It cannot count those of a pattern.
func splitBytes(call goja.FunctionCall) float64 {
	separator := call.Argument(0)
	if lengthOf(call.This)*itemBytes <= MaxMemory || !goja.IsString(separator) {
		return 0
	}
	return float64(strings.Count(call.This.String(), separator.String())) * itemBytes
}

// parsedBytes goes by the punctuation outside the strings of JSON.
func parsedBytes(call goja.FunctionCall) float64 {
	if lengthOf(call.Argument(0))*objectBytes <= MaxMemory {
		return 0
	}
	text := call.Argument(0).String()
	bytes := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == ',':
			bytes += itemBytes
		case c == ':':
			bytes += fieldBytes
		case c == '{' || c == '[':
			bytes += objectBytes
		}
	}
	return float64(bytes)
}

// lengthOf returns the length of a string or of anything like an array, and otherwise 0.
func lengthOf(v goja.Value) float64 {
	switch v := v.(type) {
	case goja.String:
		return float64(v.Length())
	case *goja.Object:
		if length := v.Get("length"); length != nil {
			return length.ToFloat()
		}
	}
	return 0
}
