package udf

import (
	"encoding/base64"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding/charmap"
)

// installBase64 adds atob and btoa as browsers have them: each character of the plain text is one byte.
func installBase64(_ *Runner, vm *goja.Runtime) {
	define(vm.GlobalObject(), vm, "btoa", func(call goja.FunctionCall) goja.Value {
		bytes, err := charmap.ISO8859_1.NewEncoder().String(call.Argument(0).String())
		if err != nil {
			throw(vm, "Error", "btoa takes only characters up to U+00FF")
		}
		return vm.ToValue(base64.StdEncoding.EncodeToString([]byte(bytes)))
	})
	define(vm.GlobalObject(), vm, "atob", func(call goja.FunctionCall) goja.Value {
		encoded := strings.Join(strings.Fields(call.Argument(0).String()), "")
		encoding := base64.RawStdEncoding
		if strings.HasSuffix(encoded, "=") {
			encoding = base64.StdEncoding
		}
		bytes, err := encoding.DecodeString(encoded)
		if err != nil {
			throw(vm, "Error", "atob takes only Base64")
		}
		text, _ := charmap.ISO8859_1.NewDecoder().Bytes(bytes) // every byte is a character
		return vm.ToValue(string(text))
	})
}
