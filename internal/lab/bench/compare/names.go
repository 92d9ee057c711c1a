package compare

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// A name is a word that cannot be guessed from a dictionary. The rule is not
// the ledger's, so that pleat is not measured by its own yardstick.
var (
	word   = regexp.MustCompile(`\w[\w./-]{3,}\w`)
	coined = regexp.MustCompile(`_|[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\w[./][A-Za-z]`)
)

func namesIn(text string) []string {
	return slices.DeleteFunc(word.FindAllString(text, -1), func(w string) bool { return !coined.MatchString(w) })
}

// A nameCheck follows one conversation, and finds the names that the agent took from its history.
type nameCheck struct {
	// known holds the names in the first read messages.
	known map[string]bool
	read  int
	texts map[ident.ID]string
}

func newNameCheck() *nameCheck {
	return &nameCheck{known: map[string]bool{}, texts: map[ident.ID]string{}}
}

// check counts the names in the calls of the reply at an index that came up
// before it, and those of them that the request for that reply did not show.
func (c *nameCheck) check(messages []*message.Message, at int, request []*message.Message) (needed, missed int) {
	for ; c.read < at; c.read++ {
		for _, name := range namesIn(c.text(messages[c.read])) {
			c.known[name] = true
		}
	}
	used := map[string]bool{}
	for ; at < len(messages) && messages[at].Role == message.Assistant; at++ {
		for _, p := range messages[at].Pieces() {
			if p.Kind == message.CallPiece {
				for _, name := range namesIn(textOf(p)) {
					used[name] = true
				}
			}
		}
	}
	for name := range used {
		if !c.known[name] {
			continue
		}
		if needed++; !slices.ContainsFunc(request, func(m *message.Message) bool { return strings.Contains(c.text(m), name) }) {
			missed++
		}
	}
	return needed, missed
}

func (c *nameCheck) text(m *message.Message) string {
	text, ok := c.texts[m.ID]
	if !ok {
		for _, p := range m.Pieces() {
			text += textOf(p) + "\n"
		}
		c.texts[m.ID] = text
	}
	return text
}

// textOf undoes the escapes in a call's arguments, and leaves out their keys.
func textOf(p message.Piece) string {
	if p.Kind != message.CallPiece {
		return p.Text
	}
	var values []string
	for _, a := range p.Arguments() {
		values = append(values, a.Value)
	}
	return strings.Join(values, "\n")
}
