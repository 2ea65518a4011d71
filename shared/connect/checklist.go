package connect

import (
	"fmt"
	"slices"
	"strings"

	"sluice/shared/connect/kit/asa"
)

// A Checklist is what the import of one job leaves for a person to do.
type Checklist struct {
	Settings []Setting // the app settings to fill in
	Notes    []string  // what was not carried over, or needs a look
}

// A Setting is an app setting that a connection names.
type Setting struct {
	Name, Holds string

	base    string // the name, without its number
	account string // tells two accounts of one service apart
}

// Note adds a note, unless the list has it already.
func (c *Checklist) Note(format string, args ...any) {
	c.Notes = AddName(c.Notes, fmt.Sprintf(format, args...))
}

// Text returns the first of some settings that is there, and notes one that has no value yet.
// The setting must be no secret, since its value goes into job.yaml.
func (c *Checklist) Text(owner string, s asa.Settings, names ...string) string {
	if s.Unknown(names...) {
		c.Note("%s: %s is known only when the template is deployed; set it in job.yaml", owner, names[0])
	}
	return s.Text(names...)
}

// Connection returns the app setting for the account that the named settings of s identify.
// A service's first account gets the name base, and the next ones base2, base3 and so on.
func (c *Checklist) Connection(base, holds string, s asa.Settings, names ...string) string {
	var identifiers, shown []string
	for _, name := range names {
		identifiers = append(identifiers, strings.ToLower(s.Get(name).String()))
		if text := s.Text(name); text != "" {
			shown = append(shown, text)
		}
	}
	account := strings.Join(identifiers, "/")

	siblings := slices.DeleteFunc(slices.Clone(c.Settings), func(other Setting) bool { return other.base != base })
	for _, sibling := range siblings {
		if sibling.account == account {
			return sibling.Name
		}
	}
	name := base
	if len(siblings) > 0 {
		name = fmt.Sprint(base, len(siblings)+1)
	}
	holds = strings.TrimSpace(holds + " " + strings.Join(shown, "/"))
	c.Settings = append(c.Settings, Setting{Name: name, Holds: holds, base: base, account: account})
	return name
}
