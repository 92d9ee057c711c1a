package record

import (
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
)

// The lengths of a digest's lines, at most.
const (
	replyBytes    = 600
	noteBytes     = 240
	callBytes     = 200
	argumentBytes = 60 // for each after the first
	outcomeBytes  = 160
	pathBytes     = 240

	// proseScanBytes is how much of the agent's prose is read.
	proseScanBytes = 2 << 10

	// dialogueMessages is how many of the user's messages make a chunk a dialogue.
	dialogueMessages = 8
)

// Extract returns the digest of a chunk: one line for each thing that the user
// said or the agent did, in order, as far as size allows. It is never empty.
func Extract(messages []*message.Message, size Size) string {
	return compose(size, func(d *draft) {
		x := extraction{draft: d, calls: map[string]*call{}}
		var previous *message.Message
		for _, m := range messages {
			x.addMessage(m, message.Typed(previous, m))
			previous = m
		}
		d.dialogue = d.messages >= dialogueMessages
	})
}

// An extraction turns messages into entries.
type extraction struct {
	*draft
	calls map[string]*call // the latest with each ID
}

// A call is the entry that its result completes.
type call struct {
	entry    int
	line     string
	kind     kind     // of its files
	files    []string // which it has touched only if it succeeds
	answered bool
}

func (x *extraction) addMessage(m *message.Message, typed bool) {
	for _, p := range m.Pieces() {
		switch {
		case p.Kind == message.ThinkingPiece:
		case p.Kind == message.CallPiece:
			x.addCall(p)
		case p.Kind == message.ResultPiece:
			x.addResult(p)
		case p.Kind != message.TextPiece:
			x.add(event, oneLine(p.Text, outcomeBytes), 0)
		case m.Role == message.Assistant:
			x.add(replied, gist(p.Text), 0)
		case m.Role == message.System:
			x.add(event, oneLine("system message: "+prefix(p.Text, proseScanBytes), noteBytes), 0)
		case typed || m.Role == message.User && !isCaption(p.Text):
			words, output := splitUserText(p.Text)
			if output != "" {
				x.addResult(message.Piece{Text: output})
			}
			if words != "" {
				x.addUser(words)
			}
		}
	}
}

func (x *extraction) addCall(p message.Piece) {
	if n := len(x.entries); n > 0 && x.entries[n-1].kind == replied {
		x.entries[n-1].kind, x.entries[n-1].text = noted, shorten(x.entries[n-1].text, noteBytes)
	}
	arguments := p.Arguments()
	c := &call{entry: len(x.entries)}
	if c.kind, c.files = touchedFiles(p.Name, arguments); len(c.files) > 0 {
		arguments = []message.Argument{{Value: strings.Join(c.files, " ")}}
	}
	c.line = describeCall(p.Name, arguments)
	x.entries = append(x.entries, entry{kind: ran, text: c.line + arrow + "no result"})
	for range len(c.files) - 1 {
		x.entries = append(x.entries, entry{kind: c.kind})
	}
	x.calls[p.CallID] = c
}

func (x *extraction) addResult(p message.Piece) {
	c := x.calls[p.CallID]
	if c == nil || c.answered && p.CallID == "" {
		c = &call{entry: len(x.entries), line: "a tool"}
		x.add(ran, c.line, 0)
	}
	further := c.answered // a result may have many blocks
	c.answered = true
	e := &x.entries[c.entry]
	switch {
	case further && e.kind != ran:
	case len(c.files) > 0 && !p.Failed && !opensWithError(p.Text): // a file may well hold the word "error"
		for i, file := range c.files {
			x.entries[c.entry+i] = entry{kind: c.kind, text: file}
		}
	default:
		if text, wrong := outcome(p.Text, p.Failed || len(c.files) > 0); wrong {
			e.kind, e.text = failed, c.line+arrow+text
		} else if !further {
			e.text = c.line + arrow + text
		}
	}
}

