package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"sluice/shared/testkit/apptest"
)

var (
	// codeBlock gives the line of prose before a block, the block's language, and its text.
	codeBlock = regexp.MustCompile("(?m)^(?:(.*)\n\n)?```(\\w*)\n((?s:.*?))^```$")
	// namedFile gives the path with which a line of prose introduces a file's text.
	namedFile = regexp.MustCompile("`([^`]+)`:$")
	// promptedCommand gives a command, and the lines that it prints.
	promptedCommand = regexp.MustCompile(`(?m)^\$ (.*)\n((?:[^$].*\n)*)`)
	// readsOnly matches the commands that can be repeated until the job has caught up.
	readsOnly = regexp.MustCompile(`^sluice (rows|status|deadletters list)\b`)
)

// TestTheTutorial does what the page tells its reader to do. A console block holds commands and
// their output, a text block holds lines that dev logs, and any other block is a file to save.
func TestTheTutorial(t *testing.T) {
	blocks := codeBlock.FindAllStringSubmatch(readPage(t, "../docs/guides/tutorial.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no blocks")
	}
	reader := tutorialReader{shell: newShell(t)}
	for _, block := range blocks {
		introduction, language, text := block[1], block[2], block[3]
		switch language {
		case "console":
			reader.typeCommands(text)
		case "text":
			reader.awaitLog(text)
		default:
			reader.save(introduction, text)
		}
	}
}

type tutorialReader struct{ *shell }

func (r tutorialReader) save(introduction, text string) {
	name := namedFile.FindStringSubmatch(introduction)
	if name == nil {
		r.t.Fatalf("the line before this block names no file:\n%s", text)
	}
	apptest.WriteFiles(r.t, r.dir, map[string]string{name[1]: text})
}

func (r tutorialReader) typeCommands(block string) {
	commands := promptedCommand.FindAllStringSubmatch(block, -1)
	if len(commands) == 0 {
		r.t.Fatalf("this block has no command:\n%s", block)
	}
	for _, command := range commands {
		r.typeCommand(command[1], command[2])
	}
}

func (r tutorialReader) typeCommand(line, want string) {
	words := strings.Fields(line)
	isLinuxHandler := runtime.GOOS == "linux" && runtime.GOARCH == "amd64"
	switch {
	case words[0] == "cd":
		r.dir = filepath.Join(r.dir, words[1])
	case words[0] != "sluice":
		r.t.Fatalf("cannot run %q", line)
	case words[1] == "deploy" && !strings.Contains(line, " --dry-run"):
		r.t.Fatalf("%q would reach Azure", line)
	case words[1] == "deploy" && !isLinuxHandler:
		r.t.Skip("the last step needs a build for Linux on amd64")
	case words[1] == "dev":
		port := freePort(r.t)
		r.start(port, append(words[1:], "--port", port)...)
		r.awaitLog(strings.ReplaceAll(want, "7071", port))
	case readsOnly.MatchString(line):
		r.eventually(func() error { return r.compareOutput(words[1:], want) })
	default:
		if err := r.compareOutput(words[1:], want); err != nil {
			r.t.Fatal(err)
		}
	}
}

// compareOutput runs a command, which must succeed and show in a terminal what the page shows.
func (r tutorialReader) compareOutput(args []string, want string) error {
	got, err := r.command(args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("sluice %s: %w\n%s", strings.Join(args, " "), err, got)
	}
	if !matchesPage(string(got), want) {
		return fmt.Errorf("sluice %s printed:\n%sbut the page has:\n%s", strings.Join(args, " "), got, want)
	}
	return nil
}

func (r tutorialReader) awaitLog(want string) {
	r.eventually(func() error {
		log, err := os.ReadFile(filepath.Join(r.dir, "log"))
		if err != nil {
			return err
		}
		if !matchesPage(string(log), "...\n"+want+"...\n") {
			return fmt.Errorf("dev has not printed:\n%s", want)
		}
		return nil
	})
}

// matchesPage compares whole texts. On the page, "..." stands for any text within a line, and
// a line of "..." for any lines.
func matchesPage(got, page string) bool {
	pattern := ""
	for line := range strings.Lines(page) {
		if line == "...\n" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`)
		}
	}
	return regexp.MustCompile("^" + pattern + "$").MatchString(filepath.ToSlash(got))
}
