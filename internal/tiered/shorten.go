package tiered

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pleat/pleat/internal/wire"
)

// Apply returns the payload for a history, which it leaves as it is.
func (d Decision) Apply(messages []*wire.Message) []*wire.Message {
	payload := slices.Clone(messages)
	for i, texts := range d.Edits(messages) {
		payload[i] = messages[i].Replace(texts)
	}
	return payload
}

// Edits yields the index of each message that changes, newest first, with its new texts by piece.
func (d Decision) Edits(messages []*wire.Message) iter.Seq2[int, map[int]string] {
	return func(yield func(int, map[int]string) bool) {
		if d.Tier == None {
			return
		}
		whole := d.Keep
		for i, m := range slices.Backward(messages) {
			if !m.Has(wire.Result) {
				continue
			}
			texts := map[int]string{}
			for _, r := range slices.Backward(resultsOf(m)) {
				if whole--; whole < 0 {
					maps.Copy(texts, r.shorten())
				}
			}
			// A lasting result defines tools, which a preview would not.
			if len(texts) > 0 && !m.Has(wire.Lasting) && !yield(i, texts) {
				return
			}
		}
	}
}

// shortened counts the pieces that the decision changes.
func (d Decision) shortened(messages []*wire.Message) (pieces int) {
	for _, texts := range d.Edits(messages) {
		pieces += len(texts)
	}
	return pieces
}

// A result is the answer to one call: neighbouring pieces of a message, from first on.
type result struct {
	first  int
	pieces []wire.Piece
}

func resultsOf(m *wire.Message) (results []result) {
	for i, p := range m.Pieces() {
		if p.Kind != wire.ResultPiece && (p.Kind != wire.MediaPiece || p.CallID == "") {
			continue
		}
		if n := len(results); n == 0 || results[n-1].pieces[0].CallID != p.CallID || results[n-1].first+len(results[n-1].pieces) != i {
			results = append(results, result{first: i})
		}
		last := &results[len(results)-1]
		last.pieces = append(last.pieces, p)
	}
	return results
}

// shorten returns the result's new texts by piece, or nil if it is no longer than they are.
func (r result) shorten() map[int]string {
	var parts []string
	texts, media, first := map[int]string{}, false, -1
	for n, p := range r.pieces {
		if p.Fixed {
			continue
		}
		if first < 0 {
			first = r.first + n
		}
		parts, media, texts[r.first+n] = append(parts, p.Text), media || p.Kind == wire.MediaPiece, ""
	}
	text := strings.Join(parts, "\n")
	preview, shorter := Preview(text)
	if !shorter && !media {
		return nil
	}
	texts[first] = preview
	return texts
}

// Preview returns the first PreviewChars characters of a text and a count of
// the rest, or the text itself and false where that would not be shorter.
func Preview(text string) (preview string, shorter bool) {
	chars := utf8.RuneCountInString(text)
	preview = fmt.Sprintf("%.*s… [%d more characters]", PreviewChars, text, chars-PreviewChars)
	if utf8.RuneCountInString(preview) >= chars {
		return text, false
	}
	return preview, true
}
