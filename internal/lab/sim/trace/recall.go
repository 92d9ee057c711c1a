package trace

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/lab/fake"
)

// The marks of recall in a payload.
const (
	SearchTool = "pleat_search"
	ExpandTool = "pleat_expand"
	// RecalledOpen and RecalledClose frame what recall brings back.
	RecalledOpen  = "<pleat-recalled>"
	RecalledClose = "</pleat-recalled>"
)

// Stamp matches the words that [Stamped] makes. Each is put into one history, to show where recalled text has come from.
var Stamp = regexp.MustCompile(`seal\d+x`)

// Stamped returns the stamp with that number.
func Stamped(n int) string { return fmt.Sprintf("seal%dx", n) }

// OffersRecall reports whether a request has pleat's tools.
func OffersRecall(r *fake.Request) bool {
	return slices.ContainsFunc(r.Tools, func(t fake.Tool) bool { return t.Name == SearchTool })
}

// Recalls reports whether p is a call of pleat's tools.
func (p Part) Recalls() bool {
	return p.Kind == fake.ToolCall && (p.Name == SearchTool || p.Name == ExpandTool)
}

// Passages splits a user's text into what pleat has recalled for it, and the rest.
func (p Part) Passages() (recalled, rest string) {
	if p.Kind != fake.Text || p.Role != fake.User {
		return "", p.Text
	}
	before, framed, found := strings.Cut(p.Text, RecalledOpen)
	if !found {
		return "", p.Text
	}
	recalled, after, _ := strings.Cut(framed, RecalledClose)
	return recalled, before + after
}

// A recallFinder is shown the parts of a transcript in order. It holds the ids of pleat's calls.
type recallFinder []string

// finds reports whether p is a call of pleat's, or the result of one.
func (f *recallFinder) finds(p Part) bool {
	if p.Recalls() {
		*f = append(*f, p.ID)
		return true
	}
	return p.Kind == fake.ToolResult && slices.Contains(*f, p.ID)
}

// Recalled returns pleat's calls, their results, and the passages.
func (t Transcript) Recalled() (recalled Transcript) {
	var f recallFinder
	for _, p := range t {
		if passages, _ := p.Passages(); passages != "" {
			recalled = append(recalled, p.saying(passages))
		} else if f.finds(p) {
			recalled = append(recalled, p)
		}
	}
	return recalled
}

// WithoutRecalled returns all else.
func (t Transcript) WithoutRecalled() Transcript {
	var f recallFinder
	rest := make(Transcript, 0, len(t))
	for _, p := range t {
		if passages, words := p.Passages(); passages != "" {
			rest = append(rest, p.saying(words))
		} else if !f.finds(p) {
			rest = append(rest, p)
		}
	}
	return rest
}

// saying returns p with another text. It is still the [Part.Same].
func (p Part) saying(text string) Part {
	b := *p.Block
	b.Text = text
	return Part{&b, p.Role}
}

// Shown returns what an agent may have of one of the model's replies: not
// pleat's calls, nor a reasoning item that is valid only ahead of one.
func (t Transcript) Shown(api fake.API) (shown Transcript) {
	for i, p := range t {
		withheld := api == fake.Responses && p.Kind == fake.Thinking && i+1 < len(t) && t[i+1].Recalls()
		if !withheld && !p.Recalls() {
			shown = append(shown, p)
		}
	}
	return shown
}

// Only returns the parts of one kind.
func (t Transcript) Only(kind fake.Kind) Transcript {
	return slices.DeleteFunc(slices.Clone(t), func(p Part) bool { return p.Kind != kind })
}

// Words joins the texts of all parts without any space, which is how one message of Chat holds several.
func (t Transcript) Words() string {
	var b strings.Builder
	for _, p := range t {
		for word := range strings.FieldsSeq(p.Text) {
			b.WriteString(word)
		}
	}
	return b.String()
}

// Record returns the text of pleat's record, which only a refold changes. It may take several blocks.
func (t Transcript) Record() string {
	var record strings.Builder
	open := false
	for _, p := range t {
		if p.Kind != fake.Text || p.Role != fake.User {
			continue
		}
		text := p.Text
		if !open {
			_, text, open = strings.Cut(text, RecordOpen)
		}
		text, _, closed := strings.Cut(text, RecordClose)
		record.WriteString(text)
		if closed {
			break
		}
	}
	return record.String()
}
