// Package docs holds the manual, and the tests of its links and line lengths.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan  = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// notInAnchor matches what GitHub leaves out when it makes an anchor of a heading.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func pages(t *testing.T) []string {
	t.Helper()
	var all []string
	patterns := []string{"../*.md", "../examples/*/*.md", "*.md", "*/*.md"}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		if err != nil || len(paths) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		all = append(all, paths...)
	}
	return all
}

// prose returns a page without its code blocks.
func prose(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(strings.ReplaceAll(string(page), "\r\n", "\n"), "")
}

func anchors(page string) []string {
	var all []string
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	for _, page := range pages(t) {
		text := codeSpan.ReplaceAllString(prose(t, page), "")
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(match[1], "://") {
				checkLink(t, page, match[1])
			}
		}
	}
}

func checkLink(t *testing.T, page, address string) {
	t.Helper()
	file, anchor, hasAnchor := strings.Cut(address, "#")
	target := page
	if file != "" {
		target = filepath.Join(filepath.Dir(page), file)
	}
	if _, err := os.Stat(target); err != nil {
		t.Errorf("%s links to %s: %v", page, address, err)
	} else if hasAnchor && !slices.Contains(anchors(prose(t, target)), anchor) {
		t.Errorf("%s links to %s, which is not a heading", page, address)
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	index := prose(t, "README.md")
	for _, page := range pages(t) {
		isInManual := page != "README.md" && !strings.HasPrefix(page, "..")
		if isInManual && !strings.Contains(index, "("+filepath.ToSlash(page)+")") {
			t.Errorf("docs/README.md does not list %s", page)
		}
	}
}

func TestProseStaysWithin120Columns(t *testing.T) {
	for _, page := range pages(t) {
		for line := range strings.SplitSeq(prose(t, page), "\n") {
			isTableRow := strings.HasPrefix(line, "|")
			if !isTableRow && utf8.RuneCountInString(line) > 120 {
				t.Errorf("%s has a long line: %s", page, line)
			}
		}
	}
}
