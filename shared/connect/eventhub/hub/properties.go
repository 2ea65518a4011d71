package hub

import (
	"bytes"
	"strings"

	"sluice/shared/query/value"
)

// PropertyMap returns a JSON object of properties as int64, float64, bool and
// string values. Nulls are left out, and anything else becomes its JSON text.
func PropertyMap(object []byte) map[string]any {
	if len(object) == 0 {
		return nil
	}
	properties := map[string]any{}
	for key, v := range value.RawComposite(value.Record, bytes.TrimSpace(object), true).Fields() {
		name := key.Text()
		switch {
		case v.IsNull():
			continue
		case v.Kind() == value.String:
			properties[name] = v.Text()
		case v.Kind() == value.Bit:
			properties[name] = v.Bool()
		case v.Kind() == value.Bigint:
			properties[name] = v.Int()
		case v.Kind() == value.Float && strings.ContainsAny(v.String(), ".eE"): // not an integer past 64 bits
			properties[name] = v.Float()
		default:
			properties[name] = v.String()
		}
	}
	return properties
}
