package udf

import (
	"fmt"
	"regexp"
	"strings"

	"sluice/shared/query/value"
)

// ASA keeps a function's result type beside its script. Here it is a comment in
// the script, so that a function stays one file.
const resultComment = "// sluice result type: "

var resultLine = regexp.MustCompile(`(?mi)^// sluice result type: *(.*?)\s*$`)

func resultKind(name string) (value.Kind, bool) {
	for _, kind := range []value.Kind{value.Bigint, value.Float, value.String, value.Datetime, value.Bit} {
		if strings.EqualFold(name, kind.String()) {
			return kind, true
		}
	}
	return value.Null, false
}

// WithResultType returns a script whose result is converted to the named type.
// Nothing converts to the types any, record and array, so they leave the script as it is.
func WithResultType(source, name string) string {
	kind, converts := resultKind(name)
	if !converts || resultLine.MatchString(source) {
		return source
	}
	return strings.TrimSuffix(source, "\n") + "\n" + resultComment + kind.String() + "\n"
}

// DeclaredResult returns the kind to which a script's result is converted, or value.Null if it declares none.
func DeclaredResult(source string) (value.Kind, error) {
	line := resultLine.FindStringSubmatch(source)
	if line == nil {
		return value.Null, nil
	}
	kind, known := resultKind(line[1])
	if !known {
		const kinds = "bigint, float, nvarchar(max), datetime or bit"
		return kind, fmt.Errorf("the result type is %q, and must be %s", line[1], kinds)
	}
	return kind, nil
}
