package udf

import (
	"context"
	"log/slog"
	"strings"

	"github.com/dop251/goja"
)

// A Log takes what a function wrote with console.info or console.warn.
type Log func(function string, level slog.Level, text string)

// LogTo returns a Log that writes to a logger.
func LogTo(logger *slog.Logger) Log {
	return func(function string, level slog.Level, text string) {
		logger.Log(context.Background(), level, "console", "function", function, "text", text)
	}
}

type message struct {
	level slog.Level
	text  string
}

// These bound what one call can log.
const (
	maxMessages     = 100
	maxMessageBytes = 4 << 10
)

// installConsole adds ASA's console. There, log is another name for error, and both throw.
func installConsole(r *Runner, vm *goja.Runtime) {
	console := vm.NewObject()
	for name, level := range map[string]slog.Level{"info": slog.LevelInfo, "warn": slog.LevelWarn} {
		define(console, vm, name, func(call goja.FunctionCall) goja.Value {
			text := describeAll(call.Arguments)
			if len(r.logged) < maxMessages {
				r.logged = append(r.logged, message{level, text})
			}
			return goja.Undefined()
		})
	}
	for _, name := range []string{"error", "log"} {
		define(console, vm, name, func(call goja.FunctionCall) goja.Value {
			throw(vm, "Error", "console."+name+" ends the call: "+describeAll(call.Arguments))
			return nil
		})
	}
	define(vm.GlobalObject(), vm, "console", console)
}

func (r *Runner) flushLog() {
	if r.script.Log == nil {
		return
	}
	for _, m := range r.logged {
		r.script.Log(r.script.name, m.level, m.text)
	}
	r.logged = r.logged[:0]
}

func describeAll(values []goja.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = describe(v)
	}
	return shorten(strings.Join(texts, " "))
}

// describe returns a plain object or an array as JSON, and any other value as JavaScript writes it.
func describe(js goja.Value) string {
	text := js.String()
	object, isObject := js.(*goja.Object)
	if !isObject || text != "[object Object]" && object.ClassName() != "Array" {
		return text
	}
	v, err := new(exporter).fromJS(js, 0)
	if err != nil {
		return text
	}
	return shorten(v.String())
}

func shorten(text string) string {
	if len(text) <= maxMessageBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessageBytes], "") + "..."
}
