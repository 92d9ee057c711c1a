package record

import (
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/ident"
)

// How much of each kind the brief remembers, which bounds a cut's size.
const (
	maxReplies  = 8
	maxLoaded   = 16
	maxModes    = 4
	maxChanged  = 80
	maxReads    = 64
	maxOutcomes = 4 // of checks, of commits, and of refusals

	answerBytes = 300     // of the answer to a request
	offerBytes  = 600     // of the question that a short reply answers
	proseBytes  = 4 << 10 // at each end of prose that the user may yet reply to
	// shortReplyBytes is the longest request that is shown with the question before it.
	shortReplyBytes = 160
	// bytesPerToken is more than a token of prose takes, so that a text is never stored shorter than it could be shown.
	bytesPerToken = 6
)

// A Brief says how things stand after some history. Nodes tell what happened
// and so go stale; the brief is brought up to date at each refold. The zero
// value is empty, no method changes it, and it is stored as JSON.
type Brief struct {
	// First is the user's first request, once there has been another.
	First  Request `json:"first,omitzero"`
	Latest Request `json:"latest,omitzero"`
	// Replies holds what the user has said to the latest request's questions and calls.
	Replies []Reply `json:"replies,omitempty"`
	Rules   []Rule  `json:"rules,omitempty"`

	Todo   Todo     `json:"todo,omitzero"`
	Plan   Loaded   `json:"plan,omitzero"`
	Skills []Loaded `json:"skills,omitempty"`
	Guides []Loaded `json:"guides,omitempty"`
	// Modes that have ended have no text.
	Modes []Loaded `json:"modes,omitempty"`
	// Prompt is the harness's notice that began the current turn.
	Prompt Loaded `json:"prompt,omitzero"`

	// These end with the latest.
	Changed  []string  `json:"changed,omitempty"`
	Checks   []Outcome `json:"checks,omitempty"`
	Commits  []Outcome `json:"commits,omitempty"`
	Refusals []Outcome `json:"refusals,omitempty"`
	// Reads has no texts. It finds the result that a later one points at.
	Reads []Loaded `json:"reads,omitempty"`
	// Offer is the agent's answer, if nothing has followed it.
	Offer Citation `json:"offer,omitzero"`
}

// A Citation is words from the message at an index.
type Citation struct {
	At   int    `json:"at"`
	Text string `json:"text,omitzero"`
}

// A Request is one of the user's, and what became of it.
type Request struct {
	At   int  `json:"at"`
	Made bool `json:"made"`
	// Begun is set once the agent has said or done anything about it.
	Begun bool `json:"begun,omitzero"`
	// Answer is the gist of the agent's answer, unless it has gone on working since.
	Answer Citation `json:"answer,omitzero"`
}

// A Reply is words of the user's that add to a request.
type Reply struct {
	Citation `json:",inline"`
	Question Citation   `json:"question,omitzero"`
	Kind     SpeechKind `json:"kind"`
	Unsure   bool       `json:"unsure,omitzero"`
}

// Loaded is a text that the brief shows word for word, or else by its handle.
type Loaded struct {
	Citation `json:",inline"`
	Name     string   `json:"name,omitzero"`
	Handle   ident.ID `json:"handle"`
	// Partial is set if Text is not all of it.
	Partial bool `json:"partial,omitzero"`
}

// An Outcome is what came of a call.
type Outcome struct {
	Citation `json:",inline"`
	Call     string `json:"call"`
}

// Resumed returns the brief to go on from. An earlier release stored none, and
// then the user's next request is not the first, unless the user has yet to speak.
func (b Brief) Resumed(userSilent bool) Brief {
	if !b.Latest.Made && !userSilent {
		b.Latest = Request{At: -1, Made: true, Begun: true}
	}
	return b
}

// After returns the brief once those events have happened too. Tokens is the
// size that it will be shown at, which bounds the texts that it keeps.
func (b Brief) After(events Events, tokens int) Brief {
	b.Replies, b.Rules, b.Changed = slices.Clone(b.Replies), slices.Clone(b.Rules), slices.Clone(b.Changed)
	b.Skills, b.Guides, b.Modes, b.Reads = slices.Clone(b.Skills), slices.Clone(b.Guides), slices.Clone(b.Modes), slices.Clone(b.Reads)
	b.Checks, b.Commits, b.Refusals = slices.Clone(b.Checks), slices.Clone(b.Commits), slices.Clone(b.Refusals)
	room := tokens * bytesPerToken
	var answer *event // whose gist is yet to be taken
	for i := range events {
		e := &events[i]
		switch e.kind {
		case userSpoke:
			// A request's answer is soon of no interest, unless it is the first.
			if !b.First.Made || e.speech != NewRequest {
				b.takeAnswer(answer)
			}
			answer = nil
			b.hear(e)
		case someoneSpoke:
			b.addReply(Reply{Citation: Citation{e.at, Redact(prefix(e.text, proseBytes))}, Kind: Interjection, Unsure: true})
		case agentAnswered:
			b.Latest.Begun = true
			b.Offer = Citation{e.at, e.text}
			answer = e
		case agentActed:
			b.Latest.Begun = true
			b.Latest.Answer, b.Offer = Citation{}, Citation{}
			answer = nil
			b.act(e)
		case agentPlanned:
			b.Plan = load(e, room)
		case skillLoaded:
			b.Skills = latest(b.Skills, load(e, room), maxLoaded, Loaded.name)
		case guideLoaded:
			b.Guides = latest(b.Guides, load(e, room), maxLoaded, Loaded.name)
		case modeBegan, modeEnded:
			b.switchMode(e, room)
		case harnessPrompts:
			if b.Offer.Text != "" {
				b.Prompt = load(e, room)
			}
		}
	}
	b.takeAnswer(answer)
	b.Offer.Text = Redact(strings.ToValidUTF8(ends(b.Offer.Text, proseBytes), ""))
	keepTexts(b.Skills, room)
	keepTexts(b.Guides, room)
	return b
}

