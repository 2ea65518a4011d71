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
		switch name := key.Text(); {
		case v.IsNull():
		case v.Kind() == value.String:
			properties[name] = v.Text()
		case v.Kind() == value.Bit:
			properties[name] = v.Bool()
		case v.Kind() == value.Bigint:
			properties[name] = v.Int()
		case v.Kind() == value.Float && strings.ContainsAny(v.String(), ".eE"):
			properties[name] = v.Float()
		default:
			properties[name] = v.String()
		}
	}
	return properties
}
