package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestManualCommandsParse(t *testing.T) {
	shown := regexp.MustCompile(`(?m)^go run \./internal/lab/release([^#\n]*)`)
	for _, page := range []string{"your-agent.md", "dev/releasing.md"} {
		text, err := os.ReadFile("../../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		matches := shown.FindAllStringSubmatch(string(text), -1)
		if len(matches) == 0 {
			t.Errorf("%s does not show the command", page)
		}
		for _, match := range matches {
			parser := kong.Must(&command{}, kong.Vars{"targets": strings.Join(allTargets(), ",")})
			if _, err := parser.Parse(strings.Fields(match[1])); err != nil {
				t.Errorf("%s shows %q: %v", page, match[0], err)
			}
		}
	}
}
