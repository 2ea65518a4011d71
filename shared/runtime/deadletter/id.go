package deadletter

import (
	"fmt"
	"net/url"
	"regexp"
)

// These functions pick letters by their ids alone, which saves reading them. See [Letter.Name].

// Undecoded returns the ids of the letters whose body, from a source, could not be read.
func Undecoded(ids []string, source string) []string {
	return matching(ids, `^[^_]+_`+regexp.QuoteMeta(url.QueryEscape(source))+`_\d+_`+string(Decode)+`(_|$)`)
}

// MissedBy returns the ids of the letters that are an output's alone.
func MissedBy(ids []string, output string) []string {
	stages := fmt.Sprintf("(%s|%s|%s)", Query, Step, Output)
	return matching(ids, `_\d+_`+stages+`_`+regexp.QuoteMeta(url.QueryEscape(output))+`_\d+_\d+(_|$)`)
}

func matching(ids []string, pattern string) (found []string) {
	matches := regexp.MustCompile(pattern).MatchString
	for _, id := range ids {
		if matches(id) {
			found = append(found, id)
		}
	}
	return found
}
