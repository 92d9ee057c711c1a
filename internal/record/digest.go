// Package record words all that a model reads from pleat: the frames, digests,
// the brief, the ledger of names, clips of messages that are too large, and a
// summarizer's prompts and transcripts.
//
// [Read] turns messages into events. Digests tell them in order, and the
// [Brief] says how things stand after them. What is particular to an agent is
// in one table, in agents.go.
//
// Every function is pure: equal arguments give equal results.
package record

import (
	"math"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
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

// DigestSize returns the size of a digest over that many chunks. It grows with
// their square root, so that detail falls off slowly with age. The user's words
// may take more, since a digest cannot paraphrase them.
func DigestSize(summaryTokens int, chunks float64) Size {
	const growth, most, userShare, leastForUser = 1, 10, 1.2, 3
	scale := min(max(growth*math.Sqrt(chunks), 1), most)
	return Size{Tokens: int(scale * float64(summaryTokens)), UserTokens: int(max(scale*userShare, leastForUser) * float64(summaryTokens))}
}

// A kind is what a line of a digest reports. Digests store it: never renumber.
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
	aside                 // a later system message, an attachment
	doubtful              // words that are perhaps the user's
	prose                 // a line with no label, as a summary has
	kinds
)

var labels = [kinds]string{
	said:      "User: ",
	excerpted: "User (excerpt): ",
	replied:   "Agent: ",
	noted:     "Agent noted: ",
	changed:   "Changed: ",
	viewed:    "Read: ",
	ran:       "Ran: ",
	failed:    "Failed: ",
	aside:     "Note: ",
	doubtful:  "From the user or a tool: ",
}

const (
	askedLabel    = "Agent asked: "
	answeredLabel = "User (answered): " // for a request whose answer is left out
	laterLabel    = "Agent, later: "    // for an answer whose request is left out

	indent        = "  "           // opens each further line of a user's message
	fileSeparator = ", "           // between the files of one line
	arrow         = " → "          // between a call and its outcome
	resumption    = ellipsis + " " // opens an excerpt that lacks the start of its message
	nothing       = "(nothing of note)"
)

func (k kind) byUser() bool  { return k == said || k == excerpted }
func (k kind) isFiles() bool { return k == changed || k == viewed }
func (k kind) isProse() bool { return k == replied || k == noted }

// A Digest tells what a span of history held, without a model.
type Digest struct {
	Lines []line `json:"lines"`
	// Adrift is set if the user's last message is left out.
	Adrift bool `json:"adrift,omitzero"`
	// Answers is set if the agent answered words of the user's that precede the span.
	Answers bool `json:"answers,omitzero"`

	text string
}

// A line is the least that a digest keeps or drops: a sentence, a file or a call.
type line struct {
	Kind kind   `json:"k,omitzero"`
	Text string `json:"t"`
	// With is a call's outcome, what changed in a file, or the question that the user answered.
	With string `json:"w,omitzero"`
	// Worth is in tenths. For the user's words it only adds to what their wording earns.
	Worth int `json:"v,omitzero"`
	// Joined marks a sentence from the same text as the one before it, and Gap is the space between the user's two.
	Joined bool   `json:"j,omitzero"`
	Gap    string `json:"g,omitzero"`
	// Opens marks the sentence that a long message began with.
	Opens bool `json:"o,omitzero"`
	// Answered marks the user's words once the agent has answered them.
	Answered bool `json:"a,omitzero"`
	// Adrift marks work on a request that is left out.
	Adrift bool `json:"d,omitzero"`
}

func tenths(worth float64) int { return int(math.Round(worth * 10)) }

// String returns the digest as the model reads it. It is never empty.
func (d Digest) String() string {
	if d.text != "" {
		return d.text
	}
	return d.render()
}

// Encode returns the digest as it is stored.
func (d Digest) Encode() string {
	data, err := json.Marshal(d)
	if err != nil {
		panic("record: a digest holds broken text: " + err.Error())
	}
	return string(data)
}

// DecodeDigest is the inverse of Encode. It also reads the plain text that earlier releases stored.
func DecodeDigest(stored string) Digest {
	var d Digest
	if !strings.HasPrefix(stored, `{"lines":`) || json.Unmarshal([]byte(stored), &d) != nil {
		return parseDigest(stored)
	}
	for i, l := range d.Lines {
		if l.Kind >= kinds || l.Text == "" {
			d.Lines[i] = line{Kind: aside, Text: oneLine(l.Text+ellipsis, pointBytes)}
		}
	}
	return d
}

// DigestText returns a stored digest as the model reads it.
func DigestText(stored string) string {
	if stored == "" {
		return ""
	}
	return DecodeDigest(stored).String()
}

// Merge returns one digest for neighbouring ones, given oldest first. Given one, it shrinks it.
func Merge(digests []Digest, size Size) Digest {
	return compose(size, func(d *draft) {
		for _, member := range digests {
			if member.Answers {
				d.markAnswered()
			}
			for _, l := range member.Lines {
				d.addLine(l)
			}
			d.adrift = d.adrift || member.Adrift
			d.member++
		}
	})
}

