package fake

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// defaultCollation is that of a new Azure SQL database, and so of OPENJSON's columns.
const defaultCollation = "SQL_Latin1_General_CP1_CI_AS"

// compared returns the same text for values that the column takes for equal.
// Trailing blanks count under no collation, not even a binary one.
func (c sqlColumn) compared(text string) string {
	if instant, err := time.Parse(time.RFC3339, text); err == nil && c.kind == "datetimeoffset" {
		return instant.UTC().String()
	}
	if strings.Contains(c.collation, "_CI") || c.kind == "uniqueidentifier" {
		text = strings.ToLower(text)
	}
	if strings.Contains(c.collation, "_AI") {
		isAccent := func(r rune) bool { return unicode.Is(unicode.Mn, r) }
		text = string(slices.DeleteFunc([]rune(norm.NFD.String(text)), isAccent))
	}
	return strings.TrimRight(text, " ")
}

var (
	// sourceCollation finds the collation that a MERGE gives a column of OPENJSON.
	sourceCollation = regexp.MustCompile(`(\w+) COLLATE (\w+) AS \w+`)
	// sourceCast finds the type in which a MERGE compares a column of OPENJSON.
	sourceCast = regexp.MustCompile(`= CAST\(s\.(\w+) AS (\w+)`)
)

// byColumn returns the second group of each match, by the first.
func byColumn(pattern *regexp.Regexp, statement string) map[string]string {
	found := map[string]string{}
	for _, match := range pattern.FindAllStringSubmatch(statement, -1) {
		found[match[1]] = match[2]
	}
	return found
}

// compileMerge does the server's checks of the text that a MERGE compares with the table's.
// names and wires are the statement's columns, and their matches of wireTypes.
func (s *SQLServer) compileMerge(t *sqlTable, statement string, names []string, wires [][]string) *sqlError {
	collations, casts := byColumn(sourceCollation, statement), byColumn(sourceCast, statement)
	for _, c := range t.columns {
		i := slices.Index(names, c.name)
		if i < 0 || !c.isText() {
			continue
		}
		source, _, _ := strings.Cut(wires[i][0], " ")
		kind := cmp.Or(casts[source], wires[i][1])
		collation := cmp.Or(collations[source], defaultCollation)
		if collation != c.collation {
			message := fmt.Sprintf("Cannot resolve the collation conflict between %q and %q.", collation, c.collation)
			return &sqlError{468, message, false}
		}
		convertsColumn := kind[0] == 'n' && c.kind[0] != 'n'
		if convertsColumn && slices.Contains(t.key, c.name) {
			s.scans++
		}
	}
	return nil
}

// Scans counts the statements that would read a whole table, because they compare a varchar key with nvarchar.
func (s *SQLServer) Scans() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.scans
}
