package report

import (
	"encoding/xml"
	"fmt"
	"io"
)

// A Suite is a named group of JUnit cases.
type Suite struct {
	Name  string `xml:"name,attr"`
	Cases []Case `xml:"testcase"`
}

// A Case has passed unless it has a Failure or is Skipped.
type Case struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Failure *Message `xml:"failure"`
	Skipped *Message `xml:"skipped"`
	Output  string   `xml:"system-out,omitempty"`
}

// A Message is a line, and any details.
type Message struct {
	Line    string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// writeJUnit prints the suites as the XML document that CI systems read.
func writeJUnit(w io.Writer, suites []Suite) error {
	type counted struct {
		Suite
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Skipped  int `xml:"skipped,attr"`
	}
	var document struct {
		XMLName xml.Name  `xml:"testsuites"`
		Suites  []counted `xml:"testsuite"`
	}
	for _, suite := range suites {
		s := counted{Suite: suite, Tests: len(suite.Cases)}
		for _, c := range suite.Cases {
			if c.Failure != nil {
				s.Failures++
			} else if c.Skipped != nil {
				s.Skipped++
			}
		}
		document.Suites = append(document.Suites, s)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