// takeAnswer keeps the first answer since the agent last worked. A later one only returns the user's thanks.
func (b *Brief) takeAnswer(e *event) {
	if e != nil && b.Latest.Answer.Text == "" {
		b.Latest.Answer = Citation{e.at, gist(e.points, answerBytes)}
		if len(e.points) == 0 {
			b.Latest.Answer.Text = quoteLine(e.text, briefBytes)
		}
	}
}

func (b *Brief) hear(e *event) {
	for _, r := range e.rules {
		b.Rules = addRuling(b.Rules, e.at, r)
	}
	if !b.Latest.Made || e.speech == NewRequest && b.Latest.Begun {
		if !b.First.Made {
			b.First = b.Latest
		}
		b.Latest = Request{At: e.at, Made: true}
		b.Replies = nil
		if len(b.Todo.Tasks) > 0 && b.Todo.finished() {
			b.Todo, b.Plan = Todo{}, Loaded{}
		}
	}
	reply := Reply{Citation: Citation{e.at, strings.ToValidUTF8(shorten(e.text, proseBytes), "")}, Kind: e.speech}
	asked := !e.partial && len(e.text) <= shortReplyBytes && strings.ContainsAny(suffix(b.Offer.Text, offerBytes/2), "?？")
	switch {
	case e.speech == Interjection:
		reply.Question = Citation{e.at, e.name}
		b.addReply(reply)
	case b.Offer.Text != "" && (asked || e.speech != NewRequest):
		size := offerBytes
		if e.speech == NewRequest {
			size /= 2 // it says more by itself
		}
		option, end := offered(b.Offer.Text, e.text, size)
		if !strings.Contains(end, option) {
			end = option + "\n" + ellipsis + "\n" + end
		}
		reply.Question = Citation{b.Offer.At, Redact(strings.ToValidUTF8(end, ""))}
		b.addReply(reply)
	}
	b.Offer = Citation{}
	if e.speech != Interjection {
		b.Prompt = Loaded{}
	}
}

// addReply keeps only the latest of those that just say to go on.
func (b *Brief) addReply(r Reply) {
	r.Text = strings.ToValidUTF8(r.Text, "")
	b.Replies = latest(b.Replies, r, maxReplies, func(r Reply) string {
		if r.Kind == Prompting {
			return ""
		}
		return r.Question.Text + r.Text
	})
}

func (b *Brief) act(e *event) {
	a := e.action
	outcome := Outcome{Citation{e.at, a.outcome}, a.line}
	byCall := func(o Outcome) string { return o.Call }
	switch {
	case a.status == refused:
		b.Refusals = latest(b.Refusals, outcome, maxOutcomes, byCall)
		return
	case a.purpose == checking:
		b.Checks = latest(b.Checks, outcome, maxOutcomes, byCall)
	case a.status != succeeded:
	case a.purpose == committing:
		b.Commits = latest(b.Commits, outcome, maxOutcomes, func(o Outcome) string { return o.Text })
	case a.keepsTodo():
		b.Todo = b.Todo.after(*e)
	case a.purpose == viewing && a.stub == nil:
		b.Reads = latest(b.Reads, Loaded{Citation: Citation{At: e.at}, Name: a.files[0], Handle: a.result}, maxReads, Loaded.name)
	}
	if a.status == succeeded {
		b.Refusals = slices.DeleteFunc(b.Refusals, func(o Outcome) bool { return o.Call == a.line })
	}
	if a.changed() {
		for _, file := range a.files {
			b.Changed = latest(b.Changed, file, maxChanged, func(file string) string { return file })
		}
	}
}

// switchMode keeps a mode's full instructions when a harness only reminds of them.
func (b *Brief) switchMode(e *event, room int) {
	mode := load(e, room)
	i := slices.IndexFunc(b.Modes, func(m Loaded) bool { return m.Name == e.name })
	switch {
	case e.kind == modeEnded && i < 0:
		return
	case e.kind == modeEnded:
		mode.Text = ""
	case i >= 0 && len(b.Modes[i].Text) > len(mode.Text):
		return
	}
	b.Modes = latest(b.Modes, mode, maxModes, Loaded.name)
}

func load(e *event, room int) Loaded {
	text := Redact(strings.ToValidUTF8(wordPrefix(e.text, max(room, briefBytes)), ""))
	return Loaded{Citation: Citation{e.at, text}, Name: e.name, Handle: e.id, Partial: len(e.text) > max(room, briefBytes)}
}

func (l Loaded) name() string { return l.Name }

// keepTexts leaves only the handles of the oldest, once the newer fill the room twice over.
func keepTexts(loaded []Loaded, room int) {
	for i := range slices.Backward(loaded) {
		if room < -len(loaded[i].Text) {
			loaded[i].Text, loaded[i].Partial = "", true
		}
		room -= len(loaded[i].Text)
	}
}

// latest moves an item to the end of a list that the caller owns, and keeps the last n.
func latest[T any](list []T, item T, n int, key func(T) string) []T {
	k := key(item)
	if i := slices.IndexFunc(list, func(old T) bool { return key(old) == k }); i >= 0 {
		list = slices.Delete(list, i, i+1)
	} else if len(list) >= n {
		list = slices.Delete(list, 0, len(list)-n+1)
	}
	return append(list, item)
}
