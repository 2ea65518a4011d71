package syntax

import (
	"maps"
	"slices"
	"strings"
)

// reserved words cannot be bare names, except after a dot or AS.
var reserved = setOf(`SELECT FROM WHERE HAVING INTO UNION EXCEPT INTERSECT JOIN INNER LEFT RIGHT FULL CROSS OUTER ON
	AND OR NOT IN IS LIKE BETWEEN CASE WHEN THEN ELSE END AS WITH CREATE NULL OVER BY DISTINCT`)

// clauseStarts are the words that are keywords only before a certain token.
var clauseStarts = map[string]string{
	"GROUP":           "BY",
	"ORDER":           "BY",
	"TIMESTAMP":       "BY",
	"PARTITION":       "BY",
	"LIMIT":           "DURATION",
	"AFTER":           "MATCH",
	"MATCH_RECOGNIZE": "(",
	"PATTERN":         "(",
}

// startsClause reports whether a word is a keyword because of the token after it.
func startsClause(word, next token) bool {
	follower, canStart := clauseStarts[word.key]
	return canStart && next.key == follower
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Keywords lists the words of the grammar, for completion.
func Keywords() []string {
	words := append(slices.Collect(maps.Keys(reserved)), "APPLY")
	for word, follower := range clauseStarts {
		words = append(words, strings.TrimSuffix(word+" "+follower, " ("))
	}
	slices.Sort(words)
	return words
}
