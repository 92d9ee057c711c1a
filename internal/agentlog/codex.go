package agentlog

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var codex = &Agent{
	Name: "Codex", Command: "codex",
	wrote:    func(m *marks) bool { return m.Type != nil && bool(m.Payload) },
	read:     readCodex,
	sessions: codexSessions,
}

// maxCodexBases bounds the chain of logs that forks and rewinds leave.
const maxCodexBases = 1000

type codexRow struct {
	Type      string         `json:"type"`
	Ordinal   int            `json:"ordinal"`
	Timestamp string         `json:"timestamp"`
	Payload   jsontext.Value `json:"payload"`
}

type codexSession struct {
	Folder string `json:"cwd"`
	// Source is an object for a subagent, and otherwise a string.
	Source jsontext.Value `json:"source"`
	// Base is the start of another log, which this one continues.
	Base *struct {
		ID  string `json:"thread_id"`
		End int    `json:"end_ordinal_exclusive"`
	} `json:"history_base"`
}

// A codexItem is a Responses item, which is passed on as it is.
type codexItem struct {
	Type    string `json:"type"`
	Role    string `json:"role"`
	CallID  string `json:"call_id"`
	Content content[struct {
		Text string `json:"text"`
	}] `json:"content"`

	raw jsontext.Value
}

// A codexHistory is the items so far.
type codexHistory struct {
	log   *Log
	items []codexItem
}

func readCodex(log *Log, rows []row) ([]byte, error) {
	rows, err := withCodexBases(log, rows)
	if err != nil {
		return nil, err
	}
	h := codexHistory{log: log}
	for _, raw := range rows {
		var r codexRow
		if err := raw.decode(&r); err != nil {
			return nil, err
		}
		log.wroteAt(r.Timestamp)
		if err := h.apply(r.Type, row{raw.line, r.Payload}); err != nil {
			return nil, err
		}
	}
	return h.write()
}

// withCodexBases reads the session's header, and puts ahead of its rows those that it inherits.
func withCodexBases(log *Log, rows []row) ([]row, error) {
	parts := [][]row{rows}
	for read := map[string]bool{}; len(rows) > 0; {
		var header struct {
			Payload codexSession `json:"payload"`
		}
		if err := rows[0].decode(&header); err != nil {
			return nil, err
		}
		if len(parts) == 1 {
			log.Folder = header.Payload.Folder
			log.subagent = strings.Contains(string(header.Payload.Source), `"subagent"`)
		}
		base := header.Payload.Base
		if base == nil {
			break
		}
		path := findCodexLog(log.Path, base.ID)
		if path == "" || read[path] || len(read) == maxCodexBases {
			log.warn("it continues the log %.40q, which is not beside it, so its start is missing", base.ID)
			break
		}
		read[path] = true
		var err error
		if rows, err = readCodexBase(log, path, base.End); err != nil {
			return nil, fmt.Errorf("%s, which it continues: %w", path, err)
		}
		parts = append(parts, rows)
	}
	slices.Reverse(parts)
	return slices.Concat(parts...), nil
}

// findCodexLog looks in the folder of another log, and in the tree that holds it.
func findCodexLog(near, id string) string {
	if near == "" || id == "" {
		return ""
	}
	folder := filepath.Dir(near)
	home := filepath.Join(folder, "..", "..", "..", "..") // of sessions/YEAR/MONTH/DAY
	if filepath.Base(folder) == "archived_sessions" {
		home = filepath.Join(folder, "..")
	}
	for _, s := range slices.Concat(sessionsIn(folder, codexLogs), sessionsIn(home, "sessions/*/*/*/"+codexLogs), sessionsIn(home, "archived_sessions/"+codexLogs)) {
		if strings.HasSuffix(strings.TrimSuffix(s.path, ".zst"), id+".jsonl") {
			return s.path
		}
	}
	return ""
}

func readCodexBase(log *Log, path string, end int) ([]row, error) {
	data, err := readFile(path)
	if err == nil {
		data, err = plainText(data)
	}
	if err != nil {
		return nil, err
	}
	rows, err := log.split(data)
	for i, raw := range rows {
		var r codexRow
		if raw.decode(&r) == nil && r.Ordinal >= end {
			return rows[:i], nil
		}
	}
	return rows, err
}

func (h *codexHistory) apply(kind string, payload row) error {
	var p struct {
		Type        jsontext.Value   `json:"type"`
		Model       jsontext.Value   `json:"model"`
		Turns       int              `json:"num_turns"`
		Summary     jsontext.Value   `json:"message"`
		Replacement []jsontext.Value `json:"replacement_history"`
	}
	switch kind {
	case "response_item":
		return h.add(payload)
	case "turn_context", "event_msg", "compacted":
		if err := payload.decode(&p); err != nil {
			return err
		}
	default:
		var m marks
		if payload.decode(&m) == nil && m.Role {
			h.log.unknownKind(kind)
		}
	}
	switch {
	case kind == "turn_context":
		h.log.Model = cmp.Or(unquote(p.Model), h.log.Model)
	case unquote(p.Type) == "thread_rolled_back":
		h.rollBack(p.Turns)
	case kind == "compacted" && h.replied():
		h.undoCompaction(unquote(p.Summary))
	case kind == "compacted":
		return h.replace(unquote(p.Summary), p.Replacement, payload.line)
	}
	return nil
}

