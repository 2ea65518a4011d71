package importer

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"sluice/shared/app/job"
	"sluice/shared/query/locale"
)

// addPolicy converts the settings of the job as a whole.
func (c *conversion) addPolicy() {
	config := c.from.Config
	defaultLate := 5 * time.Second
	if isProject := c.from.Dir != ""; isProject && !config.IsNull() {
		defaultLate = time.Duration(job.Unlimited) // that is what a project means by leaving it out
	}
	late := c.seconds("EventsLateArrivalMaxDelayInSeconds", defaultLate)
	c.to.Compatibility = cmp.Or(c.from.Compatibility(), "1.2")
	c.to.Time = job.TimePolicy{
		LateArrival: max(job.Tolerance(late), job.Unlimited), // ASA writes no limit as -1 second
		OutOfOrder:  c.seconds("EventsOutOfOrderMaxDelayInSeconds", 0),
		OnLate:      strings.ToLower(cmp.Or(c.Text("the job", config, "EventsOutOfOrderPolicy"), "adjust")),
	}

	if _, err := locale.Notation(c.from.Locale()); err != nil {
		c.Note("the job: %v; set locale in %s", err, job.ConfigFile)
	} else {
		c.to.Locale = c.from.Locale()
	}
	if policy := strings.ToLower(config.Text("OutputErrorPolicy")); policy == "retry" || policy == "stop" {
		c.Note("a row that an output rejects becomes a dead letter, and does not stop the job; " +
			"for ASA's way, set onError: stop")
	}
}

// seconds reads a setting of the job that is a whole number of seconds.
func (c *conversion) seconds(name string, otherwise time.Duration) time.Duration {
	text := strings.TrimSpace(c.Text("the job", c.from.Config, name))
	if n, err := strconv.Atoi(text); err == nil {
		return time.Duration(n) * time.Second
	}
	if text != "" {
		c.Note("the job: %s is %q, not a whole number of seconds; set it under time in %s", name, text, job.ConfigFile)
	}
	return otherwise
}
