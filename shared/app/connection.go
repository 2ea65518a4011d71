package app

import (
	"fmt"
	"strings"
)

// addressSuffixes are the settings that say where a connection by identity leads.
var addressSuffixes = []string{
	"fullyQualifiedNamespace", "accountName", "blobServiceUri", "tableServiceUri", "serviceUri", "accountEndpoint", "server", "endpoint",
}

// A connection is an app setting X, or the settings X__... of an identity.
type connection struct {
	name     string
	settings func(string) string
}

func (s *Services) connection(name string) connection { return connection{name, s.options.Settings} }

func (c connection) secret() string { return strings.TrimSpace(c.settings(c.name)) }

// part returns the first of the settings X__suffix that is set.
func (c connection) part(suffixes ...string) string {
	for _, suffix := range suffixes {
		if text := strings.TrimSpace(c.settings(c.name + "__" + suffix)); text != "" {
			return text
		}
	}
	return ""
}

func (c connection) isSet() bool {
	return c.secret() != "" || c.part(addressSuffixes...) != "" || c.part("credential") != ""
}

// missing says which settings would do.
func (c connection) missing(what string, suffixes ...string) error {
	return fmt.Errorf("the app setting %[1]s is not set: give it %[2]s, or set %[1]s__%[3]s to use an identity",
		c.name, what, strings.Join(suffixes, " and "+c.name+"__"))
}

// malformed replaces a parser's error, which can quote the secret.
func (c connection) malformed(err error, form string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the app setting %s must be %s", c.name, form)
}
