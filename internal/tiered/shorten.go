package tiered

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
)

// A Memo spares the steps of one conversation reading its messages again. It
// never changes an outcome. The nil Memo remembers nothing.
type Memo map[ident.ID]reading

// A reading is all that the policy needs to know of a message.
type reading struct {
	chars   int
	results []result
}

// A result is the answer to one call.
type result struct {
	// texts shorten it, by piece, and save that many characters. They are nil if it is short already.
	texts map[int]string
	saved int
}

func (memo Memo) read(m *message.Message) reading {
	r, ok := memo[m.ID]
	if !ok {
		r = read(m)
		if memo != nil {
			memo[m.ID] = r
		}
	}
	return r
}

func read(m *message.Message) reading {
	pieces := m.Pieces()
	r := reading{chars: chars(pieces)}
	spans := resultSpans(pieces)
	r.results = make([]result, len(spans))
	// A lasting result defines tools, which a preview would not.
	if m.Has(message.Lasting) {
		return r
	}
	all, media := map[int]string{}, make([]bool, len(spans))
	for n, s := range spans {
		r.results[n].texts, media[n] = shorten(pieces, s.from, s.to)
		maps.Copy(all, r.results[n].texts)
	}
	if len(all) == 0 {
		return r
	}
	// One edit measures them all, since an edit reads the whole message.
	shortened := m.Replace(all).Pieces()
	after := resultSpans(shortened)
	for n, s := range spans[:min(len(spans), len(after))] {
		saved := chars(pieces[s.from:s.to]) - chars(shortened[after[n].from:after[n].to])
		if saved > 0 || media[n] {
			r.results[n].saved = saved
		} else {
			r.results[n] = result{}
		}
	}
	return r
}

type span struct{ from, to int }

// resultSpans returns the pieces of each result.
func resultSpans(pieces []message.Piece) (spans []span) {
	for i, p := range pieces {
		last := len(spans) - 1
		switch {
		case p.Kind != message.ResultPiece && (p.Kind != message.MediaPiece || p.CallID == ""):
		case last >= 0 && spans[last].to == i && pieces[i-1].CallID == p.CallID:
			spans[last].to++
		default:
			spans = append(spans, span{i, i + 1})
		}
	}
	return spans
}

func chars(pieces []message.Piece) (n int) {
	for _, p := range pieces {
		n += utf8.RuneCountInString(p.Text)
		if p.Kind == message.CallPiece {
			n += utf8.RuneCountInString(p.Name)
		}
	}
	return n
}

// shorten returns new texts for the pieces of one result, or nil, and whether
// they replace media. The first takes the preview of them all.
func shorten(pieces []message.Piece, from, to int) (texts map[int]string, media bool) {
	var parts []string
	texts, first := map[int]string{}, to
	for i := from; i < to; i++ {
		if p := pieces[i]; !p.Fixed {
			parts, texts[i] = append(parts, p.Text), ""
			first, media = min(first, i), media || p.Kind == message.MediaPiece
		}
	}
	preview, shorter := Preview(strings.Join(parts, "\n"))
	if !shorter && !media {
		return nil, false
	}
	texts[first] = preview
	return texts, media
}

// Preview returns the first PreviewChars characters of a text and a count of
// the rest, or the text itself and false where that would not be shorter.
func Preview(text string) (preview string, shorter bool) {
	length := utf8.RuneCountInString(text)
	preview = fmt.Sprintf("%.*s… [%d more characters]", PreviewChars, text, length-PreviewChars)
	if utf8.RuneCountInString(preview) >= length {
		return text, false
	}
	return preview, true
}

// older yields each message's index, newest first, with those of its results that do not stay whole.
func (d Decision) older(messages []*message.Message, memo Memo) iter.Seq2[int, []result] {
	return func(yield func(int, []result) bool) {
		whole := d.Keep
		for i, m := range slices.Backward(messages) {
			if d.Tier == None || !m.Has(message.Result) {
				continue
			}
			results := memo.read(m).results
			kept := min(whole, len(results))
			whole -= kept
			if !yield(i, results[:len(results)-kept]) {
				return
			}
		}
	}
}

// Edits yields the index of each message that changes, newest first, with its new texts by piece.
func (d Decision) Edits(messages []*message.Message, memo Memo) iter.Seq2[int, map[int]string] {
	return func(yield func(int, map[int]string) bool) {
		for i, results := range d.older(messages, memo) {
			texts := map[int]string{}
			for _, r := range results {
				maps.Copy(texts, r.texts)
			}
			if len(texts) > 0 && !yield(i, texts) {
				return
			}
		}
	}
}

// Apply returns the payload for a history, which it leaves as it is.
func (d Decision) Apply(messages []*message.Message) []*message.Message {
	payload := slices.Clone(messages)
	for i, texts := range d.Edits(messages, nil) {
		payload[i] = messages[i].Replace(texts)
	}
	return payload
}

// measure returns the estimate of the payload, and how many of its results are shortened.
func (d Decision) measure(messages []*message.Message, memo Memo) (estimate, shortened int) {
	total := 0
	for _, m := range messages {
		total += memo.read(m).chars
	}
	for _, results := range d.older(messages, memo) {
		for _, r := range results {
			total -= r.saved
			if r.texts != nil {
				shortened++
			}
		}
	}
	return total / CharsPerToken, shortened
}

// Estimate is the policy's own count of tokens: the characters of all texts,
// results and calls, over CharsPerToken.
func Estimate(messages []*message.Message) int {
	total := 0
	for _, m := range messages {
		total += chars(m.Pieces())
	}
	return total / CharsPerToken
}
