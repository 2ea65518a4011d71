package job

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

var (
	withDays  = regexp.MustCompile(`^(\d{1,4})d(.*)$`)
	clockTime = regexp.MustCompile(`^(\d\d):(\d\d):(\d\d)$`)
)

// respellDuration also takes 0, days as in 1d12h, and ASA's hh:mm:ss. It leaves
// what is no duration as it is, for the error to quote.
func respellDuration(node *yaml.Node) {
	text := clockTime.ReplaceAllString(strings.ReplaceAll(node.Value, " ", ""), "${1}h${2}m${3}s")
	if parts := withDays.FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1])
		text = fmt.Sprintf("%dh%s", 24*days, parts[2])
	}
	if _, err := time.ParseDuration(text); err == nil {
		node.Tag, node.Value = "!!str", text
	}
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (t *Tolerance) UnmarshalYAML(node *yaml.Node) error {
	if strings.EqualFold(node.Value, "unlimited") {
		*t = Unlimited
		return nil
	}
	duration, err := time.ParseDuration(node.Value)
	if err != nil || duration < 0 {
		return typeErrorAt(node, "expected a duration such as 5s, or unlimited, not `%s`", node.Value)
	}
	*t = Tolerance(duration)
	return nil
}

// MarshalYAML implements yaml.Marshaler.
func (t Tolerance) MarshalYAML() (any, error) {
	if t == Unlimited {
		return "unlimited", nil
	}
	return time.Duration(t).String(), nil
}
