package builtin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Like compiles a LIKE pattern: % is any run of characters, _ is any one, and
// [a-c] and [^a-c] are sets. escape is the ESCAPE character, or 0.
func Like(pattern string, escape rune) func(string) bool {
	if !strings.ContainsAny(pattern, "_[") && (escape == 0 || !strings.ContainsRune(pattern, escape)) {
		return likeLiterals(strings.Split(pattern, "%"))
	}
	return regexp.MustCompile("^" + likeExpression(pattern, escape) + "$").MatchString
}

// likeLiterals matches text that is the parts with anything between them.
func likeLiterals(parts []string) func(string) bool {
	first, last := parts[0], parts[len(parts)-1]
	if len(parts) == 1 {
		return func(s string) bool { return s == first }
	}
	middle := parts[1 : len(parts)-1]
	return func(s string) bool {
		s, ok := strings.CutPrefix(s, first)
		for i := 0; ok && i < len(middle); i++ {
			_, s, ok = strings.Cut(s, middle[i])
		}
		return ok && strings.HasSuffix(s, last)
	}
}

// likeExpression translates a LIKE pattern to a regular expression.
func likeExpression(pattern string, escape rune) string {
	var re strings.Builder
	re.WriteString("(?s)")
	for chars := []rune(pattern); len(chars) > 0; chars = chars[1:] {
		switch c := chars[0]; {
		case c == escape && escape != 0 && len(chars) > 1:
			chars = chars[1:]
			re.WriteString(regexp.QuoteMeta(string(chars[0])))
		case c == '%':
			re.WriteString(".*")
		case c == '_':
			re.WriteString(".")
		case c == '[' && slices.Index(chars, ']') > 1:
			end := slices.Index(chars, ']')
			re.WriteString(likeSet(chars[1:end]))
			chars = chars[end:]
		default:
			re.WriteString(regexp.QuoteMeta(string(c)))
		}
	}
	return re.String()
}

func likeSet(set []rune) string {
	class := "["
	if len(set) > 1 && set[0] == '^' {
		class, set = "[^", set[1:]
	}
	for ; len(set) > 0; set = set[1:] {
		low, high := set[0], set[0]
		if len(set) > 2 && set[1] == '-' {
			high, set = max(low, set[2]), set[2:]
		}
		class += fmt.Sprintf(`\x{%x}-\x{%x}`, low, high)
	}
	return class + "]"
}
