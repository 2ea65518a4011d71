package udf

import (
	"fmt"
	"strings"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

// The watchdog cannot interrupt a search for a regular expression, so each search has a limit of its own,
// which goja takes from nowhere but here. That limit throws an exception that a script could catch. It is a
// little longer than MaxTime, so that the watchdog, unless it is starved, has stopped the script by then.
func init() { regexp2.DefaultMatchTimeout = MaxTime + MaxTime/4 }

var errSearchTime = fmt.Errorf("%w: a regular expression ran for more than %v", errLimit, MaxTime)

// isSearchTimeout reports whether an exception's text is that of the limit. It quotes all that was searched.
func isSearchTimeout(text string) bool { return strings.HasPrefix(text, "RangeError: match timeout") }

// searchingMethods can search one text many times.
var searchingMethods = []string{"replace", "match"}

// interruptibleSearches makes a global search of a long text call exec for each match, as the standard has
// it, since the watchdog can stop the script between those calls. goja's shortcut makes no such call.
var interruptibleSearches = goja.MustCompile("regexp", `(function (prototype, Class) {
	const exec = prototype.exec;
	function eachMatch(text) { return exec.call(this, text) }
	for (const symbol of [Symbol.replace, Symbol.match]) {
		const method = prototype[symbol];
		prototype[symbol] = function (text, replacement) {
			if (!(text?.length > 256 && this.global)) return method.call(this, text, replacement);
			this.lastIndex = 0;
			return method.call(Object.defineProperty(new Class(this), 'exec', {value: eachMatch}), text, replacement);
		};
	}
})(RegExp.prototype, RegExp)`, true)

func limitSearches(_ *Runner, vm *goja.Runtime) { must(vm.RunProgram(interruptibleSearches)) }
