package record

import (
	"strings"

	"github.com/pleat/pleat/internal/message"
)

const (
	// skimBytes is how much of the agent's prose a skim reads, and skimTokens the most that its digest takes.
	skimBytes  = 256
	skimTokens = 400
)

// Skim is [Read] and [Events.Digest] for a chunk deep in a backlog, of which a
// view will show a line or two at most. The user's words are read in full for rules. The
// events are only for the brief, and do not keep the messages' texts in memory.
func Skim(messages []*message.Message, first int, size Size) (Events, Digest) {
	r := reader{calls: map[string]*action{}, skims: true}
	r.read(messages, first)
	for i := range r.events {
		if e := &r.events[i]; e.kind == userSpoke && e.speech == NewRequest && len(e.text) > shortMessageBytes {
			e.text, e.partial = skimWords(e.text, e.rules), true
		}
	}
	tokens := min(size.Tokens, skimTokens)
	digest := r.events.Digest(Size{Tokens: tokens / 2, UserTokens: tokens})
	for i := range digest.Lines {
		digest.Lines[i].Text = strings.Clone(digest.Lines[i].Text)
	}

	events := withoutSmallTalk(r.events)
	for i := range events {
		e := &events[i]
		switch {
		case e.kind == userSpoke && e.speech == NewRequest:
			e.text = strings.Clone(prefix(e.text, 2*shortReplyBytes))
			for n := range e.rules {
				e.rules[n].text = strings.Clone(e.rules[n].text)
			}
		case e.kind == agentAnswered:
			e.text = strings.Clone(suffix(e.text, skimBytes))
		}
	}
	return events, digest
}

// skimWords returns the first and last sentences of a long message, and its rules.
func skimWords(text string, rules []ruling) string {
	first, _ := cutSentence(text)
	lines := []string{shorten(first, statementBytes)}
	for _, r := range rules {
		lines = append(lines, r.text)
	}
	var last string
	for _, rest := cutSentence(suffix(text, statementBytes)); strings.TrimSpace(rest) != ""; {
		last, rest = cutSentence(strings.TrimSpace(rest))
	}
	return strings.Join(append(lines, last), "\n")
}

// withoutSmallTalk leaves out what can have no effect on the brief: remarks,
// and between the first three requests and the last, answers and requests that give no rule.
func withoutSmallTalk(events Events) (kept Events) {
	var requests []int
	for i, e := range events {
		if e.kind == userSpoke && e.speech == NewRequest {
			requests = append(requests, i)
		}
	}
	for i, e := range events {
		between := len(requests) > 2 && requests[2] < i && i < requests[len(requests)-1]-1
		passing := e.kind == agentAnswered || e.kind == userSpoke && len(e.rules) == 0
		if e.kind != agentRemarked && e.kind != somethingElse && (!between || !passing) {
			kept = append(kept, e)
		}
	}
	return kept
}
