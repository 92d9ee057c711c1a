package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/token"
)

const (
	// userClaim is how many times another part's room the user's words get.
	userClaim = 4
	// leastPartTokens is the least room in which a shortened part says anything.
	leastPartTokens = 24
	// encodedRunBytes is the length from which a run of base64 is data, not a name.
	encodedRunBytes = 256
	// encodedLineBytes is the shortest line that base64 is wrapped to.
	encodedLineBytes = 60
)

// A part is one piece of a transcript.
type part struct {
	label, text string
	claim       int
	tokens      int
}

// Transcript returns messages as text for a summarizer, within maxTokens by
// token.Estimate. Only a label starts in the first column, so no part can pose
// as another. Credentials are hidden. The largest parts lose their middles first, and the user's last.
func Transcript(messages []*message.Message, maxTokens int) string {
	parts := transcribe(messages)
	bySize := make([]*part, len(parts))
	claims := 0
	for i := range parts {
		p := &parts[i]
		p.tokens = token.Estimate(p.label+p.text) + 1
		bySize[i], claims = p, claims+p.claim
	}
	slices.SortStableFunc(bySize, func(a, b *part) int { return cmp.Compare(a.tokens*b.claim, b.tokens*a.claim) })
	room := maxTokens
	for _, p := range bySize {
		if share := room * p.claim / claims; p.tokens > share && !p.shrink(share) {
			return Redact(Read(messages, 0).Digest(Size{Tokens: maxTokens}).String())
		}
		room, claims = room-p.tokens, claims-p.claim
	}
	lines := make([]string, len(parts))
	for i, p := range parts {
		lines[i] = p.label + p.text
	}
	if text := strings.Join(lines, "\n"); text != "" && token.Estimate(text) <= maxTokens {
		return text
	}
	return Redact(Read(messages, 0).Digest(Size{Tokens: maxTokens}).String())
}

// shrink drops the middle of p, and reports whether that brought it within tokens.
func (p *part) shrink(tokens int) bool {
	whole, keep := p.text, len(p.text)
	for p.tokens > tokens {
		if keep = keep * tokens / p.tokens * 49 / 50; tokens < leastPartTokens || keep == 0 {
			return false
		}
		start, end := wordPrefix(whole, keep*2/3), wordSuffix(whole, keep/3)
		p.text = fmt.Sprintf("%s [… %d bytes left out …] %s", start, len(whole)-len(start)-len(end), end)
		p.tokens = token.Estimate(p.label+p.text) + 1
	}
	return true
}

func transcribe(messages []*message.Message) []part {
	var parts []part
	add := func(label, text string, claim int) {
		if text = indented(Redact(withoutEncodedData(text))); text != "" {
			parts = append(parts, part{label: label + ": ", text: text, claim: claim})
		}
	}
	tools := map[string]string{} // by call ID
	var previous *message.Message
	for _, m := range messages {
		splitter := newSplitter(previous, m)
		for _, p := range m.Pieces() {
			segments := splitter.split(p)
			switch {
			case p.Kind == message.ThinkingPiece:
				if !p.Fixed {
					add("Agent thought", p.Text, 1)
				}
			case p.Kind == message.CallPiece:
				tools[p.CallID] = oneLine(p.Name, argumentBytes)
				add("Agent called "+tools[p.CallID], cmp.Or(argumentText(p), "no arguments"), 1)
			case p.Kind == message.ResultPiece:
				label := "Result of "
				if p.Failed {
					label = "Error from "
				}
				add(label+cmp.Or(tools[p.CallID], "a tool"), cmp.Or(strings.TrimSpace(p.Text), "no output"), 1)
			case p.Kind == message.TextPiece && m.Role == message.Assistant:
				add("Agent", p.Text, 2)
			case p.Kind == message.TextPiece && m.Role == message.System:
				add("System", p.Text, 1)
			case p.Kind == message.TextPiece && m.Role == message.User:
				for _, s := range segments {
					author := authors[s.meaning]
					add(author.label, s.text, author.claim)
				}
			default:
				add("Attached", p.Text, 1)
			}
		}
		previous = m
	}
	return parts
}

// authors labels the segments of a user message.
var authors = map[meaning]part{
	typed:      {label: "User", claim: userClaim},
	unsure:     {label: "From the user or a tool", claim: 2},
	notice:     {label: "Harness", claim: 1},
	toolOutput: {label: "Result of a tool", claim: 1},
	ownSummary: {label: "Agent's earlier summary", claim: 2},
	skill:      {label: "Instructions loaded", claim: 1},
	guide:      {label: "Instructions loaded", claim: 1},
}

var indenter = strings.NewReplacer("\r\n", lineGap, "\n", lineGap, "\r", lineGap, "\v", lineGap, "\f", lineGap,
	"\u0085", lineGap, "\u2028", lineGap, "\u2029", lineGap)

func indented(text string) string {
	return indenter.Replace(strings.TrimSpace(strings.ToValidUTF8(text, "")))
}

// withoutEncodedData replaces long runs of base64, wrapped or not, with their size.
func withoutEncodedData(text string) string {
	var b strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		start, lineStart := i, i
		var classes uint8
		for ; i < len(text); i++ {
			c := text[i]
			if c == '\n' && i-lineStart >= encodedLineBytes && (i-lineStart)%4 == 0 {
				lineStart = i + 1
			} else if byteClass[c]&(lowerByte|upperByte|digitByte|joinByte) == 0 && c != '+' && c != '/' && c != '=' {
				break
			}
			classes |= byteClass[c]
		}
		end := i
		if lineStart > start && (i < len(text) && text[i] != '\n' || lineStart == i) {
			end = lineStart - 1 // the last line is not part of it
		}
		if end-start >= encodedRunBytes && classes&upperByte != 0 && classes&lowerByte != 0 {
			fmt.Fprintf(&b, "%s[%d bytes of encoded data]", text[copied:start], end-start)
			copied = end
		}
	}
	if copied == 0 {
		return text
	}
	return b.String() + text[copied:]
}
