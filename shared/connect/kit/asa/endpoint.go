package asa

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Endpoint is an input or an output.
type Endpoint struct {
	Name        string
	Kind        string // as the file has it: "Event Hub", or "Microsoft.ServiceBus/EventHub"
	Reference   bool
	Compression string
	// Service has the settings of its kind, secrets among them. All has the rest.
	Service, Serialization, All Settings
}

// Is reports whether the endpoint's kind holds any of some lower-case words.
// It looks for words because projects and templates spell a kind differently.
func (e Endpoint) Is(words ...string) bool {
	kind := strings.ToLower(strings.ReplaceAll(e.Kind, " ", ""))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(kind, word) })
}

// PathFormats returns the formats of {date} and {time}. Each is empty unless the path has that token.
func (e Endpoint) PathFormats(path string) (date, clock string) {
	path = strings.ToLower(path)
	if strings.Contains(path, "{date}") {
		date = e.Service.Text("DateFormat")
	}
	if strings.Contains(path, "{time}") {
		clock = e.Service.Text("TimeFormat")
	}
	return date, clock
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// PlainName returns a form of name that is safe for a folder or a hub. If nothing is left, it returns otherwise.
func PlainName(name, otherwise string) string {
	name = strings.Trim(notInName.ReplaceAllString(name, "-"), "-_")
	if name == "" {
		return otherwise
	}
	return name
}

// TimeSpan reads hh:mm:ss, with any days before it. It returns 0 for anything else.
func TimeSpan(text string) time.Duration {
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == '.' })
	if len(parts) < 3 || len(parts) > len(units) {
		return 0
	}
	units = units[len(units)-len(parts):]
	var span time.Duration
	for i, part := range parts {
		n, err := strconv.Atoi(part)
		if err != nil {
			return 0
		}
		span += time.Duration(n) * units[i]
	}
	return span
}
