// Package record words all that a model reads from pleat: the frames, digests,
// the ledger of names, clips of messages that are too large, and a summarizer's
// prompts and transcripts.
//
// Every function is pure: equal arguments give equal results.
package record

import (
	"slices"
	"strings"
	"sync"
)

// Size bounds a digest, in tokens by token.Estimate.
type Size struct {
	// Tokens bounds the digest, apart from the user's statements.
	Tokens int
	// UserTokens is how far the user's short statements and rules may take the
	// whole digest. A value below Tokens means Tokens.
	UserTokens int
}

// MinDigestTokens is the least that a digest is worth showing at.
const MinDigestTokens = 20

// DigestSize returns the size of a digest that stands in for a summary. The user's
// words may take more: digests cannot paraphrase, and a merge holds the rules of many chunks.
func DigestSize(summaryTokens int) Size {
	return Size{Tokens: summaryTokens, UserTokens: summaryTokens * 3}
}

// A kind is what a line of a digest reports.
type kind uint8

const (
	said      kind = iota // a short message of the user's
	excerpted             // parts of a long one
	replied               // the agent's answer
	noted                 // what the agent wrote beside its calls
	changed               // files written
	viewed                // files read
	ran                   // any other call, and its outcome
	failed                // a call that went wrong, and its error
	event                 // a later system message, an attachment, an interruption
	prose                 // a line with no label, as a summary has
	kinds
)

// Labels open lines. Digests are stored, and Merge reads them back by these.
var labels = [kinds]string{
	said:      "User: ",
	excerpted: "User (excerpt): ",
	replied:   "Agent: ",
	noted:     "Agent noted: ",
	changed:   "Changed: ",
	viewed:    "Read: ",
	ran:       "Ran: ",
	failed:    "Failed: ",
	event:     "Note: ",
}

const (
	indent        = "  "           // opens each further line of a user's message
	fileSeparator = ", "           // between the files of one line
	arrow         = " → "          // between a call and its outcome
	resumption    = ellipsis + " " // opens an excerpt that lacks the start of its message
	nothing       = "(nothing of note)"
)

func (k kind) byUser() bool  { return k == said || k == excerpted }
func (k kind) isFiles() bool { return k == changed || k == viewed }

// An entry is the least that a digest keeps or drops: a sentence of the
// user's, a file, or a line of any other kind.
type entry struct {
	text string
	kind kind
	// group numbers the message that a sentence of the user's is from, and for
	// other kinds the digest that the entry is from.
	group int
	// gap is the space ahead of a sentence of the user's.
	gap string
	// opens marks the sentence that the user's message began with.
	opens bool

	statement bool // may take the digest up to Size.UserTokens
	rule      bool // a statement that is worded as one
	score     float64
	shown     string // text or a shorter form of it; empty if the entry is dropped
	cost      int    // tokens that showing it takes
}

// A draft holds the entries of a digest in the making, oldest first.
type draft struct {
	entries  []entry
	messages int  // the user's, so far
	dialogue bool // the user's words make little sense without the agent's

	// Scratch space, which is most of what a digest would allocate.
	readings []sentenceReading
	words    []hash
	ranking  []*entry
	keys     []int64
	seen     map[entryKey]bool
	out      []byte
}

type entryKey struct {
	kind kind
	text string
}

// Further kinds of key.
const (
	anySentence = kinds + iota
	anyOutcome
	anyCall
)

var drafts = sync.Pool{New: func() any { return &draft{seen: map[entryKey]bool{}} }}

// compose returns the digest of the entries that gather adds.
func compose(size Size, gather func(*draft)) string {
	d := drafts.Get().(*draft)
	gather(d)
	d.rankSentences()
	d.rankWork()
	text := d.fit(size)
	clear(d.entries) // they point into messages
	clear(d.seen)
	d.entries, d.messages, d.dialogue = d.entries[:0], 0, false
	drafts.Put(d)
	return text
}

// Merge returns one digest for neighbouring ones, given oldest first. Given
// one, it shrinks it. Text that is no digest, such as a summary, is kept by the
// sentence.
func Merge(digests []string, size Size) string {
	return compose(size, func(d *draft) {
		for i, text := range digests {
			d.parse(text, i)
		}
	})
}

// parse is the inverse of render.
func (d *draft) parse(text string, group int) {
	for text != "" {
		k := kind(slices.IndexFunc(labels[:], func(label string) bool { return strings.HasPrefix(text, label) }))
		body := text[len(labels[k]):]
		line, rest, _ := strings.Cut(body, "\n")
		switch {
		case k.byUser():
			for strings.HasPrefix(rest, indent) {
				_, rest, _ = strings.Cut(rest, "\n")
			}
			d.addSentences(k, body[:len(body)-len(rest)])
		case k.isFiles():
			for path := range strings.SplitSeq(line, fileSeparator) {
				d.add(k, verbatim(path), group)
			}
		case k != prose:
			d.add(k, verbatim(line), group)
		case line != nothing:
			d.addProse(line, group)
		}
		text = rest
	}
}

// addProse adds the sentences of a line with no label. One that would gain a
// label by opening a line is quoted.
func (d *draft) addProse(line string, group int) {
	for line = oneLine(line, len(line)); line != ""; line = strings.TrimLeft(line, " ") {
		var sentence string
		sentence, line = cutSentence(line)
		if strings.HasPrefix(sentence, "User") && strings.Contains(sentence, ":") {
			sentence = "“" + sentence + "”"
		}
		d.add(prose, sentence, group)
	}
}

func (d *draft) add(k kind, text string, group int) {
	if text != "" {
		d.entries = append(d.entries, entry{kind: k, text: text, group: group})
	}
}

// render writes the entries that are shown.
func (d *draft) render() string {
	out := d.out[:0]
	last := -1
	for i := range d.entries {
		e := &d.entries[i]
		if e.shown == "" {
			continue
		}
		switch {
		case last >= 0 && e.kind.isFiles() && d.entries[last].kind == e.kind:
			out = append(out, fileSeparator...)
		case last < 0 || !sameMessage(&d.entries[last], e):
			if last >= 0 {
				out = append(out, '\n')
			}
			out = append(out, labels[e.kind]...)
			if e.kind == excerpted && !e.opens {
				out = append(out, resumption...)
			}
		case last == i-1:
			out = append(out, e.gap...)
		default:
			out = append(out, lineGap...)
		}
		out, last = append(out, e.shown...), i
	}
	d.out = out
	return string(out)
}

func sameMessage(a, b *entry) bool {
	return a.kind.byUser() && a.kind == b.kind && a.group == b.group
}
