package agentlog

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var claude = &Agent{
	Name: "Claude Code", Command: "claude",
	wrote: func(m *marks) bool {
		return m.Type != nil && bool(!m.ProjectHash && (m.SessionID || m.UUID || m.LeafUUID || m.Snapshot))
	},
	read:     readClaude,
	sessions: claudeSessions,
}

// A claudeLink is the place of a row in the tree.
type claudeLink struct {
	Type          string         `json:"type"`
	Subtype       string         `json:"subtype"`
	UUID          string         `json:"uuid"`
	Parent        jsontext.Value `json:"parentUuid"`
	LogicalParent jsontext.Value `json:"logicalParentUuid"`
	Sidechain     bool           `json:"isSidechain"`
}

// A claudeRow is a message, an attachment or one block of a reply.
type claudeRow struct {
	claudeLink
	Summary    bool   `json:"isCompactSummary"`
	Failure    bool   `json:"isApiErrorMessage"`
	RequestID  string `json:"requestId"`
	RequestRef string `json:"requestRef"`
	Folder     string `json:"cwd"`
	Timestamp  string `json:"timestamp"`
	Message    struct {
		ID      string               `json:"id"`
		Model   string               `json:"model"`
		Content content[claudeBlock] `json:"content"`
	} `json:"message"`
	// An attachment is a note of the agent's, or what the user typed while it worked.
	Attachment struct {
		Type   string         `json:"type"`
		Prompt jsontext.Value `json:"prompt"`
	} `json:"attachment"`
	Rendered []struct {
		Content content[claudeBlock] `json:"content"`
	} `json:"rendered"`
	RenderedRole string `json:"renderedRole"`

	reply *claudeReply // that it is a part of, or answers
}

// A claudeReply gathers the rows of a reply and of its results. Each result
// hangs from its own call, so no one branch passes through them all.
type claudeReply struct {
	// waiting counts its calls that have no result yet.
	waiting       int
	rows, results []*claudeRow
	written       bool
}

// A claudeBlock is kept as it is, since it is already Anthropic's.
type claudeBlock block

func (b *claudeBlock) UnmarshalJSON(raw []byte) error {
	var fields struct {
		Type   string         `json:"type"`
		Text   jsontext.Value `json:"text"`
		ID     string         `json:"id"`
		CallID string         `json:"tool_use_id"`
	}
	err := json.Unmarshal(raw, &fields, lenient)
	*b = claudeBlock{raw: slices.Clone(raw)}
	switch fields.Type {
	case "text":
		if b.text = unquote(fields.Text); b.text == "" {
			b.raw = nil
		}
	case "thinking", "redacted_thinking":
		b.kind = thinkingBlock
	case "tool_use":
		b.kind, b.id = callBlock, fields.ID
	case "tool_result":
		b.kind, b.id = resultBlock, fields.CallID
	}
	return err
}

func claudeBlocks(c content[claudeBlock]) []block {
	blocks := make([]block, len(c))
	for i, b := range c {
		blocks[i] = block(b)
	}
	return blocks
}

func readClaude(log *Log, rows []row) ([]byte, error) {
	all, err := claudeRows(log, rows)
	if err != nil {
		return nil, err
	}
	gatherReplies(all)
	var t transcript
	compacted := false // what follows only makes up for a compaction that is undone
	for _, r := range claudeBranch(all) {
		log.Folder = cmp.Or(log.Folder, r.Folder)
		log.wroteAt(r.Timestamp)
		switch {
		case r.reply != nil:
			compacted = false
			r.reply.writeTo(&t, log)
		case r.Summary && t.replied():
			compacted = true
			log.Compactions++
		case compacted && r.followsCompaction():
		case r.Type == "user":
			compacted = false
			t.user(claudeBlocks(r.Message.Content)...)
		case r.Type == "attachment":
			r.attachTo(&t)
		}
	}
	return t.anthropic()
}

// claudeRows returns, once each, the rows of the main conversation, or those of a subagent's own log.
func claudeRows(log *Log, rows []row) ([]*claudeRow, error) {
	var own, subagents []*claudeRow
	seen, copied := map[string]bool{}, ""
	for _, raw := range rows {
		r := new(claudeRow)
		err := raw.decode(&r.claudeLink)
		// Other kinds of row give the same names to other things.
		if err == nil && (r.Type == "user" || r.Type == "assistant" || r.Type == "attachment") {
			err = raw.decode(r)
		} else if r.UUID != "" && claudeHoldsMessage(raw) {
			log.unknownKind(r.Type)
		}
		switch {
		case err != nil:
			return nil, err
		case r.UUID == "":
			continue
		case seen[r.UUID]:
			copied = r.UUID
			continue
		case r.Sidechain:
			subagents = append(subagents, r)
		default:
			own = append(own, r)
		}
		// A second compaction writes old rows again, and hangs the next new one from the last of them.
		if copied != "" && unquote(r.Parent) == copied {
			r.Parent = nil
		}
		seen[r.UUID], copied = true, ""
	}
	if len(own) == 0 {
		log.subagent = true
		return subagents, nil
	}
	return own, nil
}

