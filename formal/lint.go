package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/scanner"
)

// Reading a variable takes its name, so it is enough to know every line that has it.
const (
	monitorDeclaration = "var monitor : Monitor"
	monitorUpdate      = "monitor ' = advance ( monitor , step ) ,"
)

var monitorLines = []string{
	"module monitor {", `import monitor . * from "./monitor"`, monitorDeclaration, "monitor ' = FRESH ,", monitorUpdate,
}

// otherVariables is the rest of the state. A second monitor or a history could hide in any more.
var otherVariables = []string{"var world : World", "var last : Step", "var broken : Set [ str ]"}

// lint makes sure that the views have exactly one monitor variable, which only
// its own update reads.
func lint(model fs.FS) error {
	files, err := fs.Glob(model, "*.qnt")
	if err != nil {
		return err
	}
	var findings []error
	seen := map[string]int{}
	for _, file := range files {
		if file == controlsFile || file == inventoryFile { // no view may import them
			continue
		}
		source, err := fs.ReadFile(model, file)
		if err != nil {
			return err
		}
		for i, words := range tokenize(string(source)) {
			seen[strings.Join(words, " ")]++
			if finding := lintLine(words); finding != "" {
				findings = append(findings, fmt.Errorf("%s:%d: %s", file, i+1, finding))
			}
		}
	}
	for _, line := range []string{monitorDeclaration, monitorUpdate} {
		if seen[line] != 1 {
			findings = append(findings, fmt.Errorf("the model has %q %d times, not once", line, seen[line]))
		}
	}
	return errors.Join(findings...)
}

func lintLine(words []string) (finding string) {
	switch line := strings.Join(words, " "); {
	case slices.Contains(monitorLines, line), slices.Contains(otherVariables, line):
	case slices.Contains(words, "var"):
		return "the state is the world, the last step and one monitor, and no more"
	case slices.Contains(words, "monitor"):
		return "only its own update may read the monitor"
	case slices.Contains(words, "import") && (slices.Contains(words, "controls") || slices.Contains(words, "inventory")):
		return "a view may not import a module that is exempt from this lint"
	}
	return ""
}

// tokenize returns the tokens of each line, without comments.
func tokenize(source string) [][]string {
	var s scanner.Scanner
	s.Init(strings.NewReader(source))
	s.Mode = scanner.ScanIdents | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	s.Error = func(*scanner.Scanner, string) {} // syntax is for Quint to judge
	lines := make([][]string, strings.Count(source, "\n")+1)
	for s.Scan() != scanner.EOF {
		lines[s.Line-1] = append(lines[s.Line-1], s.TokenText())
	}
	return lines
}
