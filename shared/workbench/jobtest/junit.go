package jobtest

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Suite   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit saves results in the XML that build servers read.
func WriteJUnit(path string, results []Result) error {
	var report struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for i, r := range results {
		if i == 0 || r.Suite != results[i-1].Suite {
			report.Suites = append(report.Suites, junitSuite{Name: r.Suite})
		}
		suite := &report.Suites[len(report.Suites)-1]
		c := junitCase{Suite: r.Suite, Name: r.Name, Seconds: float64(r.Took.Milliseconds()) / 1000}
		if r.Failure != "" {
			firstLine, _, _ := strings.Cut(r.Failure, "\n")
			c.Failure = &junitFailure{firstLine, r.Failure}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(xml.Header+string(text)+"\n"), 0o644)
}