// An entry is a line that a draft may keep.
type entry struct {
	line
	// group numbers the text that a sentence is from, and member the digest.
	group, member int

	raw       bool // prose that is cleaned only if it may be shown, as little of it is
	statement bool // may take the digest up to Size.UserTokens
	rule      bool // a statement that is worded as one
	score     float64
	// answer is the best sentence of the agent's answer to the user's words, or nil.
	answer *entry
	// requestGain is what such an answer gains by the work behind it.
	requestGain float64
	shown       bool
	again       bool // a later entry names the same file, so this one is only for its change
	short       bool // shown in its short form
	cost        int  // tokens that showing it takes
}

// A draft holds the entries of a digest in the making, oldest first.
type draft struct {
	entries        []entry
	groups, member int
	// lastWords is where the user's latest message begins, or -1.
	lastWords int
	// These are the Digest's.
	adrift, answers bool

	// Scratch space, which is most of what a digest would allocate.
	readings []sentenceReading
	words    []hash
	ranking  []*entry
	keys     []int64
	seen     map[entryKey]bool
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
	anyFile
)

var drafts = sync.Pool{New: func() any { return &draft{seen: map[entryKey]bool{}} }}

// compose returns the digest of the entries that gather adds.
func compose(size Size, gather func(*draft)) Digest {
	d := drafts.Get().(*draft)
	d.lastWords = -1
	gather(d)
	d.pairAnswers()
	d.rankSentences()
	d.rankWork()
	digest := d.fit(size)
	clear(d.entries) // they point into messages
	clear(d.seen)
	*d = draft{entries: d.entries[:0], readings: d.readings, words: d.words, ranking: d.ranking, keys: d.keys, seen: d.seen}
	drafts.Put(d)
	return digest
}

func (d *draft) add(k kind, text string) {
	if text != "" {
		d.addLine(line{Kind: k, Text: text, Worth: tenths(worthOf[k])})
	}
}

func (d *draft) addLine(l line) {
	if !l.Joined {
		d.groups++
	}
	if l.Kind.byUser() && !l.Joined {
		d.lastWords = len(d.entries)
		d.adrift = false
	}
	d.adrift = d.adrift || l.Adrift
	l.Adrift = d.adrift
	d.entries = append(d.entries, entry{line: l, group: d.groups, member: d.member})
}

// chosen returns the entries that are shown.
func (d *draft) chosen() Digest {
	digest := Digest{Answers: d.answers}
	last, lastWords := -1, -1 // the latest entry that is shown, and group of the user's
	for i := range d.entries {
		e := &d.entries[i]
		if e.Kind.byUser() {
			if e.shown {
				lastWords = e.group
			}
			digest.Adrift = lastWords != e.group
		}
		if !e.shown {
			continue
		}
		l := e.form(e.short)
		l.Joined = last >= 0 && d.entries[last].group == e.group
		l.Adrift = l.Adrift || digest.Adrift
		switch {
		case !l.Joined || !l.Kind.byUser():
			l.Gap = ""
		case last < i-1:
			l.Gap = lineGap
		}
		digest.Lines = append(digest.Lines, l)
		last = i
	}
	digest.Adrift = digest.Adrift || d.adrift
	digest.text = digest.render()
	return digest
}

func (d Digest) render() string {
	if len(d.Lines) == 0 {
		return nothing
	}
	var b strings.Builder
	for i, l := range d.Lines {
		switch {
		case i > 0 && l.Kind.isFiles() && d.Lines[i-1].Kind == l.Kind && l.With+d.Lines[i-1].With == "":
			b.WriteString(fileSeparator)
		case i > 0 && l.Joined && l.Kind.byUser():
			b.WriteString(l.Gap)
		case i > 0 && l.Joined:
			b.WriteString(separatorAfter(d.Lines[i-1].Text))
		case i > 0:
			b.WriteString("\n" + d.label(i))
		default:
			b.WriteString(d.label(i))
		}
		b.WriteString(l.Text)
		if l.With != "" && !l.Kind.byUser() {
			b.WriteString(arrow + l.With)
		}
	}
	return b.String()
}

// label returns what opens a line.
func (d Digest) label(i int) string {
	l := d.Lines[i]
	label := labels[l.Kind]
	switch {
	case l.Kind == excerpted && !l.Opens:
		label += resumption
	case l.Kind == said && l.Answered && !d.showsAnswer(i):
		label = answeredLabel
	case l.Kind == replied && l.Adrift:
		label = laterLabel
	}
	if l.Kind.byUser() && l.With != "" && !strings.Contains(d.answerBefore(i), l.With) {
		return askedLabel + l.With + "\n" + label
	}
	return label
}

// answerBefore returns what is shown of the agent's answer just before line i.
func (d Digest) answerBefore(i int) (text string) {
	for i--; i >= 0 && d.Lines[i].Kind == replied; i-- {
		text = d.Lines[i].Text + " " + text
	}
	return text
}

// showsAnswer reports whether the agent's answer follows the user's words at i.
func (d Digest) showsAnswer(i int) bool {
	for _, l := range d.Lines[i+1:] {
		if l.Adrift || l.Kind.byUser() && !l.Joined {
			return false
		}
		if l.Kind == replied {
			return true
		}
	}
	return false
}
