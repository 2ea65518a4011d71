// Package udf runs a job's JavaScript functions and aggregates.
//
// A script has the standard built-in objects and no I/O. Its clock and random
// numbers come from the caller, and no call sees what another did, so the
// same arguments always give the same result. Start at [Compile].
package udf

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"

	"sluice/shared/query/value"
)

// Date's local time is UTC in ASA, and goja takes its zone from nowhere but here.
func init() { time.Local = time.UTC }

// A Script is a compiled function. Goroutines can share it.
type Script struct {
	program   *goja.Program // its value is the function
	strict    *goja.Program // for a frozen runtime; nil if the script cannot use one
	result    value.Kind    // what its result is converted to, unless that is value.Null
	lengthens bool          // it names one of the lengthening methods
}

// Compile checks the source of the function that a job calls name.
func Compile(name, source string) (*Script, error) {
	// Exported jobs can hold a function with no name, which only an expression may be.
	if unnamed := regexp.MustCompile(`^(?:\s|//.*\n|/\*(?s:.*?)\*/)*function\s*\(`).FindString(source); unnamed != "" {
		source = unnamed[:len(unnamed)-1] + " main" + source[len(unnamed)-1:]
	}
	tree, err := parse(name, source)
	if err != nil {
		return nil, err
	}
	entry, err := entryPoint(name, source, tree)
	if err != nil {
		return nil, err
	}
	tree, err = parse(name, source+"\n;"+entry)
	if err != nil {
		return nil, err
	}
	result, err := declaredResult(source)
	if err != nil {
		return nil, err
	}
	program, err := goja.CompileAST(tree, false)
	lengthens := slices.ContainsFunc(lengthening, func(method string) bool { return strings.Contains(source, method) })
	return &Script{program, compileStrict(name, source, entry), result, lengthens}, err
}

func parse(name, source string) (*ast.Program, error) {
	// A comment that names a source map would have the parser read a file.
	return goja.Parse(name, source, parser.WithDisableSourceMaps)
}

// entryPoint picks main, or else the function with the job's name for it, or
// else the one that no other calls.
func entryPoint(alias, source string, tree *ast.Program) (string, error) {
	names := declaredFunctions(tree)
	for _, wanted := range []string{"main", alias[strings.LastIndexByte(alias, '.')+1:]} {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, wanted) }); i >= 0 {
			return names[i], nil
		}
	}
	if len(names) > 1 {
		names = slices.DeleteFunc(names, func(name string) bool {
			return len(regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b`).FindAllStringIndex(source, 2)) > 1
		})
	}
	if len(names) != 1 {
		return "", errors.New("cannot tell which function to call: name it main")
	}
	return names[0], nil
}

func declaredFunctions(tree *ast.Program) (names []string) {
	for _, statement := range tree.Body {
		var bindings []*ast.Binding
		switch s := statement.(type) {
		case *ast.FunctionDeclaration:
			names = append(names, s.Function.Name.Name.String())
		case *ast.ClassDeclaration:
			names = append(names, s.Class.Name.Name.String())
		case *ast.VariableStatement:
			bindings = s.List
		case *ast.LexicalDeclaration:
			bindings = s.List
		}
		for _, binding := range bindings {
			switch binding.Initializer.(type) {
			case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
				if name, ok := binding.Target.(*ast.Identifier); ok {
					names = append(names, name.Name.String())
				}
			}
		}
	}
	return names
}

// Env is all that a call can know beside its arguments.
type Env struct {
	Now  value.Time // for Date
	Seed uint64     // for Math.random
}

// A Runner calls a script. It serves one goroutine.
type Runner struct {
	script   *Script
	env      Env
	random   rand.PCG
	watchdog watchdog
	calls    int
	frozen   *frozenRuntime
}

// NewRunner returns a runner, which needs no closing.
func (s *Script) NewRunner() *Runner { return &Runner{script: s} }

// Call runs a scalar function. The result borrows nothing.
func (r *Runner) Call(env Env, args []value.Value) (value.Value, error) {
	call := func(vm *goja.Runtime, entry goja.Value) (goja.Value, error) {
		function, ok := goja.AssertFunction(entry)
		if !ok {
			return nil, errors.New("the script's entry point is not a function")
		}
		converted := make([]goja.Value, len(args))
		for i, arg := range args {
			converted[i] = toJS(vm, arg)
		}
		return function(goja.Undefined(), converted...)
	}
	r.calls++
	if r.calls == freezeAfter && r.script.strict != nil {
		var err error
		r.frozen, err = r.freeze()
		if err != nil {
			return value.Value{}, err
		}
	}
	if r.frozen == nil {
		return r.runAfresh(env, call)
	}
	result, err := r.run(r.frozen.vm, r.frozen.entryPoint, env, call)
	if errors.Is(err, errLimit) {
		r.frozen, r.calls = nil, 0 // it was stopped at no point of its choosing
	} else if err != nil {
		result, err = r.runAfresh(env, call)
		if err == nil {
			r.frozen = nil // the script needs what is frozen
		}
	}
	return result, err
}

// maxCallDepth stops endless recursion long before the time limit would.
const maxCallDepth = 2000

func (r *Runner) newRuntime() *goja.Runtime {
	vm := goja.New()
	vm.SetTimeSource(func() time.Time { return r.env.Now.Std() })
	vm.SetRandSource(rand.New(&r.random).Float64)
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	vm.SetMaxCallStackSize(maxCallDepth)
	if r.script.lengthens {
		limitLengthening(vm)
	}
	return vm
}

// A job is what to do with a script's entry point.
type job func(vm *goja.Runtime, entry goja.Value) (goja.Value, error)

func (r *Runner) runAfresh(env Env, call job) (value.Value, error) {
	vm := r.newRuntime()
	return r.run(vm, func() (goja.Value, error) { return vm.RunProgram(r.script.program) }, env, call)
}

func (r *Runner) run(vm *goja.Runtime, load func() (goja.Value, error), env Env, call job) (result value.Value, err error) {
	r.env = env
	r.random.Seed(env.Seed, 0)
	r.watchdog.start(vm)
	defer r.watchdog.stop()
	// Reading a result or an exception can run the script's getters, and goja
	// reports what goes wrong in them by panicking.
	defer func() {
		if thrown := recover(); thrown != nil {
			cause, ok := thrown.(error)
			if !ok {
				cause = errors.New("the script's result cannot be read")
			}
			result, err = value.Value{}, explain(cause)
		}
	}()

	returned, err := load()
	if err == nil {
		returned, err = call(vm, returned)
	}
	if err != nil {
		return value.Value{}, explain(err)
	}
	result, err = (&exporter{}).fromJS(returned, 0)
	if err != nil || r.script.result == value.Null {
		return result, err
	}
	return result.To(r.script.result)
}

// explain returns an error that holds nothing of the runtime.
func explain(err error) (plain error) {
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return interrupted.Unwrap()
	}
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return fmt.Errorf("the script's calls are nested more than %d deep", maxCallDepth)
	}
	defer func() {
		if recover() != nil {
			plain = errors.New("the script threw a value that has no text")
		}
	}()
	return errors.New(err.Error())
}
