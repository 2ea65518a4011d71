package builtin

import (
	"strings"
	"unicode/utf8"

	"sluice/shared/value"
)

var stringFunctions = []*Function{
	{
		Name: "LEN", Group: Strings, Params: "text", Args: []value.Kind{value.String}, Result: value.Bigint,
		Doc: "Counts characters, leaving out trailing blanks.",
		call: func(a []value.Value) (value.Value, error) {
			return value.Int(int64(utf8.RuneCountInString(strings.TrimRight(a[0].Text(), " ")))), nil
		},
	},
}
