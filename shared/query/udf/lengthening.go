package udf

import (
	"github.com/dop251/goja"

	"sluice/shared/query/value"
)

// lengthening lists the methods that make a string of any length from a number,
// which may come from an event. The watchdog cannot interrupt a built-in method.
var lengthening = []string{"repeat", "padStart", "padEnd"}

// limitLengthening wraps each of the methods in a check of the length that it would make.
func limitLengthening(_ *Runner, vm *goja.Runtime) {
	prototype := prototypeOf(vm, "String")
	for _, name := range lengthening {
		method, _ := goja.AssertFunction(prototype.Get(name))
		// Set cannot fail, since the property is writable in a new runtime.
		_ = prototype.Set(name, func(call goja.FunctionCall) goja.Value {
			length := call.Argument(0).ToFloat()
			if name == "repeat" {
				length *= float64(len(call.This.String()))
			}
			if length > value.MaxBytes {
				panic(vm.NewTypeError("%s would make a string of more than %d MB", name, value.MaxBytes>>20))
			}
			result, err := method(call.This, call.Arguments...)
			if err != nil {
				panic(err) // a panic is how a native function throws
			}
			return result
		})
	}
}
