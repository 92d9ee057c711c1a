package record

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/pleat/pleat/internal/token"
)

// A Note is the reply to a NoteRequest. Any part may be empty.
type Note struct {
	Notes, Merged, State string
}

var partTag = regexp.MustCompile(`(?i)<(/?)(` + notesTag + `|` + mergedTag + `|` + stateTag + `)>`)

// ReadNote splits a reply into its parts. What is in none of them serves as the
// notes if those are missing, so a reply in plain prose is still used.
func ReadNote(reply string) Note {
	parts := map[string]string{}
	open, from := "", 0
	for _, at := range partTag.FindAllStringSubmatchIndex(reply, -1) {
		closes, tag := at[3] > at[2], strings.ToLower(reply[at[4]:at[5]])
		// Inside a part, a tag within a line is one that the conversation spoke of.
		startsLine := strings.HasSuffix(strings.TrimRight(reply[from:at[0]], " \t"), "\n")
		if closes && tag != open || !closes && open != "" && (!startsLine || tag == open) {
			continue
		}
		parts[open] += reply[from:at[0]]
		open, from = tag, at[1]
		if closes {
			open = ""
		}
	}
	parts[open] += reply[from:]
	part := func(tag string) string { return Redact(strings.TrimSpace(parts[tag])) }
	note := Note{Notes: part(notesTag), Merged: part(mergedTag), State: part(stateTag)}
	if note.Notes == "" {
		note.Notes = part("")
	}
	return note
}

// A Flaw is why a model's text is no summary.
type Flaw uint8

// The flaws.
const (
	Sound Flaw = iota
	// Hollow is a text with nothing in it but headings.
	Hollow
	// Declined is a refusal, or a step of the agent's own work.
	Declined
	// Echoed is the instruction, given back.
	Echoed
)

const (
	// maxRefusalBytes is the longest text that is judged by its opening.
	maxRefusalBytes = 800
	// maxEvasionBytes is the longest that is judged by a phrase, which a real summary may quote.
	maxEvasionBytes = 200
	// An echo has at least echoLines of the instruction's lines, of at least echoLineBytes each.
	echoLines, echoLineBytes = 2, 60
)

var (
	refusalOpening = regexp.MustCompile(`(?i)^[\s*_>"]*(` +
		`(i('|’| a)m )?(so |very |really )?sorry\b|i apologi[sz]e|my apologies|as an ai\b|` +
		`(unfortunately,? |i('|’| a)m afraid )?i( ?('|’|a)m)? (can(no|'|’)t|can not|won('|’)t|will not|must decline|unable|not able|do(n('|’)t| not) (see|have))|` +
		`(please|could you) (provide|share|paste)|let me\b|i('|’)ll\b|` +
		`(很|非常)?抱歉|对不起|我(无法|不能)|申し訳|죄송|lo siento|no puedo|désolé|je suis désolé|je ne peux|es tut mir leid|ich kann .{0,60}nicht|desculpe|извините|я не могу)`)
	// evasion matches a refusal that opens otherwise, an offer of help, and a preamble with nothing after it.
	evasion = regexp.MustCompile(`(?i)\bi('m|’m| am)? (can(no|'|’)t|won('|’)t( be able to)?|unable to|not able to) (help|assist|comply|summari[sz]e|fulfil)|` +
		`\b(this|that|your) (request|content|conversation|prompt) (violates|goes against|was (blocked|flagged|filtered)|can(no|'|’)t be)|` +
		`\bno (conversation|content|text|transcript|excerpt)( \w+)? (to summari[sz]e|provided)|` +
		`\b(how (can|may) i (help|assist)|what would you like me to)\b|^[^\n]*[:：]$`)
	// callOpening is how a call begins that a server has left in the text.
	callOpening = regexp.MustCompile(`^\s*(<\|?(tool_calls?|function_calls|function=|invoke )|\[TOOL_CALLS\]|\{\s*"name":\s*"[^"]+",\s*"(arguments|parameters)")`)
	// scaffolding matches tags, headings, labels, and the words that stand for nothing.
	scaffolding = regexp.MustCompile(`(?im)</?\w+>|^\s*#.*$|^[\s*_\d.-]*\pL[\pL /]{0,24}[*_]*[:：]|\b(goals|rules|decisions|findings|state)\b|` +
		`\b(none|nothing|n/?a|empty|unknown|not applicable)\b( (yet|stated|given|recorded|noted|specified|to report))?|无`)
)

// Judge finds the flaw in a text that a model wrote under an instruction.
func Judge(text, instruction string) Flaw {
	if len(text) <= maxRefusalBytes && refusalOpening.MatchString(text) || callOpening.MatchString(text) {
		return Declined
	}
	if !strings.ContainsFunc(scaffolding.ReplaceAllString(text, ""), func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		return Hollow
	}
	if len(text) <= maxEvasionBytes && evasion.MatchString(text) {
		return Declined
	}
	echoed := 0
	for line := range strings.Lines(instruction) {
		if line = strings.TrimSpace(line); len(line) >= echoLineBytes && strings.Contains(text, line) {
			echoed++
		}
	}
	if echoed >= echoLines {
		return Echoed
	}
	return Sound
}

// JudgeNote is Judge for a part of a Note.
func JudgeNote(text string) Flaw {
	return Judge(text, strings.Join([]string{noteOpening, noteContents, mergeContents, stateContents, noteManner}, "\n"))
}

// Trim returns the start of a summary, within tokens by token.Count. It ends with a line or a sentence if that loses little.
func Trim(text string, tokens int) string {
	if token.Count(text) <= tokens {
		return text
	}
	const mark = " " + ellipsis
	start := fitEdge(text, tokens-token.Count(mark)-1, wordPrefix)
	if end := max(strings.LastIndexByte(start, '\n'), strings.LastIndex(start, ". ")+1); end > len(start)*9/10 {
		start = start[:end]
	}
	return strings.TrimSpace(start + mark)
}
