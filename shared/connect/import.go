package connect

import (
	"cmp"
	"strconv"
	"strings"

	"sluice/shared/connect/kit/asa"
)

// An Import is one input, reference or output of a Stream Analytics job, on its way into job.yaml.
// A connector copies settings only by name, so that no secret is copied.
type Import struct {
	asa.Endpoint
	*Checklist
	Owner         string // names the endpoint in notes, as in "output totals"
	Compatibility string // the job's level
}

// Setting returns the first of the service's settings that is there, and notes one that has no value yet.
func (i *Import) Setting(names ...string) string { return i.Text(i.Owner, i.Service, names...) }

// Required is Setting for a name that an output cannot do without. It falls back on the output's own name.
func (i *Import) Required(names ...string) string {
	own := strings.ReplaceAll(asa.PlainName(i.Name, "output"), "_", "-")
	return cmp.Or(i.Setting(names...), strings.ToLower(own))
}

// Number returns a setting that is a whole number. Otherwise it returns 0, which leaves a key to its default.
func (i *Import) Number(name string) int {
	n, _ := strconv.Atoi(i.Setting(name))
	return n
}

// Columns returns a setting that is a list of columns, or their names with commas between them.
func (i *Import) Columns(name string) Names {
	var columns Names
	for _, column := range i.Service.List(name) {
		columns = append(columns, column.Value.Text())
	}
	for column := range strings.SplitSeq(i.Setting(name), ",") {
		if trimmed := strings.TrimSpace(column); trimmed != "" {
			columns = append(columns, trimmed)
		}
	}
	return columns
}

// Account returns the app setting for the account that the named settings of the service identify.
func (i *Import) Account(base, holds string, names ...string) string {
	return i.Connection(base, holds, i.Service, names...)
}

// Remark adds a note about the endpoint.
func (i *Import) Remark(format string, args ...any) {
	i.Note("%s: "+format, append([]any{i.Owner}, args...)...)
}

// RemarkOnMessages notes a serialization other than one JSON object in each message.
func (i *Import) RemarkOnMessages() {
	if format := i.Serialization.Text("Type"); format != "" && !strings.EqualFold(format, "json") {
		i.Remark("messages are JSON, and not %s", format)
	} else if strings.EqualFold(i.Serialization.Text("Format"), "array") {
		i.Remark("each message is one JSON object, and not an array")
	}
}
