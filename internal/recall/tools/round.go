package tools

import (
	"context"
	"slices"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
)

const (
	// How much is quoted of what surrounds a match, in bytes.
	callBytes      = 120
	resultEndBytes = 80
	wordsBytes     = 200
	// maxPairing is how many messages may lie between a call and its result.
	maxPairing = 32
)

// roundOf returns what to quote around a match: the call, the start and end of
// its result and the words that led to it; or, where no tool was used, the
// start of the reply.
func roundOf(ctx context.Context, t *recall.Thread, match quote) ([]quote, error) {
	r := rounder{ctx: ctx, thread: t}
	said := match.said()
	var call *quote
	switch {
	case said.Kind == message.CallPiece:
		call = &match
	case said.Kind == message.ResultPiece:
		call = r.seek(match, -1, maxPairing, pairing(message.CallPiece, said.CallID))
	case said.Speaker == record.FromAssistant:
		call = r.seek(match, +1, 1, ofKind(message.CallPiece))
	}
	if call != nil {
		r.quoteCall(*call)
	} else {
		r.quoteOpening(r.seek(match, +1, 2, isWords), wordsBytes)
	}
	for i, s := range match.message.Sayings {
		if s.Kind == message.MediaPiece {
			r.quoteOpening(&quote{message: match.message, saying: i}, 0)
		}
	}
	return r.quotes, r.err
}

// A rounder gathers quotes. After an error it finds nothing more.
type rounder struct {
	ctx    context.Context //nolint:containedctx // It lasts for one call of roundOf.
	thread *recall.Thread
	quotes []quote
	err    error
}

func (r *rounder) quoteCall(call quote) {
	r.quoteOpening(&call, callBytes)
	if words := r.seek(call, -1, 1, isWords); words != nil && words.said().Speaker == record.FromAssistant {
		words.span = record.Closing(words.said().Text, wordsBytes)
		r.quotes = append(r.quotes, *words)
	}
	if result := r.seek(call, +1, maxPairing, pairing(message.ResultPiece, call.said().CallID)); result != nil {
		r.quoteOpening(result, resultEndBytes)
		result.span = record.Closing(result.said().Text, resultEndBytes)
		r.quotes = append(r.quotes, *result)
	}
}

func (r *rounder) quoteOpening(q *quote, size int) {
	if q != nil {
		r.quotes = append(r.quotes, quote{q.message, q.saying, record.Opening(q.said().Text, size)})
	}
}

// seek returns the nearest saying that is wanted, before or after one as step
// is -1 or +1, in its own message or the next few.
func (r *rounder) seek(from quote, step, messages int, wanted func(record.Saying) bool) *quote {
	m, at := from.message, from.saying+step
	for {
		for ; 0 <= at && at < len(m.Sayings); at += step {
			if s := m.Sayings[at]; wanted(s) && !s.Echo {
				return &quote{message: m, saying: at}
			}
		}
		if messages == 0 || r.err != nil {
			return nil
		}
		messages--
		if m, r.err = r.thread.Message(r.ctx, m.Number+step); m == nil {
			return nil
		}
		at = 0
		if step < 0 {
			at = len(m.Sayings) - 1
		}
	}
}

func ofKind(kind message.Kind) func(record.Saying) bool {
	return func(s record.Saying) bool { return s.Kind == kind }
}

func pairing(kind message.Kind, callID string) func(record.Saying) bool {
	return func(s record.Saying) bool { return s.Kind == kind && s.CallID == callID }
}

func isWords(s record.Saying) bool {
	return s.Kind == message.TextPiece && slices.Contains([]record.Speaker{record.FromUser, record.FromAssistant, record.FromTool}, s.Speaker)
}
