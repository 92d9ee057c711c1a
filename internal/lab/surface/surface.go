// Package surface holds what users rely on to a file that records it, one promise a line.
package surface

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the record of the API or the command line, or what is generated in the docs")

// Compare fails the test unless the file holds just these lines. With -update it writes them there.
func Compare(t *testing.T, path string, lines []string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' })
	if gone := without(recorded, lines); gone != "" {
		t.Errorf("%s promises this, which is gone or has changed; users may rely on it:\n%s", path, gone)
	}
	if added := without(lines, recorded); added != "" {
		t.Errorf("%s lacks this; if it is worth keeping for good, run this test with -update:\n%s", path, added)
	}
}

// Rewrite fails the test unless a file holds the text. With -update it writes it there.
func Rewrite(t *testing.T, path, text string) {
	t.Helper()
	recorded, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	diff := cmp.Diff(strings.ReplaceAll(string(recorded), "\r\n", "\n"), text)
	if diff == "" {
		return
	}
	if !*update {
		t.Errorf("%s is out of date; run this test with -update:\n%s", path, diff)
	} else if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func without(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "\n")
}