func (h *codexHistory) add(payload row) error {
	item := codexItem{raw: payload.raw}
	if err := payload.decode(&item); err != nil {
		return err
	}
	switch item.Type {
	case "ghost_snapshot", "other", "compaction_trigger": // Codex keeps these for itself
	case "compaction", "compaction_summary":
		if !h.replied() {
			h.items = append(h.items, item)
		}
	default:
		h.items = append(h.items, item)
	}
	return nil
}

func (h *codexHistory) replied() bool {
	return slices.ContainsFunc(h.items, func(item codexItem) bool { return item.Role == "assistant" || item.CallID != "" })
}

// undoCompaction drops the reply in which the model wrote the summary.
func (h *codexHistory) undoCompaction(summary string) {
	h.log.Compactions++
	last := len(h.items) - 1
	if item := h.items[last]; item.Role == "assistant" && item.text() != "" && strings.HasSuffix(summary, item.text()) {
		h.items = h.items[:last]
		h.dropLoneReasoning()
	}
}

// replace takes what a compaction left, for want of the originals.
func (h *codexHistory) replace(summary string, items []jsontext.Value, line int) error {
	if len(items) == 0 {
		quoted, _ := jsontext.AppendQuote(nil, summary) // it was unquoted
		return h.add(row{line, fmt.Appendf(nil, `{"type":"message","role":"user","content":[{"type":"input_text","text":%s}]}`, quoted)})
	}
	h.items = nil
	for _, raw := range items {
		item := codexItem{raw: raw}
		if err := (row{line, raw}).decode(&item); err != nil {
			return err
		}
		h.items = append(h.items, item)
	}
	return nil
}

// rollBack drops the user's latest turns, or all of them if there are fewer.
func (h *codexHistory) rollBack(turns int) {
	for i := len(h.items) - 1; i >= 0 && turns > 0; i-- {
		if h.items[i].typed() {
			h.items = h.items[:i]
			turns--
		}
	}
}

func (h *codexHistory) dropLoneReasoning() {
	for len(h.items) > 0 && h.items[len(h.items)-1].Type == "reasoning" {
		h.items = h.items[:len(h.items)-1]
	}
}

func (item *codexItem) text() string {
	var all strings.Builder
	for _, part := range item.Content {
		all.WriteString(part.Text)
	}
	return all.String()
}

// typed tells the user's messages from the context that Codex adds in the user's name.
func (item *codexItem) typed() bool {
	text := strings.TrimSpace(item.text())
	tagged := strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">")
	return item.Role == "user" && !tagged && !strings.HasPrefix(text, "# AGENTS.md instructions")
}

// codexOutputs has the type of item that answers each type of call.
var codexOutputs = map[string]string{
	"function_call": "function_call_output", "local_shell_call": "function_call_output", "custom_tool_call": "custom_tool_call_output",
}

// write mends what an aborted turn leaves, as Codex does before each request.
func (h *codexHistory) write() ([]byte, error) {
	called, answered := map[string]bool{}, map[string]bool{}
	for _, item := range h.items {
		if item.isOutput() {
			answered[item.CallID] = true
		} else {
			called[item.CallID] = true
		}
	}
	all := h.items
	h.items = nil
	for _, item := range all {
		if !item.fromModel() {
			h.dropLoneReasoning()
		}
		if !item.isOutput() || item.CallID == "" || called[item.CallID] {
			h.items = append(h.items, item)
		}
	}
	h.dropLoneReasoning()
	var w lineWriter
	for _, item := range h.items {
		w.write(item.raw)
		if output := codexOutputs[item.Type]; output != "" && !answered[item.CallID] {
			w.write(struct {
				Type   string `json:"type"`
				CallID string `json:"call_id"`
				Output string `json:"output"`
			}{output, item.CallID, abortedResult})
		}
	}
	return w.out.Bytes(), w.err
}

func (item *codexItem) fromModel() bool {
	return item.Role == "assistant" || item.Role == "" && !item.isOutput()
}

func (item *codexItem) isOutput() bool { return strings.HasSuffix(item.Type, "_output") }

const codexLogs = "rollout-*.jsonl*"

func codexSessions(home, folder string) []session {
	return startedIn(folder, sessionsIn(folderIn("CODEX_HOME", home, ".codex"), "sessions/*/*/*/"+codexLogs))
}
