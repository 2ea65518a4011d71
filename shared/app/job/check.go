package job

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sluice/shared/connect/blob/blobpath"
	"sluice/shared/format"
	"sluice/shared/query/diag"
	"sluice/shared/query/value"
)

// The functions that every app has.
const (
	TickFunction   = "tick"
	IngestFunction = "ingest"
	StatusFunction = "status"
)

// DefaultPartitions is how many partitions a new hub has.
const DefaultPartitions = 4

const maxLateArrival = 1_814_399 * time.Second // as in ASA

var (
	functionName      = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,126}$`)
	notInFunctionName = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	hubName           = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`)
	settingName       = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)
)

type reporter = func(key, format string, args ...any)

// complete fills in the defaults, and reports what is wrong.
func (j *Job) complete(mistakes *diag.List) {
	under := func(path ...string) reporter {
		return func(key, format string, args ...any) {
			mistakes.Addf(j.Pos(slices.Concat(path, []string{key})...), format, args...)
		}
	}
	report := under()
	if err := CheckName(j.Name); err != nil {
		report("", "%v", err)
	}
	if len(j.Inputs) == 0 {
		report("inputs", "the job needs inputs")
	}
	if len(j.Outputs) == 0 {
		report("outputs", "the job needs outputs")
	}
	for i := range j.Inputs {
		j.completeInput(i, under("inputs", j.Inputs[i].Name))
		if capture := j.Inputs[i].Config.Capture; capture != nil {
			capture.complete(under("inputs", j.Inputs[i].Name, "capture"))
		}
	}
	for i := range j.References {
		reference := &j.References[i]
		reference.Config.complete(under("references", reference.Name))
		if j.Inputs.Index(reference.Name) >= 0 {
			under("references")(reference.Name, "%s is an input too", reference.Name)
		}
	}
	for i := range j.Outputs {
		j.Outputs[i].Config.complete(j.Outputs[i].Name, under("outputs", j.Outputs[i].Name))
	}
	for i := range j.Dashboard {
		j.Dashboard[i].Config.complete(j, under("dashboard", j.Dashboard[i].Name))
	}
	j.Time.check(under("time"))

	if start := Start(strings.ToLower(string(j.Start))); start == StartBeginning || start == StartNow {
		j.Start = start
	} else if _, err := value.ParseTime(string(j.Start)); err != nil {
		report("start", "start is beginning, now, or a time such as 2027-01-31T12:00:00Z, not %q", j.Start)
	}
	if j.Pace < 0 || j.Pace > time.Minute {
		report("pace", "pace is between 0s and 1m")
	}
	if !slices.Contains([]string{"1.0", "1.1", "1.2"}, j.Compatibility) {
		report("compatibility", "compatibility is 1.0, 1.1 or 1.2")
	}
}

// CheckName fails unless the Functions host can have a function of that name.
func CheckName(name string) error {
	reserved := []string{TickFunction, IngestFunction, StatusFunction, FunctionsDir, "host", "admin", "api", "sluice"}
	if !functionName.MatchString(name) || slices.Contains(reserved, strings.ToLower(name)) {
		return fmt.Errorf("a job cannot be called %q: its folder's name is a letter, then letters, digits, _ or -, and none of %s", name, strings.Join(reserved, ", "))
	}
	return nil
}

// Time returns the first output time, or value.MinTime if s is not a time.
func (s Start) Time() value.Time {
	if t, err := value.ParseTime(string(s)); err == nil {
		return t
	}
	return value.MinTime
}

func (j *Job) completeInput(i int, report reporter) {
	in := &j.Inputs[i].Config
	if in.Hub == "" {
		report("hub", "input %s needs a hub", j.Inputs[i].Name)
	} else if len(in.Hub) > 256 || !hubName.MatchString(in.Hub) {
		report("hub", "a hub's name is letters and digits, with . _ or - between them")
	}
	in.Hub = strings.ToLower(in.Hub) // as Event Hubs has it
	in.Connection = cmp.Or(in.Connection, DefaultHubConnection)
	checkConnection(in.Connection, report)
	if in.ConsumerGroup == "" {
		in.ConsumerGroup = j.Name
		if slices.ContainsFunc(j.Inputs[:i], func(other Entry[Input]) bool { return other.Config.sharesGroup(*in) }) {
			in.ConsumerGroup = j.Function(i)
		}
	}
	if !hubName.MatchString(strings.TrimPrefix(in.ConsumerGroup, "$")) || len(in.RebuildGroup()) > 50 {
		report("consumerGroup", "a consumer group's name is up to 42 letters and digits, with . _ or - between them; %q is not", in.ConsumerGroup)
	}

	bodyFormat, err := format.ParseFormat(in.Format)
	if err != nil {
		report("format", "%v", err)
	}
	compression, err := format.ParseCompression(in.Compression)
	if err != nil {
		report("compression", "%v", err)
	}
	in.Format, in.Compression = string(bodyFormat), string(compression)
	if utf8.RuneCountInString(in.Delimiter) > 1 {
		report("delimiter", `a delimiter is one character; write a tab as "\t"`)
	}
	in.Partitions = cmp.Or(in.Partitions, DefaultPartitions)
	if in.Partitions < 1 || in.Partitions > 32 {
		report("partitions", "a hub has 1 to 32 partitions")
	}
	in.RetentionDays = cmp.Or(in.RetentionDays, 1)
	if in.RetentionDays < 1 || in.RetentionDays > 90 {
		report("retentionDays", "a hub keeps events for 1 to 90 days")
	}
}

