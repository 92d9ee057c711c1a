package agentlog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var pi = &Agent{
	Name: "pi", Command: "pi",
	wrote: func(m *marks) bool {
		return unquote(m.Type) == "session" && bool(m.Folder) || m.Type != nil && bool(m.ParentID)
	},
	read:     readPi,
	sessions: piSessions,
}

type piRow struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Parent    jsontext.Value  `json:"parentId"`
	Timestamp string          `json:"timestamp"`
	Folder    string          `json:"cwd"`
	Summary   string          `json:"summary"`
	Content   content[piPart] `json:"content"`
	Message   piMessage       `json:"message"`
}

type piMessage struct {
	Role       string          `json:"role"`
	Content    content[piPart] `json:"content"`
	API        string          `json:"api"`
	Model      string          `json:"model"`
	StopReason string          `json:"stopReason"`
	CallID     string          `json:"toolCallId"`
	Failed     bool            `json:"isError"`
	// These are of a command that the user ran.
	Command  string `json:"command"`
	Output   string `json:"output"`
	ExitCode int    `json:"exitCode"`
	Private  bool   `json:"excludeFromContext"`
}

type piPart struct {
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	Thinking  string         `json:"thinking"`
	Signature string         `json:"thinkingSignature"`
	Redacted  bool           `json:"redacted"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Data      string         `json:"data"`
	MediaType string         `json:"mimeType"`
}

const piAnthropic = "anthropic-messages"

func readPi(log *Log, rows []row) ([]byte, error) {
	var all tree[*piRow]
	for _, raw := range rows {
		r := new(piRow)
		if err := raw.decode(r); err != nil {
			return nil, err
		}
		if r.Type == "session" {
			log.Folder = r.Folder
		} else {
			all.add(r.ID, r.Parent, r)
		}
	}
	var t transcript
	var api string
	for _, r := range all.branch(len(all.nodes) - 1) {
		log.wroteAt(r.Timestamp)
		switch {
		case r.Type == "message":
			r.Message.addTo(&t)
			api, log.Model = cmp.Or(r.Message.API, api), cmp.Or(r.Message.Model, log.Model)
		case r.Type == "custom_message":
			t.user(piBlocks(r.Content, "")...)
		case r.Type == "compaction" && t.replied():
			log.Compactions++
		case r.Type == "compaction", r.Type == "branch_summary":
			t.user(text("<summary>\n" + r.Summary + "\n</summary>"))
		case r.Message.Role != "":
			log.unknownKind(r.Type)
		}
	}
	if api == piAnthropic {
		return t.anthropic()
	}
	return t.chat()
}

func (m *piMessage) addTo(t *transcript) {
	blocks := piBlocks(m.Content, m.API)
	switch m.Role {
	case "assistant":
		if m.StopReason != "error" && m.StopReason != "aborted" { // pi never sends those again
			t.reply(blocks...)
		}
	case "toolResult":
		t.user(result(m.CallID, m.Failed, blocks...))
	case "bashExecution":
		if !m.Private {
			t.user(text(fmt.Sprintf("<bash-input>%s</bash-input>\n<bash-stdout>%s\nexit code %d</bash-stdout>", m.Command, m.Output, m.ExitCode)))
		}
	default:
		t.user(blocks...)
	}
}

func piBlocks(parts []piPart, api string) []block {
	blocks := make([]block, len(parts))
	for i, p := range parts {
		switch p.Type {
		case "thinking":
			blocks[i] = block{kind: thinkingBlock, text: p.Thinking}
			if api == piAnthropic && !p.Redacted {
				blocks[i].signature = p.Signature
			}
		case "toolCall":
			blocks[i] = call(p.ID, p.Name, p.Arguments)
		case "image":
			blocks[i] = media(p.MediaType, p.Data)
		default:
			blocks[i] = text(p.Text)
		}
	}
	return blocks
}

func piSessions(home, folder string) []session {
	if shared := os.Getenv("PI_CODING_AGENT_SESSION_DIR"); shared != "" {
		return startedIn(folder, sessionsIn(shared, "*.jsonl"))
	}
	name := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(folder, "/"))
	return sessionsIn(filepath.Join(folderIn("PI_CODING_AGENT_DIR", home, ".pi", "agent"), "sessions", "--"+name+"--"), "*.jsonl")
}
