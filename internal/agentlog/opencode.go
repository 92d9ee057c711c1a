package agentlog

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

var opencode = &Agent{
	Name: "opencode", Command: "opencode",
	wrote:    func(m *marks) bool { return bool(m.Info && m.Messages) },
	read:     readOpencode,
	sessions: opencodeSessions,
}

// An opencodeSession is what "opencode export" prints, and what its database holds.
type opencodeSession struct {
	Info struct {
		Parent string `json:"parentID"`
		Folder string `json:"directory"`
		Time   struct {
			Updated int64 `json:"updated"`
		} `json:"time"`
		// Revert is where the user undid the session. What follows stays until the next prompt.
		Revert struct {
			Message string `json:"messageID"`
			Part    string `json:"partID"`
		} `json:"revert"`
	} `json:"info"`
	Messages []opencodeMessage `json:"messages"`
}

type opencodeMessage struct {
	Info struct {
		ID       string `json:"id"`
		Role     string `json:"role"`
		Model    string `json:"modelID"`
		Provider string `json:"providerID"`
		// Summary is true for a compaction's, and an object in a user's message.
		Summary jsontext.Value `json:"summary"`
		Error   *struct {
			Name string `json:"name"`
		} `json:"error"`
	} `json:"info"`
	Parts []opencodePart `json:"parts"`
}

type opencodePart struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Text     string `json:"text"`
	Ignored  bool   `json:"ignored"`
	Overflow bool   `json:"overflow"`
	Metadata struct {
		Continues bool `json:"compaction_continue"`
		Anthropic struct {
			Signature string `json:"signature"`
		} `json:"anthropic"`
	} `json:"metadata"`
	MediaType string `json:"mime"`
	URL       string `json:"url"`
	Tool      string `json:"tool"`
	CallID    string `json:"callID"`
	// A result that opencode has pruned keeps its output here.
	State struct {
		Status      string         `json:"status"`
		Input       jsontext.Value `json:"input"`
		Output      string         `json:"output"`
		Error       string         `json:"error"`
		Attachments []opencodePart `json:"attachments"`
	} `json:"state"`
}

func readOpencode(log *Log, rows []row) ([]byte, error) {
	if len(rows) > 1 {
		return nil, errors.New("more follows the export: give one session at a time")
	}
	var s opencodeSession
	if err := rows[0].decode(&s); err != nil {
		return nil, err
	}
	return s.write(log)
}

func (s *opencodeSession) write(log *Log) ([]byte, error) {
	log.Folder, log.subagent = s.Info.Folder, s.Info.Parent != ""
	if updated := s.Info.Time.Updated; updated > 0 {
		log.Time = time.UnixMilli(updated)
	}
	var t transcript
	var prompt string // the user's latest
	anthropic, overflowed := false, false
	for _, m := range s.live() {
		switch {
		case m.Info.Summary.Kind() == 't' && len(t.exchanges) > 0:
			log.Compactions++
		case m.Info.Summary.Kind() == 't':
			t.user(opencodeBlocks(m.Parts)...)
		case m.Info.Role == "user":
			blocks := opencodeBlocks(m.Parts)
			// After an overflow, opencode compacts and then repeats the prompt.
			typed := join(blocks, textBlock)
			if !overflowed || typed != prompt {
				t.user(blocks...)
			}
			prompt = cmp.Or(typed, prompt)
			overflowed = slices.ContainsFunc(m.Parts, func(p opencodePart) bool { return p.Overflow })
		case m.Info.Role != "assistant":
			log.unknownKind(m.Info.Role)
		case m.Info.Error == nil || m.Info.Error.Name == "MessageAbortedError": // it sends no other failed reply again
			m.addReplyTo(&t)
			log.Model = m.Info.Model
			anthropic = m.Info.Provider == "anthropic" || strings.Contains(m.Info.Model, "claude")
		}
	}
	if anthropic {
		return t.anthropic()
	}
	return t.chat()
}

// live returns the messages that the user has not undone.
func (s *opencodeSession) live() []opencodeMessage {
	revert := s.Info.Revert
	i := slices.IndexFunc(s.Messages, func(m opencodeMessage) bool { return m.Info.ID == revert.Message })
	if revert.Message == "" || i < 0 {
		return s.Messages
	}
	m := &s.Messages[i]
	part := slices.IndexFunc(m.Parts, func(p opencodePart) bool { return p.ID == revert.Part })
	if revert.Part == "" || part < 0 {
		return s.Messages[:i]
	}
	m.Parts = m.Parts[:part]
	return s.Messages[:i+1]
}

// addReplyTo adds a reply and its results. In older sessions one message holds several steps.
func (m *opencodeMessage) addReplyTo(t *transcript) {
	for parts := m.Parts; len(parts) > 0; {
		end := 1 + slices.IndexFunc(parts[1:], func(p opencodePart) bool { return p.Type == "step-start" })
		if end == 0 {
			end = len(parts)
		}
		t.reply(opencodeBlocks(parts[:end])...)
		for _, p := range parts[:end] {
			switch p.State.Status {
			case "completed":
				t.user(result(p.CallID, false, append([]block{text(p.State.Output)}, opencodeBlocks(p.State.Attachments)...)...))
			case "error":
				t.user(result(p.CallID, true, text(p.State.Error)))
			}
		}
		parts = parts[end:]
	}
}

func opencodeBlocks(parts []opencodePart) []block {
	var blocks []block
	for _, p := range parts {
		switch {
		case p.Type == "text" && !p.Ignored && !p.Metadata.Continues:
			blocks = append(blocks, text(p.Text))
		case p.Type == "reasoning":
			blocks = append(blocks, block{kind: thinkingBlock, text: p.Text, signature: p.Metadata.Anthropic.Signature})
		case p.Type == "tool":
			blocks = append(blocks, call(p.CallID, p.Tool, p.State.Input))
		case p.Type == "file" && p.MediaType != "text/plain": // a text part has what such a file holds
			if _, data, ok := strings.Cut(p.URL, ";base64,"); ok {
				blocks = append(blocks, media(p.MediaType, data))
			}
		}
	}
	return blocks
}
