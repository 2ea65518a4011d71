package sqltable

import (
	"fmt"
	"strings"
)

// Preparation returns the statements that make an output's tables and let user
// write to them, one to run at a time.
func Preparation(c Config, user string) []string {
	quote := bracket
	if c.Postgres {
		quote = doubleQuote
	}
	var statements []string
	for statement := range strings.SplitSeq(Definition(c), ";\n\n") {
		if !strings.HasPrefix(statement, "--") {
			statements = append(statements, strings.TrimSuffix(statement, ";\n")+";")
		}
	}
	rights := "SELECT, INSERT"
	if len(c.Key) > 0 {
		rights += ", UPDATE"
	}
	return append(statements,
		fmt.Sprintf("GRANT SELECT, INSERT, UPDATE ON %s TO %s;", marksTable, quote(user)),
		fmt.Sprintf("GRANT %s ON %s TO %s;", rights, quoteName(c.Table, quote), quote(user)))
}
