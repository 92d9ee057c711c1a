package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
	"github.com/pleat/pleat/internal/lab/messagetest"
)

const (
	// partsPerWindow keeps each step small enough for an agent to see the window coming.
	partsPerWindow = 12
	// maxPartTokens stays under the size at which agents truncate a tool's output.
	maxPartTokens = 4000
	tokensPerLine = 14
)

// parts are the files that the agent is made to read, numbered from 0.
type parts struct {
	dir   string
	count int
}

func (p parts) path(i int) string { return filepath.Join(p.dir, fmt.Sprintf("part-%03d.txt", i+1)) }

// end is a file of one line, which is read in each turn after the first.
func (p parts) end() string { return filepath.Join(p.dir, "end.txt") }

// proof opens and closes part i, and appears nowhere else.
func proof(i int) string { return fmt.Sprintf("This is part %d of the log.", i+1) }

// writeParts fills dir with text of so many windows in all.
func writeParts(dir string, window int, windows float64) (parts, error) {
	tokens := min(max(window/partsPerWindow, 1), maxPartTokens)
	p := parts{dir, int(windows*float64(window))/tokens + 1}
	for i := range p.count {
		if err := os.WriteFile(p.path(i), []byte(partText(i, tokens)), 0o600); err != nil {
			return p, err
		}
	}
	return p, os.WriteFile(p.end(), []byte("There are no more parts.\n"), 0o600)
}

func partText(i, tokens int) string {
	random := rand.New(rand.NewPCG(uint64(i), 0))
	lines := []string{proof(i)}
	for tokens > 0 {
		line := messagetest.Prose(random, tokensPerLine)
		lines = append(lines, line)
		tokens -= fake.Count(line) + 1
	}
	if i == 0 {
		lines = slices.Insert(lines, len(lines)/2, fact)
	}
	return strings.Join(append(lines, proof(i)), "\n") + "\n"
}