// describeCall gives a call as one line, with its chief argument first.
func describeCall(name string, arguments []message.Argument) string {
	var b strings.Builder
	b.WriteString(oneLine(name, argumentBytes))
	if b.Len() == 0 {
		b.WriteString("a tool")
	}
	isChief := func(a message.Argument) bool {
		key, _, _ := strings.Cut(strings.ReplaceAll(a.Key, "[", "."), ".")
		return key == "" || key == "command" || key == "cmd" || key == "query" || key == "pattern" || key == "url"
	}
	for _, a := range arguments {
		if isChief(a) && b.Len() < callBytes {
			b.WriteString(" " + oneLine(withoutDirectoryChange(a.Value), callBytes))
		}
	}
	for _, a := range arguments {
		if !isChief(a) && a.Value != "" && b.Len() < callBytes {
			b.WriteString(" " + oneLine(a.Key, argumentBytes) + "=" + oneLine(a.Value, argumentBytes))
		}
	}
	return strings.ReplaceAll(shorten(b.String(), callBytes), arrow, " -> ")
}

// withoutDirectoryChange drops the "cd … &&" that agents put before every command.
func withoutDirectoryChange(command string) string {
	if rest, ok := strings.CutPrefix(command, "cd "); ok {
		if _, rest, _ = strings.Cut(rest, " "); strings.HasPrefix(rest, "&& ") {
			return rest[len("&& "):]
		}
	}
	return command
}

var (
	changeVerbs = strings.Fields("edit write creat replace insert patch append delete remove update save")
	viewVerbs   = strings.Fields("read view open")
	pathKeys    = strings.Fields("path file_path filepath filename file_name file target_file absolute_path notebook_path")
	patchHeads  = []string{"*** Update File: ", "*** Add File: ", "*** Delete File: "}
)

// touchedFiles returns the files that a call changes or reads, if that is what it does.
func touchedFiles(name string, arguments []message.Argument) (kind, []string) {
	const maxVerbBytes, patchScanBytes = 16, 64 << 10
	verb := name
	var files []string
	for _, a := range arguments {
		switch {
		case strings.HasPrefix(a.Value, "*** Begin Patch"):
			verb = "patch"
			for line := range strings.Lines(prefix(a.Value, patchScanBytes)) {
				if opensWith(line, patchHeads) {
					_, file, _ := strings.Cut(line, ": ")
					files = append(files, oneLine(file, pathBytes))
				}
			}
		case a.Key == "command" && len(a.Value) <= maxVerbBytes: // an editor with subcommands
			verb = a.Value
		case slices.Contains(pathKeys, strings.ToLower(a.Key)):
			files = append(files, oneLine(a.Value, pathBytes))
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return file == "" })
	verb = strings.ToLower(verb)
	inVerb := func(word string) bool { return strings.Contains(verb, word) }
	switch {
	case slices.ContainsFunc(changeVerbs, inVerb):
		return changed, files
	case slices.ContainsFunc(viewVerbs, inVerb):
		return viewed, files
	}
	return ran, nil
}

// gist returns the start of the agent's prose, without code, and without what
// only announces the next step if there is anything else.
func gist(text string) string {
	const exclamationBytes = 24 // "You're absolutely right!"
	var b strings.Builder
	b.Grow(min(len(text)+1, replyBytes+replyBytes/4))
	announcement, fenced := "", false
	for text = prefix(text, proseScanBytes); text != "" && b.Len() < replyBytes; {
		var sentence string
		sentence, text = cutSentence(strings.TrimSpace(text))
		switch {
		case strings.HasPrefix(sentence, "```"):
			fenced = !fenced
		case sentence == "", fenced && b.Len()+len(announcement) > 0:
		case announces(sentence):
			announcement = sentence
		case len(sentence) <= exclamationBytes && strings.HasSuffix(sentence, "!") && text != "":
		default:
			b.WriteString(strings.TrimLeft(sentence, "# "))
			b.WriteByte(' ')
		}
	}
	if b.Len() == 0 {
		return oneLine(announcement, noteBytes)
	}
	return oneLine(strings.ReplaceAll(b.String(), "**", ""), replyBytes)
}

var (
	connectives   = []string{"Now, ", "Now ", "First, ", "Next, ", "Finally, "}
	announcements = []string{"Let me ", "let me ", "Let's ", "let's ", "I'll ", "I will ", "I need to ", "I should ", "让我"}
)

// announces reports whether a sentence only says what the next call will show.
func announces(sentence string) bool {
	for _, c := range connectives {
		sentence = strings.TrimPrefix(sentence, c)
	}
	return opensWith(sentence, announcements)
}
