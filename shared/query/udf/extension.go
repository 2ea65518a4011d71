package udf

import (
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// An extension adds to the interpreter's built-in objects, or mends them. A new runtime is made
// for many calls, so it gets only the extensions that have a word in the script's source.
type extension struct {
	words   []string
	install func(*Runner, *goja.Runtime)
}

var extensions = append(guardExtensions(), []extension{
	{searchingMethods, limitSearches},
	{[]string{"console"}, installConsole},
	{[]string{"atob", "btoa"}, installBase64},
	{[]string{"toLocale", "localeCompare", "Intl"}, installLocales},
}...)

func extensionsFor(source string) (named []extension) {
	for _, e := range extensions {
		if slices.ContainsFunc(e.words, func(word string) bool { return strings.Contains(source, word) }) {
			named = append(named, e)
		}
	}
	return named
}

func prototypeOf(vm *goja.Runtime, class string) *goja.Object {
	return vm.Get(class).ToObject(vm).Get("prototype").ToObject(vm)
}

// define gives an object a method. That cannot fail in a new runtime, where nothing is frozen.
func define(object *goja.Object, vm *goja.Runtime, name string, method any) {
	const writable, configurable, enumerable = goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE
	_ = object.DefineDataProperty(name, vm.ToValue(method), writable, configurable, enumerable)
}

// must returns what a script's function returned, or else throws its exception on.
func must(result goja.Value, err error) goja.Value {
	if err != nil {
		panic(err) // a panic is how a native function throws
	}
	return result
}

// throw ends a native function with an exception of a class such as RangeError.
func throw(vm *goja.Runtime, class, text string) {
	exception, err := vm.New(vm.Get(class), vm.ToValue(text))
	if err != nil { // the script has replaced the class
		panic(err)
	}
	panic(exception)
}