func (in Input) sharesGroup(other Input) bool {
	return in.Connection == other.Connection && in.Hub == other.Hub && strings.EqualFold(in.ConsumerGroup, other.ConsumerGroup)
}

// checkConnection keeps a pasted connection string out of its own message.
func checkConnection(connection string, report reporter) {
	if !settingName.MatchString(connection) {
		report("", "connection is the name of an app setting; a connection string is a secret, and goes in that setting")
	}
}

func (c *Capture) complete(report reporter) {
	c.Connection = cmp.Or(c.Connection, DefaultStorageConnection)
	checkConnection(c.Connection, report)
	c.Container, c.Path = cmp.Or(c.Container, "capture"), cmp.Or(c.Path, blobpath.DefaultCapture)
	if _, err := blobpath.ParseCapture(c.Path); err != nil {
		report("path", "%v", err)
	}
	c.Window = cmp.Or(c.Window, 5*time.Minute)
	if c.Window < time.Minute || c.Window > 15*time.Minute {
		report("window", "a capture window is 1m to 15m")
	}
	c.SizeMB = cmp.Or(c.SizeMB, 16)
	if c.SizeMB < 10 || c.SizeMB > 500 {
		report("sizeMB", "a capture file closes at 10 to 500 MB")
	}
}

// DefaultSQLConnection is the app setting of SQL reference data, unless the job names another.
const DefaultSQLConnection = "Sql"

func (r *Reference) complete(report reporter) {
	switch {
	case r.File != "" && r.Path == "" && r.Query == "":
		if !filepath.IsLocal(r.File) {
			report("file", "a reference file lies in the job's folder, so that it is shipped with the job")
		}
	case r.Path != "" && r.File == "" && r.Query == "":
		r.Connection = cmp.Or(r.Connection, DefaultStorageConnection)
		r.DateFormat, r.TimeFormat = cmp.Or(r.DateFormat, blobpath.DefaultDate), cmp.Or(r.TimeFormat, blobpath.DefaultTime)
		if r.Container == "" {
			report("container", "a reference blob needs a container")
		}
		if strings.Contains(r.Path, "{time}") && !strings.Contains(r.Path, "{date}") {
			report("path", "a path with {time} needs {date}")
		}
	case r.Query != "" && r.File == "" && r.Path == "":
		r.Connection = cmp.Or(r.Connection, DefaultSQLConnection)
	default:
		report("", "a reference has one of: file; container and path, for a blob; query, for SQL")
	}
	if r.Connection != "" {
		checkConnection(r.Connection, report)
	}
	if _, err := format.ParseFormat(r.Format); err != nil {
		report("format", "%v", err)
	}
	r.Refresh = cmp.Or(r.Refresh, 5*time.Minute)
	if r.Refresh < time.Second {
		report("refresh", "refresh is at least 1s")
	}
}

func (t *TimePolicy) check(report reporter) {
	if time.Duration(t.LateArrival) > maxLateArrival {
		report("lateArrival", "lateArrival is under 21 days, or unlimited")
	}
	if t.OutOfOrder < 0 || t.OutOfOrder > maxLateArrival {
		report("outOfOrder", "outOfOrder is from 0s to under 21 days")
	}
	t.OnLate = strings.ToLower(t.OnLate)
	if t.OnLate != "adjust" && t.OnLate != "drop" {
		report("onLate", "onLate is adjust or drop")
	}
}

// CheckTogether finds functions that would share a name or a consumer group.
// Two on one group take partitions from each other, and each misses events.
func CheckTogether(jobs []*Job) error {
	type function struct {
		name  string
		input Input
	}
	var seen []function
	var mistakes diag.List
	for _, j := range jobs {
		for i, input := range j.Inputs {
			name := j.Function(i)
			for _, other := range seen {
				if strings.EqualFold(other.name, name) {
					mistakes.Addf(j.Pos("inputs", input.Name), "two functions would be called %s", name).Hint("rename a job or an input")
				} else if other.input.sharesGroup(input.Config) {
					mistakes.Addf(j.Pos("inputs", input.Name, "consumerGroup"), "functions %s and %s share consumer group %s of hub %s",
						other.name, name, input.Config.ConsumerGroup, input.Config.Hub).Hint("each function needs its own")
				}
			}
			seen = append(seen, function{name, input.Config})
		}
	}
	return mistakes.Err()
}
