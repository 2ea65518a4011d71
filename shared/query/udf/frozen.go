package udf

import (
	"regexp"

	"github.com/dop251/goja"
)

// A new runtime costs ten times a short call. So a busy runner keeps one in
// which nothing can outlive a call: every built-in object is frozen, and the
// script's own variables are made again each time. The script runs there in
// strict mode, where an attempt to change what is frozen throws. A call that
// throws is run again in a new runtime, and that result counts.

// freezeAfter is the number of calls that cost about as much as freezing does.
const freezeAfter = 300

// revealingWords are those with which a script could hide what it throws, or
// could tell strict mode or a frozen runtime from the usual one.
const revealingWords = `\b(this|arguments|catch|finally|async|Promise|Reflect|eval|Function|constructor|globalThis|` +
	`isFrozen|isSealed|isExtensible|getOwnPropertyDescriptors?)\b`

// compileStrict returns a program whose value is a function that returns the
// entry point. It is nil if the script has any of the revealingWords.
func compileStrict(name, source, entry string) *goja.Program {
	if regexp.MustCompile(revealingWords).MatchString(source) {
		return nil
	}
	tree, err := parse(name, "(function () {"+source+"\n;return "+entry+"})")
	if err != nil {
		return nil
	}
	program, _ := goja.CompileAST(tree, true) // nil if it is valid only outside strict mode
	return program
}

// freezeAll freezes every object that can be reached from the global one. It also
// starts from iterators and generators, whose prototypes no global leads to.
const freezeAll = `(function () {
	const seen = new Set([
		globalThis, [].keys(), ""[Symbol.iterator](), "".matchAll(/x/g), new Map().keys(), new Set().keys(),
		function* () {}, async function () {},
	]);
	for (const object of seen) {
		if (Object(object) !== object) continue;
		seen.add(Object.getPrototypeOf(Object.freeze(object)));
		for (const key of Reflect.ownKeys(object)) {
			const property = Object.getOwnPropertyDescriptor(object, key);
			seen.add(property.value).add(property.get).add(property.set);
		}
	}
})()`

type frozenRuntime struct {
	vm   *goja.Runtime
	load goja.Callable // makes the script's variables anew, and returns its entry point
}

func (r *Runner) freeze() (*frozenRuntime, error) {
	vm := r.newRuntime()
	if _, err := vm.RunString(freezeAll); err != nil {
		return nil, err
	}
	function, err := vm.RunProgram(r.script.strict)
	load, _ := goja.AssertFunction(function)
	return &frozenRuntime{vm, load}, err
}

func (f *frozenRuntime) entryPoint() (goja.Value, error) { return f.load(goja.Undefined()) }