func claudeHoldsMessage(raw row) bool {
	var r struct {
		Message marks `json:"message"`
	}
	return raw.decode(&r) == nil && bool(r.Message.Role)
}

// claudeBranch returns the rows that lead to the newest message, through any compactions.
func claudeBranch(rows []*claudeRow) []*claudeRow {
	var t tree[*claudeRow]
	leaf := -1
	for _, r := range rows {
		parent := r.Parent
		if r.Subtype == "compact_boundary" {
			parent = nil
			if t.has(unquote(r.LogicalParent)) {
				parent = r.LogicalParent
			}
		}
		if r.Type == "user" || r.Type == "assistant" {
			leaf = len(t.nodes)
		}
		t.add(r.UUID, parent, r)
	}
	return t.branch(leaf)
}

func gatherReplies(rows []*claudeRow) {
	callers := map[string]*claudeReply{}
	var open *claudeReply
	afterUser := false
	for _, r := range rows {
		switch {
		case r.Type == "assistant" && !r.Failure:
			if open == nil || !open.goesOnIn(r, afterUser) {
				open = new(claudeReply)
			}
			r.reply, afterUser = open, false
			open.rows = append(open.rows, r)
			for _, b := range ofKind(claudeBlocks(r.Message.Content), callBlock) {
				callers[b.id] = open
				open.waiting++
			}
		case r.Type == "user":
			afterUser = true
			if results := ofKind(claudeBlocks(r.Message.Content), resultBlock); len(results) > 0 && callers[results[0].id] != nil {
				r.reply = callers[results[0].id]
				r.reply.results = append(r.reply.results, r)
				r.reply.waiting -= len(results)
			}
		}
	}
}

// goesOnIn reports whether a row is the reply's next. A tool may end while the
// reply still streams, but some gateways give every reply the same ID.
func (r *claudeReply) goesOnIn(next *claudeRow, afterUser bool) bool {
	first := r.rows[0]
	request := cmp.Or(first.RequestID, first.RequestRef)
	if first.Message.ID != next.Message.ID || request != cmp.Or(next.RequestID, next.RequestRef) {
		return false
	}
	return request != "" || !afterUser || r.waiting > 0 && len(r.results) > 0
}

func (r *claudeReply) writeTo(t *transcript, log *Log) {
	if r.written {
		return
	}
	r.written = true
	var blocks []block
	for _, row := range r.rows {
		blocks = append(blocks, claudeBlocks(row.Message.Content)...)
		if model := row.Message.Model; model != "<synthetic>" {
			log.Model = model
		}
	}
	t.reply(blocks...)
	for _, row := range r.results {
		t.user(claudeBlocks(row.Message.Content)...)
	}
}

func (r *claudeRow) attachTo(t *transcript) {
	add := t.user
	if r.RenderedRole == "system" {
		add = t.system
	}
	for _, rendered := range r.Rendered {
		add(claudeBlocks(rendered.Content)...)
	}
	var prompt content[claudeBlock]
	if len(r.Rendered) == 0 && r.isQueuedPrompt() && json.Unmarshal(r.Attachment.Prompt, &prompt, lenient) == nil {
		t.user(claudeBlocks(prompt)...)
	}
}

func (r *claudeRow) isQueuedPrompt() bool { return r.Attachment.Type == "queued_command" }

var compactCommand = regexp.MustCompile(`^<(local-command-caveat>|command-name>/compact<|local-command-stdout>)`)

// followsCompaction reports whether the row echoes the command, or attaches again what the summary lost.
func (r *claudeRow) followsCompaction() bool {
	if r.Type == "user" {
		return len(r.Message.Content) > 0 && compactCommand.MatchString(r.Message.Content[0].text)
	}
	return !r.isQueuedPrompt()
}

// maxClaudeProjectName is the length past which Claude Code ends a name in a hash.
const maxClaudeProjectName = 200

func claudeSessions(home, folder string) []session {
	projects := filepath.Join(folderIn("CLAUDE_CONFIG_DIR", home, ".claude"), "projects")
	name := claudeProjectName(folder)
	if len(name) > maxClaudeProjectName {
		name = name[:maxClaudeProjectName] + "*"
	}
	return sessionsIn(projects, name+"/*.jsonl")
}

// claudeProjectName has a dash for each UTF-16 unit that is no ASCII letter or digit.
func claudeProjectName(folder string) string {
	var name strings.Builder
	for _, r := range folder {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			name.WriteRune(r)
		} else {
			name.WriteString(strings.Repeat("-", utf16.RuneLen(r)))
		}
	}
	return name.String()
}
