package agentlog

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var gemini = &Agent{
	Name: "Gemini CLI", Command: "gemini",
	wrote:    func(m *marks) bool { return bool(m.SessionID && m.ProjectHash) },
	read:     readGemini,
	sessions: geminiSessions,
}

// A geminiRow is a header, a message or an edit. Older logs are a header that holds all the messages.
type geminiRow struct {
	geminiMessage
	Kind     string           `json:"kind"`
	Messages []*geminiMessage `json:"messages"`
	Set      *struct {
		Messages []*geminiMessage `json:"messages"`
	} `json:"$set"`
	RewindTo string `json:"$rewindTo"`
	// A patch's updates are left out: they shorten old results, or repeat what the rows have.
	Patch *struct {
		Removed []string `json:"removeIds"`
	} `json:"$patch"`
}

type geminiMessage struct {
	ID        string              `json:"id"`
	Type      string              `json:"type"`
	Timestamp string              `json:"timestamp"`
	Model     string              `json:"model"`
	Content   content[geminiPart] `json:"content"`
	Calls     []struct {
		geminiCall
		Result content[geminiPart] `json:"result"`
	} `json:"toolCalls"`
}

type geminiCall struct {
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"args"`
}

type geminiPart struct {
	Text    string      `json:"text"`
	Thought bool        `json:"thought"`
	Call    *geminiCall `json:"functionCall"`
	Result  *struct {
		ID       string         `json:"id"`
		Response jsontext.Value `json:"response"`
		Parts    []geminiPart   `json:"parts"`
	} `json:"functionResponse"`
	Media *struct {
		Type string `json:"mimeType"`
		Data string `json:"data"`
	} `json:"inlineData"`
}

// A geminiHistory is the messages so far.
type geminiHistory struct {
	log      *Log
	messages []*geminiMessage
	index    map[string]int
	// settled counts the messages up to the last edit. A compression writes the
	// whole new history after them, and then removes the old.
	settled int
	// copies has the messages that compressions wrote, by their IDs.
	copies map[string]*geminiMessage
}

func readGemini(log *Log, rows []row) ([]byte, error) {
	h := geminiHistory{log: log, index: map[string]int{}, copies: map[string]*geminiMessage{}}
	for _, raw := range rows {
		var r geminiRow
		if err := raw.decode(&r); err != nil {
			return nil, err
		}
		h.apply(&r)
	}
	var t transcript
	for _, m := range h.messages {
		log.wroteAt(m.Timestamp)
		log.Model = cmp.Or(m.Model, log.Model)
		m.addTo(&t, log)
	}
	log.Folder = geminiFolder(log.Path)
	return t.chat()
}

func (h *geminiHistory) apply(r *geminiRow) {
	switch {
	case r.ID != "":
		h.put(&r.geminiMessage)
		return
	case r.RewindTo != "":
		h.rewind(r.RewindTo)
	case r.Patch != nil && len(r.Patch.Removed) > 0:
		h.remove(r.Patch.Removed)
	case r.Set != nil && r.Set.Messages != nil:
		h.replace(r.Set.Messages)
	default:
		h.log.subagent = h.log.subagent || r.Kind == "subagent"
		for _, m := range r.Messages {
			h.put(m)
		}
	}
	h.settled = len(h.messages)
}

// put adds a message, or replaces the one with its ID.
func (h *geminiHistory) put(m *geminiMessage) {
	if m == nil || h.copies[m.ID] != nil {
		return
	}
	if i, ok := h.index[m.ID]; ok {
		h.messages[i] = m
		return
	}
	h.index[m.ID] = len(h.messages)
	h.messages = append(h.messages, m)
}

func (h *geminiHistory) truncate(length int) {
	for _, m := range h.messages[length:] {
		delete(h.index, m.ID)
	}
	h.messages = h.messages[:length]
}

// rewind drops a message and all after it. A copy stands for the latest original with its words.
func (h *geminiHistory) rewind(id string) {
	if i, ok := h.index[id]; ok {
		h.truncate(i)
		return
	}
	copied := h.copies[id]
	for i := len(h.messages) - 1; i >= 0 && copied != nil; i-- {
		if m := h.messages[i]; m.Type == copied.Type && m.text() == copied.text() {
			h.truncate(i)
			return
		}
	}
}

// remove keeps what a compression removes and drops what it wrote. Any other
// removal counts only at the end, where it takes back a turn.
func (h *geminiHistory) remove(ids []string) {
	removed := map[string]bool{}
	for _, id := range ids {
		removed[id] = true
	}
	// A reply that the model wrote names the model, and its copy does not.
	start := len(h.messages)
	for start > h.settled && h.messages[start-1].Model == "" && !removed[h.messages[start-1].ID] {
		start--
	}
	if written := h.messages[start:]; slices.ContainsFunc(written, func(m *geminiMessage) bool { return m.Type == "gemini" }) {
		for _, m := range written {
			h.copies[m.ID] = m
		}
		h.truncate(start)
		h.log.Compactions++
		return
	}
	for len(h.messages) > 0 && removed[h.messages[len(h.messages)-1].ID] {
		h.truncate(len(h.messages) - 1)
	}
}

// replace takes an edit that gives the whole history, as the additions and removals that it amounts to.
func (h *geminiHistory) replace(messages []*geminiMessage) {
	h.settled = len(h.messages)
	kept := map[string]bool{}
	for _, m := range slices.DeleteFunc(messages, func(m *geminiMessage) bool { return m == nil }) {
		kept[m.ID] = true
		if _, known := h.index[m.ID]; !known {
			h.put(m)
		}
	}
	var removed []string
	for _, m := range h.messages[:h.settled] {
		if !kept[m.ID] {
			removed = append(removed, m.ID)
		}
	}
	if len(removed) > 0 {
		h.remove(removed)
	}
}

func (m *geminiMessage) text() string { return join(geminiBlocks(m.Content), textBlock) }

func (m *geminiMessage) addTo(t *transcript, log *Log) {
	blocks := geminiBlocks(m.Content)
	switch m.Type {
	case "user":
		if len(ofKind(blocks, resultBlock)) > 0 { // the calls have the media that came with them
			blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.kind == mediaBlock })
		}
		t.user(blocks...)
	case "gemini":
		if len(ofKind(blocks, callBlock)) == 0 {
			for _, c := range m.Calls {
				blocks = append(blocks, call(c.ID, c.Name, c.Arguments))
			}
		}
		t.reply(blocks...)
		for _, c := range m.Calls {
			t.user(geminiResult(c.ID, c.Result)...)
		}
	case "info", "warning", "error": // only the user sees these
	default:
		log.unknownKind(m.Type)
	}
}

// geminiResult returns a call's own result, with any media beside it. A call may list its neighbours' too.
func geminiResult(id string, parts []geminiPart) []block {
	if len(parts) == 0 {
		return nil
	}
	answer := result(id, false)
	for _, b := range geminiBlocks(parts) {
		switch {
		case b.kind != resultBlock:
			answer.content = append(answer.content, b)
		case b.id == id || b.id == "":
			answer.content = append(answer.content, b.content...)
		}
	}
	return []block{answer}
}

// geminiBlocks leaves out thoughts, which Gemini CLI does not send back.
func geminiBlocks(parts []geminiPart) []block {
	var blocks []block
	for _, p := range parts {
		switch {
		case p.Call != nil:
			blocks = append(blocks, call(p.Call.ID, p.Call.Name, p.Call.Arguments))
		case p.Result != nil:
			content := append([]block{text(geminiOutput(p.Result.Response))}, geminiBlocks(p.Result.Parts)...)
			blocks = append(blocks, result(p.Result.ID, false, content...))
		case p.Media != nil:
			blocks = append(blocks, media(p.Media.Type, p.Media.Data))
		case !p.Thought:
			blocks = append(blocks, text(p.Text))
		}
	}
	return blocks
}

// geminiOutput returns the text of a response that is only an output, and else its JSON.
func geminiOutput(response jsontext.Value) string {
	var fields map[string]jsontext.Value
	if (row{raw: response}).decode(&fields) == nil && len(fields) == 1 && fields["output"].Kind() == '"' {
		return unquote(fields["output"])
	}
	_ = response.Compact() // it is valid, or absent
	return string(response)
}

// geminiFolder returns the folder whose logs lie at path, which they do not name themselves.
func geminiFolder(path string) string {
	if filepath.Base(filepath.Dir(path)) != "chats" {
		return ""
	}
	folder, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "..", ".project_root")) // older versions have none
	return strings.TrimSpace(string(folder))
}

func geminiSessions(home, folder string) []session {
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(folder)))
	all := sessionsIn(filepath.Join(folderIn("GEMINI_CLI_HOME", home), ".gemini", "tmp"), "*/chats/session-*.json*")
	return slices.DeleteFunc(all, func(s session) bool {
		return geminiFolder(s.path) != folder && filepath.Base(filepath.Join(s.path, "..", "..")) != hash
	})
}
