package builtin

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLike(t *testing.T) {
	for _, c := range []struct{ pattern, matches, fails string }{
		{"a%", "ab", "ba"},
		{"%a", "ba", "ab"},
		{"a%a", "aa", "a"},
		{"%a%b%", "xaxb", "ba"},
		{"a", "a", "A"},
		{"_.%", "é.\n", "éx"},
		{"[a-c][^x]", "by", "bx"},
		{"[%]", "%", "a"},
		{"a[", "a[", "a"},
		{"1!%", "1%", "12"},
	} {
		if like := Like(c.pattern, '!'); !like(c.matches) || like(c.fails) {
			t.Errorf("%q must match %q and not %q", c.pattern, c.matches, c.fails)
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(parts ...string) (s string) {
		for range random.IntN(6) {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	for range 5000 {
		pattern := join("a", "é", "%", "%", "_", "[^é]", "[a-b]")
		s := join("a", "b", "é")
		expression := strings.NewReplacer("%", ".*", "_", ".").Replace(pattern)
		want := regexp.MustCompile("^" + expression + "$").MatchString(s)
		if Like(pattern, 0)(s) != want {
			t.Fatalf("%q LIKE %q must be %v", s, pattern, want)
		}
	}
}

func FuzzLike(f *testing.F) {
	f.Add("a[^b-é]_%![")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		Like(text, '!')(text) // any pattern compiles and runs

		escaped := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_", "[", "![").Replace(text)
		like := Like(escaped, '!')
		if !like(text) || like(text+"x") {
			t.Fatalf("%q must match %q and nothing longer", escaped, text)
		}
	})
}
