package udf

import (
	"fmt"
	"iter"

	"github.com/dop251/goja"

	"sluice/shared/query/value"
)

// Rows are values for an aggregate, each with its time.
type Rows = iter.Seq2[value.Value, value.Time]

// An Aggregate is one instance of a user aggregate, in a runtime of its own.
type Aggregate struct {
	runner     *Runner
	vm         *goja.Runtime
	state      *goja.Object
	reversible bool
}

// NewAggregate returns an instance that has had no rows.
func (r *Runner) NewAggregate() *Aggregate { return &Aggregate{runner: r, vm: r.newRuntime()} }

// Step calls init if this is the first step, accumulate for each row that
// enters, deaccumulate for each that leaves, and computeResult. Each call has
// its own time limit. After an error the instance is of no more use.
func (a *Aggregate) Step(env Env, enter, leave Rows) (value.Value, error) {
	defer a.runner.flushLog()
	return a.runner.run(a.vm, a.start, env, func(*goja.Runtime, goja.Value) (goja.Value, error) {
		if err := a.feed("accumulate", enter); err != nil {
			return nil, err
		}
		if err := a.feed("deaccumulate", leave); err != nil {
			return nil, err
		}
		return a.call("computeResult")
	})
}

// Reversible reports whether rows can leave. It is known after the first step.
func (a *Aggregate) Reversible() bool { return a.reversible }

// start returns the instance. The first time, it constructs it and calls init.
func (a *Aggregate) start() (goja.Value, error) {
	if a.state != nil {
		return a.state, nil
	}
	constructor, err := a.vm.RunProgram(a.runner.script.program)
	if err != nil {
		return nil, err
	}
	a.state, err = a.vm.New(constructor)
	if err != nil {
		return nil, err
	}
	_, a.reversible = goja.AssertFunction(a.state.Get("deaccumulate"))
	return a.call("init")
}

func (a *Aggregate) feed(method string, rows Rows) error {
	if rows == nil {
		return nil
	}
	for v, t := range rows {
		args, err := toJS(a.vm, v, value.Instant(t))
		if err != nil {
			return err
		}
		if _, err := a.call(method, args...); err != nil {
			return err
		}
	}
	return nil
}

func (a *Aggregate) call(name string, args ...goja.Value) (goja.Value, error) {
	method, ok := goja.AssertFunction(a.state.Get(name))
	if !ok {
		return nil, fmt.Errorf("the aggregate has no method %s", name)
	}
	a.runner.watchdog.extend()
	return method(a.state, args...)
}
