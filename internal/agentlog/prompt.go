package agentlog

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/message"
)

const (
	// openingMessages is how many may come before the one that describes the agent's surroundings.
	openingMessages = 8
	maxFolderBytes  = 1024
)

// folderLabels are what agents write before their folder, as it stands in JSON.
// Finding them there spares each request the decoding of its prompt.
var folderLabels = [][]byte{
	[]byte(`Primary working directory: `),    // Claude Code
	[]byte(`<cwd>`),                          // Codex
	[]byte(`Working directory: `),            // opencode, and Claude Code's subagents
	[]byte(`Current working directory: `),    // pi
	[]byte(`Workspace Directories:**\n  - `), // Gemini CLI
}

// absolutePath matches one in a JSON string, up to the end of its line or its tag.
var absolutePath = regexp.MustCompile(`^(/|\\/|[A-Za-z]:|\\\\\\\\)([^"\\<]|\\[^nr])*`)

// StatedFolder returns the working directory that a known agent tells its model in a request, or nothing.
func StatedFolder(d *api.Document) string {
	replied := false
	for _, m := range slices.Concat(d.Preamble, d.Messages[:min(len(d.Messages), openingMessages)]) {
		// A compaction may keep a reply ahead of it. Any other text that late could be a file's.
		replied = replied || m.Role == message.Assistant
		if replied && m.Role != message.System {
			continue
		}
		for _, label := range folderLabels {
			_, rest, _ := bytes.Cut(m.Raw, label)
			if path := absolutePath.Find(rest[:min(len(rest), maxFolderBytes)]); path != nil {
				return unquote(slices.Concat([]byte(`"`), path, []byte(`"`)))
			}
		}
	}
	return ""
}
